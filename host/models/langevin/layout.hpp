// Where each quantity lies among a trajectory's values and in a record's data.
#pragma once

#include <utility>
#include <vector>

#include "models/langevin/problem.hpp"

namespace thermolearn::langevin {

/// The quantities of the whole system. Squares and products are of the distance from the record's shifts.
enum class Total {
  work,
  heat,
  reversed_work,
  work_square,
  bath_entropy,
  entropy_change,
  entropy_production,
  ift_exponent,
  ift_term,
  ift_term_square,
  jarzynski_exponent,
  jarzynski_term,
  jarzynski_term_square,
  excess,
  count
};

/// The coordinates come first, since a histogram's two axes must lie among the same sixteen values.
struct Layout {
  explicit Layout(const Declared& declared)
      : dimension(static_cast<int>(declared.coordinates.size())),
        observables(static_cast<int>(declared.observables.size())) {
    for (int n = 0; n < dimension && dimension <= kMostForCovariances; ++n) {
      for (int m = n + 1; m < dimension; ++m) pairs.emplace_back(n, m);
    }
  }

  [[nodiscard]] static int position(int n) { return n; }
  [[nodiscard]] int of(Total total) const { return dimension + static_cast<int>(total); }
  [[nodiscard]] int square(int n) const { return of(Total::count) + n; }
  [[nodiscard]] int displacement(int n) const { return square(dimension) + n; }
  /// With one coordinate it is the whole heat.
  [[nodiscard]] int heat(int n) const {
    return dimension == 1 ? of(Total::heat) : displacement(dimension) + n;
  }
  [[nodiscard]] int product(std::size_t pair) const {
    return displacement(dimension) + (dimension == 1 ? 0 : dimension) + static_cast<int>(pair);
  }
  [[nodiscard]] int observable(int i) const { return product(pairs.size()) + i; }
  [[nodiscard]] int values() const { return observable(observables); }

  enum Datum { kRecordTime, kWorkShift, kFreeEnergyShift, kFirstPositionShift };
  /// Where the density's numbers start.
  [[nodiscard]] int density() const { return kFirstPositionShift + dimension; }

  int dimension;
  int observables;
  std::vector<std::pair<int, int>> pairs;
};

}  // namespace thermolearn::langevin

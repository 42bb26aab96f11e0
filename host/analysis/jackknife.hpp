// Error bars by leaving out one group of trajectories at a time.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "backend/tally.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct Estimate {
  double value = kNaN;
  double error = kNaN;
  Status status = Status::undefined;
  /// The standard deviation between trajectories. If NaN, the result takes the error times their number's
  /// root.
  double spread = kNaN;
  std::vector<double> without_group{};  // the value with each group left out
};

/// A statistic of the whole ensemble, and of the ensemble without each group. Arithmetic acts on all of them,
/// so the error of any formula takes the correlations between its terms into account.
struct Jackknife {
  double whole = 0;
  std::array<double, kGroups> without{};
  int groups = 0;  // fewer than kGroups if there are fewer trajectories

  [[nodiscard]] double error() const;

  /// `least_error` is added in quadrature, for statistics whose scatter can hide in events too rare to occur.
  [[nodiscard]] Estimate estimate(double least_error = 0) const;
};

template <class Function, class... Others>
Jackknife combine(Function function, const Jackknife& first, const Others&... others) {
  Jackknife result{function(first.whole, others.whole...), {}, first.groups};
  for (int group = 0; group < first.groups; ++group) {
    result.without[group] = function(first.without[group], others.without[group]...);
  }
  return result;
}

Jackknife operator+(const Jackknife& a, const Jackknife& b);
Jackknife operator-(const Jackknife& a, const Jackknife& b);
Jackknife operator+(const Jackknife& a, double shift);
Jackknife operator*(const Jackknife& a, double factor);

using GroupSizes = std::array<std::uint64_t, kGroups>;

/// Up to the last one that holds a trajectory.
int groups_in(const GroupSizes& sizes);

Jackknife mean_of(const std::array<double, kGroups>& sums, const GroupSizes& sizes);
/// The mean of one of the physics' values.
Jackknife mean_of(const RecordTally& tally, int value);

/// The same in the user's units, with its spread, for a job that sums squares.
Estimate mean_with_spread(const RecordTally& tally, int value, double unit = 1);

/// Not resolved, and NaN, unless the denominator exceeds five of its standard errors: below that a ratio has
/// no meaningful error bar. The numerator's `least_error` carries over.
Estimate ratio(const Jackknife& numerator, const Jackknife& denominator, double least_error = 0);

/// Lowers an estimate that is ok to `status`.
Estimate flagged(Estimate estimate, Status status);

}  // namespace thermolearn

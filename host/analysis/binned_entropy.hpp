// The binning rule and the entropy of bin counts, for the kernels' histograms and for a user's samples alike.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// An entropy from fewer is doubtful.
inline constexpr double kFewestSamples = 200;
/// Over the number of samples, the error that an information has from cells where none happened to fall.
inline constexpr double kUnseenCounts = 6;

/// The width to start from, and to halve until the estimate has settled.
double first_bin_width(double deviation, double samples, int dimensions = 1);

/// Takes a histogram one cell at a time.
class CellEntropy {
 public:
  void add(std::span<const std::uint64_t, kGroups> by_group);

  /// The plug-in entropy of the frequencies, plus Miller and Madow's (occupied cells - 1) / 2 samples.
  [[nodiscard]] Jackknife entropy(int groups) const;
  /// The share of the samples that have a cell to themselves.
  [[nodiscard]] Jackknife lone_share(int groups) const;

 private:
  template <class OfSlot>
  Jackknife over_slots(int groups, OfSlot of_slot) const;

  // Slot g leaves out group g, and the last slot leaves out nothing.
  std::array<double, kGroups + 1> sum_{};
  std::array<std::uint64_t, kGroups + 1> samples_{};
  std::array<std::uint64_t, kGroups + 1> lone_{};
};

/// An estimate taken to zero bin width, from three widths.
struct Unbinned {
  Unbinned(const Jackknife& at_h, const Jackknife& at_2h, const Jackknife& at_4h);

  [[nodiscard]] bool settled(double error) const { return std::abs(drift.whole) <= 2 * error; }

  Jackknife value;
  Jackknife drift;  // how far it moves if the widths are doubled
};

}  // namespace thermolearn

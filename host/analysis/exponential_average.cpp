#include "analysis/exponential_average.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thermolearn {
namespace {

constexpr double kFewestEffectiveSamples = 100;
constexpr double kTrustedIndex = 0.5;
constexpr double kDoubtfulIndex = 0.7;

/// The mean excess of the largest exponents over the bin edge below them. NaN if they lie outside the range.
double hill_index(std::span<const std::uint64_t> counts, double samples) {
  const double wanted = std::max(1.0, std::min(samples / 5, 3 * std::sqrt(samples)));
  if (static_cast<double>(counts.back()) >= wanted) return kNaN;
  double taken = 0;
  double excess_in_bins = 0;
  for (std::size_t cell = counts.size() - 1; cell > 0; --cell) {
    const auto count = static_cast<double>(counts[cell]);
    excess_in_bins += taken + count / 2;
    taken += count;
    if (taken >= wanted) return excess_in_bins / taken * exponent_binning(0).width;
  }
  return kNaN;
}

}  // namespace

Binning exponent_binning(int value) { return {.value = value, .bins = 256, .low = -16, .width = 0.125}; }

ExponentialAverage exponential_average(const Jackknife& mean, double mean_square,
                                       std::span<const std::uint64_t> exponent_counts) {
  const auto samples = static_cast<double>(std::reduce(exponent_counts.begin(), exponent_counts.end()));
  const double index = hill_index(exponent_counts, samples);
  // Without an index the terms sit at the kernel's limits, and their ratio means nothing.
  const double sample_size = std::isnan(index) ? kNaN : samples * mean.whole * mean.whole / mean_square;
  Estimate estimate = mean.estimate();
  if (!(sample_size >= kFewestEffectiveSamples && index <= kDoubtfulIndex)) {
    estimate = {estimate.value, kNaN, Status::not_converged};
  } else if (index >= kTrustedIndex) {
    estimate.status = Status::doubtful;
  }
  return {estimate, sample_size, index};
}

}  // namespace thermolearn

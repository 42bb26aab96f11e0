// The mean of e^x, and whether the sample reaches the rare large x that carry it.
#pragma once

#include <cstdint>
#include <span>

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// Bins for the exponent x, for a mean near 1: then P(x > 16) is at most e^-16.
Binning exponent_binning(int value);

struct ExponentialAverage {
  Estimate mean;       // without an error bar if it has not converged
  double sample_size;  // (sum e^x)^2 / sum e^2x
  double tail_index;   // Hill's: the variance of e^x is infinite above 1/2, and its mean above 1
};

/// `exponent_counts` fills exponent_binning().
ExponentialAverage exponential_average(const Jackknife& mean, double mean_square,
                                       std::span<const std::uint64_t> exponent_counts);

}  // namespace thermolearn

// The data that a kernel's LogDensity reads.
#pragma once

#include <span>
#include <vector>

namespace thermolearn {

std::vector<double> gaussian_log_density(double mean, double variance);

/// Resamples a density, given at rising nodes that are symmetric about 0, as an even table of its logarithm.
/// The table's interpolant integrates to 1, which is all that the fluctuation theorem asks of it.
std::vector<double> tabulated_log_density(std::span<const double> nodes, std::span<const double> density);

/// The density that either of these describes.
double density_at(const std::vector<double>& log_density, double x);

}  // namespace thermolearn

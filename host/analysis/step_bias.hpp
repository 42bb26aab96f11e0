// The bias that a finite step leaves in a mean, from one small ensemble run at that step and at half of it.
#pragma once

#include <cstdint>

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// The size of that ensemble, for a main one of `trajectories` with so many weights each.
std::uint64_t coupled_size(std::uint64_t trajectories, std::int64_t weights);

/// Richardson's estimate, for a scheme of the given weak order. Both means come from the same Brownian paths.
Estimate step_bias(const Jackknife& at_step, const Jackknife& at_half_step, int order,
                   double least_error = 0);

/// Whether a bias, estimated from `coupled` trajectories, is told from zero and exceeds a standard error.
bool bias_matters(double bias, double bias_error, std::uint64_t coupled, double standard_error);

}  // namespace thermolearn

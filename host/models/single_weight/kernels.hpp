// Which kernels simulate a problem, and the numbers that they read.
#pragma once

#include "models/single_weight/problem.hpp"

namespace thermolearn::single_weight {

struct Kernels {
  KernelChoice choice;  // the same for every dt
  std::vector<double> parameters;
};

/// `dt` is in the user's units.
Kernels kernels_for(const Problem& problem, double dt);

/// A record's data, from the schedule's factor and the stability's density.
std::vector<double> record_data(const Problem& problem, double factor, std::vector<double> log_density);

}  // namespace thermolearn::single_weight

// The single weight with a typed rule or schedule, as a program for the back ends.
#pragma once

#include "formula/program.hpp"
#include "models/single_weight/problem.hpp"
#include "thermolearn/models/single_weight.hpp"

namespace thermolearn::single_weight {

/// For a natural dt.
Parameters kernel_parameters(const Problem& problem, double dt);

/// The program is the same for every dt.
Compiled compile_typed(const Problem& problem, double dt);

/// A record's data for that program.
std::vector<double> typed_record(double factor, const std::vector<double>& log_density);

}  // namespace thermolearn::single_weight

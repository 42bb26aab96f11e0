// The single weight with a typed rule or schedule, as a program for the back ends.
#pragma once

#include "formula/program.hpp"
#include "models/single_weight/problem.hpp"
#include "thermolearn/models/single_weight.hpp"

namespace thermolearn::single_weight {

/// The program is the same for every dt.
Compiled compile_typed(const Problem& problem, const Parameters& parameters);

}  // namespace thermolearn::single_weight

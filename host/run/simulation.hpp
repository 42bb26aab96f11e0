// Takes a plan through its waves, saving checkpoints on the way.
#pragma once

#include "run/plan.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

/// `output` may be null.
Result simulate(const Plan& plan, const Options& options, const Output* output);

}  // namespace thermolearn

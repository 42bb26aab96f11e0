// The model's keys, which depend on the coordinates and observables that a config declares.
#pragma once

#include "models/langevin/problem.hpp"

namespace thermolearn::langevin {

/// Throws InputError for names that cannot be used.
Declared declared_in(const Config& config);

std::vector<Parameter> keys_for(const Config& config, const Declared& declared);

}  // namespace thermolearn::langevin

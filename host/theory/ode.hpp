// Ordinary differential equations that are not stiff.
#pragma once

#include <functional>
#include <vector>

#include "backend/backend.hpp"

namespace thermolearn {

using OdeState = std::vector<double>;

/// `equations` gives the rate of change. The state becomes NaN if the solution blows up.
void integrate_ode(const std::function<OdeState(const OdeState& state, double time)>& equations,
                   OdeState& state, double from, double to, double tolerance, const Heartbeat& heartbeat);

}  // namespace thermolearn

// Up to three ordinary differential equations that are not stiff.
#pragma once

#include <array>
#include <functional>

#include "backend/backend.hpp"

namespace thermolearn {

using OdeState = std::array<double, 3>;

/// `equations` gives the rate of change. The state becomes NaN if the solution blows up.
void integrate_ode(const std::function<OdeState(const OdeState& state, double time)>& equations,
                   OdeState& state, double from, double to, double tolerance, const Heartbeat& heartbeat);

}  // namespace thermolearn

#include "theory/ode.hpp"

#include <algorithm>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cmath>
#include <numeric>

#include "analysis/jackknife.hpp"

namespace thermolearn {

void integrate_ode(const std::function<OdeState(const OdeState&, double)>& equations, OdeState& state,
                   double from, double to, double tolerance, const Heartbeat& heartbeat) {
  namespace odeint = boost::numeric::odeint;
  const auto system = [&](const OdeState& at, OdeState& change, double time) {
    change = equations(at, time);
  };
  const auto finite = [](const OdeState& at) { return std::isfinite(std::reduce(at.begin(), at.end())); };
  auto stepper = odeint::make_controlled(tolerance, tolerance, odeint::runge_kutta_dopri5<OdeState>());
  // odeint's own loop would take a step to NaN for a success, and never gives up on a singularity.
  for (double step = 0.01; from < to && finite(state);) {
    heartbeat(0);
    const double attempt = step = std::min(step, to - from);
    const bool last = attempt == to - from;
    OdeState next = state;
    double reached = from;
    const bool accepted = stepper.try_step(system, next, reached, step) == odeint::success;
    if (accepted && finite(next)) {
      state = next;
      from = last ? to : reached;
      continue;
    }
    if (accepted) step = attempt / 8;
    stepper.reset();
    if (step < 1e-13 * from + 1e-200) std::ranges::fill(state, kNaN);
  }
}

}  // namespace thermolearn

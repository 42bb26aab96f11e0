#include <algorithm>
#include <utility>

#include "models/langevin/theory.hpp"
#include "theory/stiff_integrator.hpp"

namespace thermolearn::langevin {

std::vector<ExactState> evolve(const Setup& setup, Evolution& evolution, Evolution::State state,
                               std::span<const double> times, double tolerance, const Heartbeat& heartbeat) {
  // The integrator gives up after so many steps between two stops, and could stride over a brief pulse.
  constexpr int kFewestStops = 16;
  const double margin = 4e-12 * times.back();
  std::vector<double> stops = breaks_in(setup.problem.all_terms(), kTime, 0, times.back());
  for (int stop = 1; stop < kFewestStops; ++stop) stops.push_back(times.back() * stop / kFewestStops);
  std::ranges::sort(stops);

  double now = 0;
  double held = 0;
  double earliest = 0;
  double latest = 0;
  StiffIntegrator integrator(
      [&](Evolution::State& current, double end, double h) {
        heartbeat(0);
        const double time = std::clamp(end, earliest, latest);
        evolution.switch_control(current, std::clamp(end - h, earliest, latest), time);
        evolution.relax(current, time, h);
      },
      tolerance);
  const auto advance_to = [&](double stop) {
    if (stop - now <= 2 * margin) return true;
    earliest = now + margin;
    latest = stop - margin;
    evolution.switch_control(state, std::exchange(held, latest), earliest);
    return integrator.advance(state, std::exchange(now, stop), stop);
  };

  std::vector<ExactState> states;
  auto stop = stops.begin();
  for (const double time : times) {
    bool converged = true;
    for (; converged && stop != stops.end() && *stop < time; ++stop) converged = advance_to(*stop);
    if (!converged || !advance_to(time)) break;
    Evolution::State switched = state;
    evolution.switch_control(switched, held, time);
    states.push_back(evolution.read(switched, time));
  }
  states.resize(times.size(), ExactState(setup.layout));
  return states;
}

}  // namespace thermolearn::langevin

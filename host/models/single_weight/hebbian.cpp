#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/single_weight/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::single_weight {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

ExactState gaussian_state(const Problem& problem, const TrapState& trap) {
  const double mean = trap.mean;
  const auto uncertainty = [mean](double u) { return softplus(-2 * mean * u); };  // -ln p(label | w)
  const auto wrong = [gain = problem.gain](double u) { return 1 / (1 + std::exp(gain * u)); };

  ExactState state;
  state.values[kExactAligned] = mean;
  state.values[kExactHeat] = trap.heat;
  state.values[kExactWork] = trap.work;
  state.values[kExactInformation] = mean != 0 ? std::numbers::ln2 - gaussian_mean(uncertainty, mean) : 0;
  state.values[kExactEntropyChange] = state.values[kExactInformation];
  state.values[kExactCorrect] = mean != 0 ? 1 - gaussian_mean(wrong, mean) : 0.5;
  state.values[kExactError] = std::erfc(mean / std::numbers::sqrt2) / 2;
  state.log_density = gaussian_log_density(mean, 1);
  return state;
}

}  // namespace

std::vector<ExactState> gaussian_states(const Problem& problem, std::span<const Moment> moments,
                                        const Heartbeat& heartbeat) {
  std::vector<TrapState> traps;
  if (problem.typed) {
    traps = problem.schedule.trap_states(problem.pull(), moments, heartbeat);
  } else {
    for (const Moment& moment : moments)
      traps.push_back({problem.mean(moment.time), problem.heat(moment.time), problem.work(moment.time)});
  }
  std::vector<ExactState> states;
  for (const TrapState& trap : traps) {
    heartbeat(0);
    states.push_back(gaussian_state(problem, trap));
  }
  return states;
}

ExactState equilibrium_state(const Problem& problem) { return gaussian_state(problem, {}); }

}  // namespace thermolearn::single_weight

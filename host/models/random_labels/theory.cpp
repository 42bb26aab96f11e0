#include "models/random_labels/theory.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <numbers>

#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::random_labels {
namespace {

constexpr double kReach = 8;  // standard deviations

/// Calls visit(sum, probability) for the likely sums of `count` fair signs.
template <class Visit>
void for_sums_of_signs(double count, Visit visit) {
  const boost::math::binomial heads(count, 0.5);
  const double first = std::max(0.0, std::floor((count - kReach * std::sqrt(count)) / 2));
  for (int i = 0; first + i <= count - first; ++i) visit(2 * (first + i) - count, pdf(heads, first + i));
}

/// A stability is the mean, times 1 + a sum of N (P - 1) signs over N, plus unit noise.
double readout_wrong(const Problem& problem, double mean, double variance) {
  constexpr double kMostSigns = 1000;  // beyond, their sum is Gaussian to about 1e-5
  const auto wrong_for = [&problem](double centre, double deviation) {
    return gaussian_mean([&](double u) { return readout_error(problem.gain * deviation * u); },
                         centre / deviation);
  };
  const double signs = problem.size * (problem.examples - 1);
  if (signs > kMostSigns) return wrong_for(mean, std::sqrt(variance));
  double wrong = 0;
  for_sums_of_signs(signs, [&](double sum, double probability) {
    wrong += probability * wrong_for(mean * (1 + sum / problem.size), 1);
  });
  return wrong;
}

/// A weight is `step` times a sum of P signs, plus unit noise.
void add_weight_density(const Problem& problem, double step, ExactState& state) {
  constexpr double kSpacing = 0.125;
  constexpr double kMostNodes = 1e6;
  const double reach = kReach + step * std::min(problem.examples, kReach * std::sqrt(problem.examples) + 2);
  state.log_density = gaussian_log_density(0, state.weight_square);
  state.entropy_change = state.stochastic_entropy_change = std::log(state.weight_square) / 2;
  if (step == 0 || (problem.examples > 2000 && step < 0.5)) return;  // Gaussian to 1e-8
  if (reach / kSpacing > kMostNodes) {
    state.entropy_change = kNaN;
    return;
  }

  const auto middle = static_cast<std::ptrdiff_t>(reach / kSpacing) + 2;
  std::vector<double> nodes;
  for (std::ptrdiff_t i = -middle; i <= middle; ++i) nodes.push_back(kSpacing * static_cast<double>(i));
  std::vector<double> density(nodes.size());
  for_sums_of_signs(problem.examples, [&](double sum, double probability) {
    const auto first = std::ranges::lower_bound(nodes, step * sum - kReach);
    for (auto node = first; node != nodes.end() && *node < step * sum + kReach; ++node) {
      density[node - nodes.begin()] += probability * gaussian_density(*node, step * sum, 1);
    }
  });
  state.log_density = tabulated_log_density(nodes, density);
  state.entropy_change = -(1 + std::log(2 * std::numbers::pi)) / 2;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (density[i] > 0) state.entropy_change -= kSpacing * density[i] * std::log(density[i]);
  }
  state.stochastic_entropy_change = state.entropy_change;
}

}  // namespace

Problem::Problem(const Settings& settings)
    : RampedTrap{},
      units(settings),
      online(settings.word("mode") == "online"),
      heun(takes_heun_steps(settings)),
      size(static_cast<double>(settings.count("size"))),
      examples(static_cast<double>(examples_of(settings))),
      gain(Units::natural(settings, "readout_gain", units.energy / units.length)) {
  rate = units.natural_rate(settings, RuleName::hebbian);
  ramp_time = Units::natural(settings, "ramp_time", units.time);
}

ExactState batch_state(const Problem& problem, double time) {
  const double mean = problem.mean(time);
  ExactState state;
  state.weight_square = 1 + problem.alpha() * mean * mean;
  state.stability = mean;
  state.stability_variance = 1 + mean * mean * (problem.examples - 1) / problem.size;
  state.readout_wrong = mean > 0 ? readout_wrong(problem, mean, state.stability_variance) : 0.5;
  state.heat = problem.alpha() * problem.heat(time);
  state.work = problem.alpha() * problem.work(time);
  add_weight_density(problem, mean / std::sqrt(problem.size), state);
  return state;
}

// The mean force is that of the batch. The choice of example adds the variance alpha (P - 1) (rate dt)^2 to a
// step.
std::vector<ExactState> online_states(const Problem& problem, double dt, std::span<const std::uint64_t> steps,
                                      const Heartbeat& heartbeat) {
  const Ramp ramp = problem.in_steps(dt, problem.rate);
  const double alpha = problem.alpha();
  const double settled_after = (problem.ramp_time - 40 * dt / std::log(std::abs(1 - dt))) / dt + 2;
  double mean = 0;
  double variance = 1;
  double learning_heat = 0;
  double done = 0;
  std::vector<ExactState> states;
  for (const std::uint64_t target : steps) {
    for (std::uint16_t turn = 0; done < static_cast<double>(target); ++turn) {
      if (turn == 0) heartbeat(0);  // whenever the counter wraps
      const double stride = done > settled_after ? static_cast<double>(target) - done : 1;
      const double rate = ramp.at(done + 0.5);
      learning_heat += stride * dt * rate * alpha * (rate * problem.examples - mean);
      mean += (rate - mean) * dt;
      variance =
          (1 - dt) * (1 - dt) * variance + 2 * dt + alpha * (problem.examples - 1) * rate * rate * dt * dt;
      done += stride;
    }
    ExactState& state = states.emplace_back();
    state.weight_square = variance + alpha * mean * mean;
    state.stability = mean;
    state.heat = learning_heat - (state.weight_square - 1) / 2;
    state.stochastic_entropy_change = std::log(state.weight_square) / 2;
    state.log_density = gaussian_log_density(0, state.weight_square);
  }
  return states;
}

}  // namespace thermolearn::random_labels

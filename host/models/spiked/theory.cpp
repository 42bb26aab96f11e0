#include "models/spiked/theory.hpp"

#include <numbers>

#include "theory/ode.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/spiked.hpp"

namespace thermolearn::spiked {
namespace {

QuadratureRule even_rule(double from, double to, double panels) {
  std::vector<double> edges(static_cast<std::size_t>(panels) + 1);
  for (std::size_t i = 0; i < edges.size(); ++i)
    edges[i] = std::lerp(from, to, static_cast<double>(i) / std::floor(panels));
  return gauss_rule(edges);
}

/// The scatter of a sample's push acts like a further growth of the weights.
double growth_of(const Learner& learner) {
  return 1 + (learner.batch_size > 0 ? learner.learning_rate / (2 * learner.batch_size) : 0);
}

double critical_temperature(const Learner& learner) {
  return learner.learning_rate * (1 + learner.snr) * (1 + learner.snr - growth_of(learner));
}

double steady_norm(const Learner& learner) {
  const double growth = growth_of(learner);
  return std::max(
      1 + learner.snr,
      (growth + std::sqrt(growth * growth + 4 * learner.temperature / learner.learning_rate)) / 2);
}

Numbers steady_state(const Learner& learner) {
  const double critical = critical_temperature(learner);
  const double square =
      learner.temperature < critical
          ? (critical - learner.temperature) / (learner.learning_rate * growth_of(learner) * learner.snr)
          : 0;
  return {{"critical_temperature", critical},
          {"Q_steady", steady_norm(learner)},
          {"alignment_steady", square / steady_norm(learner)}};
}

double reach_of_norm(const Learner& learner) {
  const double variance = 2 * learner.temperature / (learner.learning_rate * learner.size);
  return 9 * std::sqrt(variance);
}

Numbers equilibrium(const Learner& learner, const Heartbeat& heartbeat) {
  // In the length of the weights, whose density is smooth at 0.
  const QuadratureRule rule =
      even_rule(std::sqrt(std::max(0.0, steady_norm(learner) - reach_of_norm(learner))),
                std::sqrt(learner.largest_norm()), 16);
  std::vector<double> concentrations;
  for (const double length : rule.places) concentrations.push_back(learner.concentration() * length * length);
  const std::vector<Directions> directions = directions_at(concentrations, learner.size, heartbeat);
  std::vector<double> logs(directions.size());
  for (std::size_t i = 0; i < logs.size(); ++i) {
    logs[i] = (learner.size - 1) * std::log(rule.places[i]) + directions[i].log_normalizer -
              learner.learning_rate * learner.size / learner.temperature *
                  energy(std::pow(rule.places[i], 2), 0.0, 0.0);
  }
  Numbers means;
  double total = 0;
  const double largest = std::ranges::max(logs);
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const double weight = rule.weights[i] * std::exp(logs[i] - largest);
    const double norm = rule.places[i] * rule.places[i];
    const auto& [log_normalizer, alignment] = directions[i];
    total += weight;
    means["Q_equilibrium"] += weight * norm;
    means["alignment_equilibrium"] += weight * alignment;
    means["energy_equilibrium"] +=
        weight * learner.learning_rate * energy(norm, std::sqrt(norm * alignment), learner.snr);
    means["total_information_equilibrium"] += weight * (concentrations[i] * alignment - log_normalizer);
  }
  for (auto& [name, mean] : means) mean /= total;
  return means;
}

}  // namespace

Learner::Learner(const Settings& settings)
    : size(settings.amount("size")),
      snr(settings.number("snr")),
      learning_rate(settings.number("learning_rate")),
      temperature(settings.number("temperature")),
      batch_size(settings.amount("batch_size")),
      first_norm(settings.number("init_norm")),
      first_overlap(settings.number("init_overlap")) {}

double Learner::largest_norm() const { return steady_norm(*this) + reach_of_norm(*this); }

std::vector<Directions> directions_at(const std::vector<double>& concentrations, double size,
                                      const Heartbeat& heartbeat) {
  const auto integrated = [size](double concentration) {
    // The weight sin^(N - 2) exp(x cos^2) has one peak, and the rule covers only its neighbourhood.
    const auto log_weight = [=](double angle) {
      return (size - 2) * std::log(std::sin(angle)) + concentration * std::pow(std::cos(angle), 2);
    };
    const double peak = 2 * concentration > size - 2 ? std::asin(std::sqrt((size - 2) / (2 * concentration)))
                                                     : std::numbers::pi / 2;
    const double top = log_weight(std::max(peak, 1e-300));
    const auto edge = [&](double end) {
      double reach = 1e-6;
      while (reach < std::abs(end - peak) && log_weight(peak + std::copysign(reach, end - peak)) > top - 36)
        reach *= 1.5;
      return peak + std::copysign(std::min(reach, std::abs(end - peak)), end - peak);
    };
    const QuadratureRule rule = even_rule(edge(0), edge(std::numbers::pi / 2), 8);
    double total = 0;
    double aligned = 0;
    for (std::size_t i = 0; i < rule.places.size(); ++i) {
      const double weight = rule.weights[i] * std::exp(log_weight(rule.places[i]) - top);
      total += weight;
      aligned += weight * std::pow(std::cos(rule.places[i]), 2);
    }
    return Directions{top + std::log(total), aligned / total};
  };
  const double of_sphere = integrated(0).log_normalizer;
  std::vector<Directions> found;
  for (const double concentration : concentrations) {
    heartbeat(0);
    found.emplace_back(integrated(concentration)).log_normalizer -= of_sphere;
  }
  return found;
}

std::vector<Numbers> solve(const Learner& learner, const Timeline& timeline, const Heartbeat& heartbeat) {
  Numbers limits = steady_state(learner);
  if (learner.has_equilibrium()) limits.merge(equilibrium(learner, heartbeat));
  const double rate = learner.learning_rate;
  const auto equations = [&](const OdeState& at, double /*time*/) {
    return OdeState{rate * (1 + learner.snr - at[1]) * at[0],
                    2 * rate * (growth_of(learner) * (at[1] + learner.snr * at[0] * at[0]) - at[1] * at[1]) +
                        2 * learner.temperature};
  };
  OdeState state{learner.first_overlap, learner.first_norm};
  std::vector<Numbers> theory;
  for (std::size_t record = 0; record < timeline.records(); ++record) {
    const double time = timeline.time_reached(record);
    integrate_ode(equations, state, time - timeline.interval_before(record), time, 1e-12, heartbeat);
    const double alignment = state[0] * state[0] / state[1];
    const double potential = rate * energy(state[1], state[0], learner.snr);
    const double drop = rate * energy(learner.first_norm, learner.first_overlap, learner.snr) - potential;
    theory.emplace_back(limits).insert({{"R", state[0]},
                                        {"Q", state[1]},
                                        {"alignment", alignment},
                                        {"mutual_information", -std::log1p(-alignment) / 2},
                                        {"entropy_change", std::log(state[1] / learner.first_norm) / 2},
                                        {"energy", potential},
                                        {"energy_drop", drop},
                                        {"heat", drop}});
  }
  return theory;
}

}  // namespace thermolearn::spiked

// Batch learning at large N: closed forms for an even push, and for other rules the replica-symmetric
// equilibrium, which is exact if the potential is convex.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "models/teacher_student/theory.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::teacher_student {
namespace {

constexpr double kRelaxed = 9;  // relaxation times, which leave about 1e-4

ExactState even_state(const Problem& problem, const TrapState& trap) {
  const double along_teacher =
      problem.field_fidelity() * problem.label_fidelity() * std::sqrt(2 / std::numbers::pi);
  const double push_square = along_teacher * along_teacher + 1 / problem.alpha();
  const double q = 1 + trap.mean * trap.mean * push_square;
  return {std::log(q), trap.mean * along_teacher / std::sqrt(q), trap.heat * push_square,
          problem.scheduled() ? trap.work * push_square : 0};
}

/// Phi(-x) / phi(x), without overflow.
double mills_ratio(double x) {
  if (x < 30) return normal_cdf(-x) / gaussian_density(std::max(x, -30.0), 0, 1);
  return (1 - (1 - (3 - 15 / (x * x)) / (x * x)) / (x * x)) / x;
}

Response respond(RuleName rule, double strength, double centre, double variance) {
  const double deviation = std::sqrt(variance);
  const double scaled = centre / deviation;
  // The weights of the right and the wrong side, over the Gaussian's value at 0. Far on the wrong side only
  // one counts.
  if (rule == RuleName::perceptron) {
    const double tilted = scaled + strength * deviation;
    const double wrong = mills_ratio(tilted);
    const double all = mills_ratio(-scaled) + wrong;
    return {strength * wrong / all, deviation * (1 - tilted * wrong) / all};
  }
  const double narrowing = 1 + strength * variance;
  const double wrong = mills_ratio(scaled / std::sqrt(narrowing)) / std::sqrt(narrowing);
  return {strength * (deviation - centre * wrong) / (narrowing * (mills_ratio(-scaled) + wrong)), kNaN};
}

/// Of the quench that switches on a rule whose push is not even.
double quench_work(const Problem& problem) {
  if (problem.typed) return problem.rate * problem.averages->untrained_potential();
  return problem.rate * (problem.rule == RuleName::perceptron ? gaussian_density(0, 0, 1) : 0.25);
}

ExactState replica_state(const Problem& problem, const Heartbeat& heartbeat) {
  const double alpha = problem.alpha();
  double overlap = 0;     // R
  double shared = 0.1;    // q, the overlap of two replicas
  double variance = 0.9;  // Q - q
  for (int iteration = 0; iteration < 2000; ++iteration) {
    heartbeat(0);
    const double root_shared = std::sqrt(shared);
    const double doubt =
        std::sqrt(1 - overlap * overlap / shared + problem.field_noise * problem.field_noise);
    const double slope = overlap / (root_shared * doubt);
    const auto likelihood = [&](double t) {
      return 2 * (problem.label_noise + problem.label_fidelity() * normal_cdf(slope * t));
    };
    std::map<double, Response> known;
    const auto response = [&](double t) {
      // The three integrals below mostly ask for the same places.
      const auto [entry, is_new] = known.try_emplace(t);
      if (is_new) {
        entry->second = problem.typed
                            ? problem.averages->respond(problem.rate / alpha, root_shared * t, variance)
                            : respond(problem.rule, problem.rate / alpha, root_shared * t, variance);
      }
      return entry->second;
    };

    const double noise =
        alpha * gaussian_mean([&](double t) { return likelihood(t) * std::pow(response(t).push, 2); }, 0);
    const double signal =
        alpha * 2 * problem.label_fidelity() / doubt *
        gaussian_mean([&](double t) { return gaussian_density(slope * t, 0, 1) * response(t).push; }, 0);
    const double stiffening =
        signal * overlap / shared -
        alpha / root_shared *
            gaussian_mean([&](double t) { return t * likelihood(t) * response(t).push; }, 0);

    const double next_variance = 1 / (1 + stiffening);
    const double next_overlap = signal * next_variance;
    const double next_shared = (signal * signal + noise) * next_variance * next_variance;
    if (std::abs(next_variance - variance) + std::abs(next_overlap - overlap) +
            std::abs(next_shared - shared) <
        1e-11) {
      const double q = shared + variance;
      // AdaTron's whole potential is homogeneous of degree 2, so equipartition fixes its mean.
      const double energy =
          problem.rule == RuleName::adatron
              ? 0.5
              : q / 2 + problem.rate *
                            gaussian_mean([&](double t) { return likelihood(t) * response(t).potential; }, 0);
      return {std::log(q), overlap / std::sqrt(q), 0.5 + quench_work(problem) - energy};
    }
    variance = std::midpoint(variance, next_variance);
    overlap = std::midpoint(overlap, next_overlap);
    shared = std::midpoint(shared, next_shared);
    if (!std::isfinite(shared)) break;
  }
  return {};
}

}  // namespace

std::vector<ExactState> batch_states(const Problem& problem, std::span<const Moment> moments,
                                     const Heartbeat& heartbeat) {
  std::vector<ExactState> states;
  if (problem.pushes_evenly() || problem.rate == 0) {
    const double pull =
        problem.rate * (problem.typed && problem.rate > 0 ? problem.typed->formula()->value : 1);
    for (const TrapState& trap : problem.schedule.trap_states(pull, moments, heartbeat))
      states.push_back(even_state(problem, trap));
    return states;
  }
  const bool solvable = !problem.scheduled() && (!problem.typed || problem.averages->is_convex());
  const ExactState relaxed =
      solvable && moments.back().time >= kRelaxed ? replica_state(problem, heartbeat) : ExactState{};
  const double work = problem.scheduled() ? kNaN : quench_work(problem);
  for (const Moment& moment : moments) {
    states.push_back(moment.time == 0          ? even_state(problem, {})
                     : moment.time >= kRelaxed ? relaxed
                                               : ExactState{});
    if (moment.time > 0) states.back().work = work;
  }
  return states;
}

}  // namespace thermolearn::teacher_student

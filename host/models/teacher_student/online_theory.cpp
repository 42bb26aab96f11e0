// The order-parameter equations, for ln Q and the cosine R / sqrt(Q), which stay finite when Q diverges.
#include <algorithm>
#include <boost/math/special_functions/owens_t.hpp>
#include <cmath>
#include <numbers>
#include <utility>

#include "models/teacher_student/theory.hpp"
#include "theory/ode.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::teacher_student {
namespace {

constexpr double kLargestLogQ = 200;

struct Flow {
  double overlap;    // dR/dt / sqrt(Q)
  double log_q;      // d ln Q / dt
  double heat_rate;  // per weight, over N
  double relief;  // per weight: the heat that the spring saves, by relaxing the stability during an even push
};

PushMoments built_in_moments(const Problem& problem, double root_q, double seen) {
  const double sine = std::sqrt(1 - seen * seen);
  const double fidelity = problem.label_fidelity();
  const double error = problem.label_noise + fidelity * std::acos(seen) / std::numbers::pi;
  const double shift = problem.rate * problem.dwell;  // of a stability by one push
  const double peak = gaussian_density(0, 0, 1);

  double along_teacher = fidelity * 2 * peak / root_q;
  double along_student = 0;
  double square = 1 / (root_q * root_q);
  double product = square;
  if (problem.rule == RuleName::perceptron) {
    const double depth = shift / root_q;
    const double still_wrong =
        normal_cdf(-depth) - 2 * fidelity * boost::math::owens_t(depth, seen / std::max(sine, 1e-100));
    along_teacher /= 2;
    along_student = -peak / root_q;
    product *= still_wrong;
    square *= error;
  } else if (problem.rule == RuleName::adatron) {
    along_teacher = fidelity * sine / std::numbers::pi;
    along_student = -error;
    square = error - seen * along_teacher;
    product = square * std::max(0.0, 1 - shift);
  }
  return {along_teacher, along_student, square, product};
}

Flow flow_at(const Problem& problem, double log_q, double cosine) {
  const double root_q = std::exp(std::min(log_q, kLargestLogQ) / 2);
  const double seen =
      std::clamp(problem.field_fidelity() * cosine, -1.0, 1.0);  // the cosine with the noisy teacher
  if (!(root_q > 0) || std::isnan(seen)) return {kNaN, kNaN, kNaN, kNaN};
  const auto [along_teacher, along_student, square, product] =
      problem.typed ? problem.averages->online(problem, root_q, seen)
                    : built_in_moments(problem, root_q, seen);
  const double rate = problem.rate;
  return {-(1 + problem.drift_rate) * cosine +
              rate * (problem.field_fidelity() * along_teacher + cosine * along_student),
          2 * (1 / (root_q * root_q) - 1) + 2 * rate * (seen * along_teacher + along_student) +
              problem.dwell * rate * rate * square,
          rate * rate * (square + product) / 2 * root_q * root_q,
          problem.pushes_evenly() ? rate * seen * along_teacher * root_q * root_q : 0};
}

/// The cosine at which R stands still, or the end that it still moves towards.
double steady_cosine(const Problem& problem, double log_q) {
  const auto overlap = [&](double cosine) { return flow_at(problem, log_q, cosine).overlap; };
  const double end = overlap(0) < 0 ? -1 : 1;  // a typed rule may learn the opposite
  const double at_end = overlap(end);
  if (std::isnan(at_end)) return kNaN;
  return at_end * end >= 0 ? end : root_between(overlap, std::min(0.0, end), std::max(0.0, end));
}

double steady_growth(const Problem& problem, double log_q) {
  return flow_at(problem, log_q, steady_cosine(problem, log_q)).log_q;
}

/// Two values of ln Q around the fixed point. A typed rule may have several, and then it is the one that Q
/// meets first.
std::optional<std::pair<double, double>> around_steady_state(const Problem& problem) {
  if (!problem.typed) {
    if (steady_growth(problem, kLargestLogQ) >= 0) return std::nullopt;
    return std::pair(-kLargestLogQ, kLargestLogQ);
  }
  const double direction = steady_growth(problem, 0) < 0 ? -1 : 1;
  for (double near = 0, far = 0.25 * direction; std::abs(near) < 50;
       near = std::exchange(far, 1.1 * far + 0.25 * direction)) {
    const double growth = steady_growth(problem, far);
    if (!std::isfinite(growth)) break;
    if (growth * direction <= 0) return std::minmax(near, far);
  }
  return std::nullopt;
}

}  // namespace

std::vector<ExactState> online_states(Problem problem, std::span<const Moment> moments,
                                      const Heartbeat& heartbeat) {
  const double full_rate = problem.rate;
  OdeState state(4);
  double now = 0;
  std::vector<ExactState> states;
  for (const Moment& moment : moments) {
    for (const SmoothStretch& stretch :
         problem.schedule.stretches(std::exchange(now, moment.time), moment.time)) {
      const auto equations = [&](const OdeState& at, double time) {
        if (problem.scheduled()) problem.rate = full_rate * stretch.factor(time);
        const Flow flow = flow_at(problem, at[0], at[1]);
        return OdeState{flow.log_q, flow.overlap - at[1] * flow.log_q / 2, flow.heat_rate, flow.relief};
      };
      integrate_ode(equations, state, stretch.from, stretch.to, problem.typed ? 1e-9 : 1e-12, heartbeat);
    }
    states.push_back({state[0], state[1], state[0] < kLargestLogQ ? problem.size * state[2] : kNaN});
    if (problem.pushes_evenly()) states.back().heat_of_order_one = -state[3] - std::expm1(state[0]) / 2;
  }
  return states;
}

std::optional<ExactState> steady_state(const Problem& problem) {
  const auto bracket = around_steady_state(problem);
  if (!bracket) return std::nullopt;
  const double log_q = root_between([&](double trial) { return steady_growth(problem, trial); },
                                    bracket->first, bracket->second);
  return ExactState{log_q, steady_cosine(problem, log_q)};
}

double critical_rate(Problem problem) {
  const auto growth = [&problem](double log_rate) {
    problem.rate = std::exp(log_rate);
    return steady_growth(problem, kLargestLogQ);
  };
  const double surely_stable = std::log(2 / problem.dwell);
  double unstable = surely_stable + 1;
  while (growth(unstable) < 0) ++unstable;
  return std::exp(root_between(growth, surely_stable - 1, unstable));
}

}  // namespace thermolearn::teacher_student

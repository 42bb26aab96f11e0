// The order-parameter equations, for ln Q and the cosine R / sqrt(Q), which stay finite when Q diverges.
#include <algorithm>
#include <array>
#include <boost/math/special_functions/owens_t.hpp>
#include <boost/numeric/odeint/integrate/integrate_adaptive.hpp>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cmath>
#include <numbers>

#include "models/teacher_student/theory.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::teacher_student {
namespace {

constexpr double kLargestLogQ = 200;

struct Flow {
  double overlap;    // dR/dt / sqrt(Q)
  double log_q;      // d ln Q / dt
  double heat_rate;  // per weight, over N
};

Flow flow_at(const Problem& problem, double log_q, double cosine) {
  const double root_q = std::exp(std::min(log_q, kLargestLogQ) / 2);
  const double seen =
      std::clamp(problem.field_fidelity() * cosine, -1.0, 1.0);  // the cosine with the noisy teacher
  const double sine = std::sqrt(1 - seen * seen);
  const double fidelity = problem.label_fidelity();
  const double error = problem.label_noise + fidelity * std::acos(seen) / std::numbers::pi;
  const double shift = problem.rate * problem.dwell;  // of a stability by one push
  const double peak = gaussian_density(0, 0, 1);

  // The mean push along the teacher and along the student, its mean square, and its mean product with the
  // push on the same example after the step; the first over sqrt(Q), and the last two over Q.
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
  const double rate = problem.rate;
  return {-(1 + problem.drift_rate) * cosine +
              rate * (problem.field_fidelity() * along_teacher + cosine * along_student),
          2 * (1 / (root_q * root_q) - 1) + 2 * rate * (seen * along_teacher + along_student) +
              shift * rate * square,
          rate * rate * (square + product) / 2 * root_q * root_q};
}

/// The cosine at which R stands still, or 1 if R still grows there.
double steady_cosine(const Problem& problem, double log_q) {
  const auto overlap = [&](double cosine) { return flow_at(problem, log_q, cosine).overlap; };
  return overlap(1) >= 0 ? 1 : root_between(overlap, 0, 1);
}

double steady_growth(const Problem& problem, double log_q) {
  return flow_at(problem, log_q, steady_cosine(problem, log_q)).log_q;
}

}  // namespace

std::vector<ExactState> online_states(const Problem& problem, std::span<const double> times,
                                      const Heartbeat& heartbeat) {
  namespace odeint = boost::numeric::odeint;
  using State = std::array<double, 3>;
  const auto equations = [&problem](const State& state, State& change, double /*time*/) {
    const Flow flow = flow_at(problem, state[0], state[1]);
    change = {flow.log_q, flow.overlap - state[1] * flow.log_q / 2, flow.heat_rate};
  };
  State state{};
  double now = 0;
  std::vector<ExactState> states;
  for (const double time : times) {
    odeint::integrate_adaptive(odeint::make_controlled(1e-12, 1e-12, odeint::runge_kutta_dopri5<State>()),
                               equations, state, now, time, 1e-3 / (1 + problem.rate * problem.rate),
                               [&heartbeat](const State& /*state*/, double /*time*/) { heartbeat(0); });
    now = time;
    states.push_back({state[0], state[1], state[0] < kLargestLogQ ? problem.size * state[2] : kNaN});
  }
  return states;
}

std::optional<ExactState> steady_state(const Problem& problem) {
  if (steady_growth(problem, kLargestLogQ) >= 0) return std::nullopt;
  const double log_q =
      root_between([&](double trial) { return steady_growth(problem, trial); }, -kLargestLogQ, kLargestLogQ);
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

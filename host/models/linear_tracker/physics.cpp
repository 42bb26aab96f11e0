#include "models/linear_tracker/physics.hpp"

namespace thermolearn::linear_tracker {
namespace {

/// A sum of powers of the step, such as every moment is.
class Powers {
 public:
  explicit Powers(double constant) : terms_{{1, constant}} {}

  /// Solves x' = base x + this, from x = first.
  [[nodiscard]] Powers driving(double base, double first) const {
    Powers solution = *this;
    for (auto& [own_base, factor] : solution.terms_) first -= factor /= own_base - base;
    solution.terms_.emplace_back(base, first);
    return solution;
  }

  /// This times `own`, plus `other` times `factor`, whose bases are the first of this one's.
  [[nodiscard]] Powers mixed(double own, const Powers& other, double factor) const {
    Powers sum = *this;
    for (std::size_t i = 0; i < terms_.size(); ++i)
      sum.terms_[i].second =
          own * terms_[i].second + (i < other.terms_.size() ? factor * other.terms_[i].second : 0);
    return sum;
  }

  [[nodiscard]] Expr at_step(const std::string& name) const {
    Expr sum = Expr::parameter(name, terms_.front().second);
    for (std::size_t i = 1; i < terms_.size(); ++i) {
      sum += Expr::parameter(fmt::format("{} {}", name, i), terms_[i].second) *
             pow(Expr::parameter(fmt::format("base {}", i), terms_[i].first), Expr::input(Source::step));
    }
    return sum;
  }

 private:
  std::vector<std::pair<double, double>> terms_;  // base and factor
};

/// ln p(w | B) - ln p(w) is a constant plus weight w^2 + both w B + teacher B^2.
struct Coefficients {
  Coefficients(const Expr& teacher_square, const Expr& covariance, const Expr& weight_square) {
    const Expr slope = covariance / teacher_square;
    const Expr precision = 1 / (weight_square - slope * covariance);
    weight = 0.5 / weight_square - 0.5 * precision;
    both = slope * precision;
    teacher = -0.5 * slope * both;
  }

  Expr weight;
  Expr both;
  Expr teacher;
};

/// Before and after the weight's move.
std::pair<Coefficients, Coefficients> information_coefficients(const Tracker& tracker, double dt) {
  // Equal rates would divide by 0. Densities for a slightly other one change the mean at second order only.
  constexpr double kLeastGap = 1e-4;
  const bool alike = std::abs(tracker.stiffness - tracker.teacher_rate) < kLeastGap * tracker.stiffness;
  const double rate = alike ? tracker.stiffness * (1 - kLeastGap) : tracker.teacher_rate;
  const double teacher_kept = 1 - rate * dt;
  const double kept = 1 - tracker.stiffness * dt;
  const double pull = tracker.stiffness * tracker.gain * dt;
  const Powers one(1);
  const Powers teacher = Powers(2 * rate * tracker.teacher_variance * dt)
                             .driving(teacher_kept * teacher_kept, tracker.teacher_variance);
  const Powers covariance = teacher.mixed(teacher_kept * pull, one, 0).driving(teacher_kept * kept, 0);
  const Powers added =
      covariance.mixed(2 * kept * pull, teacher, pull * pull).mixed(1, one, 2 * tracker.temperature * dt);
  const Powers weight = added.driving(kept * kept, tracker.temperature / tracker.stiffness);
  const Expr teacher_square = teacher.at_step("teacher");
  return {{teacher_square, covariance.at_step("covariance"), weight.at_step("weight")},
          {teacher_square, covariance.mixed(kept, teacher, pull).at_step("moved covariance"),
           weight.mixed(kept * kept, added, 1).at_step("moved weight")}};
}

/// The Riccati recursion is a Moebius map, so the inverse distance from its fixed point follows a linear one.
Expr filter_variance(const Tracker& tracker, double dt) {
  const double kept = std::pow(1 - tracker.teacher_rate * dt, 2);
  const double renewed = 2 * tracker.teacher_rate * tracker.teacher_variance * dt;
  const double signal = std::pow(tracker.stiffness * tracker.gain, 2) * dt / (2 * tracker.temperature);
  const double half_slope = (1 - kept - signal * renewed) / 2;
  const double steady = renewed / (half_slope + std::sqrt(half_slope * half_slope + signal * renewed));
  const double contraction = kept / std::pow(1 + signal * steady, 2);
  const Expr first = Expr::parameter("first excess", tracker.teacher_variance - steady);
  const Expr left = pow(Expr::parameter("contraction", contraction), Expr::input(Source::step));
  return Expr::parameter("steady variance", steady) +
         first * left /
             (1 + first * Expr::parameter("curvature", signal / (1 + signal * steady) / (1 - contraction)) *
                      (1 - left));
}

}  // namespace

TypedPhysics physics_of(const Tracker& tracker, double dt) {
  const auto moving = [](int index) { return Expr::input(Source::moving, index); };
  const auto sum = [](int index) { return Expr::input(Source::sum, index); };
  const auto normal = [](int index) { return Expr::input(Source::normal, index); };
  const Expr teacher = moving(0);
  const Expr weight = moving(1);
  const Expr estimate = moving(2);
  const Expr step = Expr::parameter("dt", dt);
  const Expr stiffness = Expr::parameter("stiffness", tracker.stiffness);
  const Expr gain = Expr::parameter("gain", tracker.gain);
  const Expr temperature = Expr::parameter("temperature", tracker.temperature);
  const Expr decay = Expr::parameter("teacher rate", tracker.teacher_rate) * step;
  const Expr variance = Expr::parameter("teacher variance", tracker.teacher_variance);

  const Expr bath = 2 * temperature * step;
  const Expr kick = sqrt(bath) * normal(0);
  const Expr lag = weight - gain * teacher;
  const Expr move = kick - stiffness * step * lag;

  // The sums' terms are arranged so that their large parts cancel before they are rounded.
  const auto [before, after] = information_coefficients(tracker, dt);
  const Expr learned =
      move * (after.weight * (2 * weight + move) + after.both * teacher) +
      weight * ((after.weight - before.weight) * weight + (after.both - before.both) * teacher) +
      (after.teacher - before.teacher) * teacher * teacher;

  const Expr pull = stiffness * gain * step;
  const Expr uncertainty = filter_variance(tracker, dt);
  const Expr signal = pull * pull * uncertainty;
  const Expr missed = pull * (teacher - estimate);
  const Expr transfer = 0.5 / (bath + signal) * (missed * (missed + 2 * kick) - signal / bath * kick * kick) +
                        0.5 * Expr::make(Op::log1p, signal / bath);
  const Expr corrected = estimate + uncertainty * pull / (bath + signal) * (missed + kick);

  return {.first_moving = {sqrt(variance) * normal(1), sqrt(temperature / stiffness) * normal(0), 0},
          .settled_moving = {},
          .start_moving = {teacher, weight, estimate},
          .fixed = {},
          .moving = {teacher + (sqrt(2 * decay * variance) * normal(1) - decay * teacher), weight + move,
                     corrected - decay * corrected},
          .sums = {sum(0) - stiffness * move * (lag + 0.5 * move), sum(1) + learned, sum(2) + transfer},
          .values = {teacher * teacher, teacher * weight, weight * weight,
                     (teacher - estimate) * (teacher - estimate), sum(0),
                     sum(1) + Expr::input(Source::record), sum(2)},
          .table = {}};
}

}  // namespace thermolearn::linear_tracker

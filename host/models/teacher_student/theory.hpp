// Teacher-student learning in the limit of large N, in natural units.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "models/rate_schedule.hpp"
#include "models/typed_rule.hpp"

namespace thermolearn::teacher_student {

class RuleAverages;

struct Problem {
  /// Throws InputError for settings that make no sense together.
  explicit Problem(const Settings& settings);

  [[nodiscard]] double alpha() const { return examples / size; }
  /// How much of the teacher's field survives the field noise, and of the label the label noise.
  [[nodiscard]] double field_fidelity() const { return 1 / std::sqrt(1 + field_noise * field_noise); }
  [[nodiscard]] double label_fidelity() const { return 1 - 2 * label_noise; }

  [[nodiscard]] bool scheduled() const { return !schedule.is_quench(); }
  [[nodiscard]] bool pushes_evenly() const {
    return typed ? typed->is_constant() : rule == RuleName::hebbian;
  }
  /// The size of the learning force at its peak.
  [[nodiscard]] double strength() const { return rate * schedule.peak() * (typed ? typed->strength() : 1); }
  /// The greatest curvature that it gives one example's potential.
  [[nodiscard]] double curvature() const {
    return rate * schedule.peak() * (typed ? typed->curvature() : rule == RuleName::adatron ? 1 : 0);
  }

  Units units;
  RateSchedule schedule;
  RuleName rule;
  std::shared_ptr<const TypedRule> typed;
  bool online;
  bool gaussian;
  bool reduced;
  bool heun;
  double size;
  double examples;  // 1 online
  double rate;
  double dwell;
  double drift_rate;
  double label_noise;
  double field_noise;
  /// Of a typed rule. They take a while to make, so only an experiment's copy has them.
  std::shared_ptr<const RuleAverages> averages;
};

/// Online: the mean push along the teacher and along the student, its mean square, and its mean product with
/// the push on the same example after the step; the first over sqrt(Q), and the last two over Q.
struct PushMoments {
  double along_teacher;
  double along_student;
  double square;
  double product;
};

/// Of one example of a batch, whose stability would be N(centre, variance) without its own weight
/// e^(-strength U).
struct Response {
  double push;       // d ln Z / d centre
  double potential;  // the mean of U
};

/// A typed rule, which must outlive this, made ready for the theory and for the kernels.
class RuleAverages {
 public:
  explicit RuleAverages(const TypedRule& rule);

  [[nodiscard]] const PiecewiseFit& push() const { return push_; }
  [[nodiscard]] const PiecewiseFit& potential() const { return potential_; }

  /// `seen` is the cosine between the student and the noisy teacher.
  [[nodiscard]] PushMoments online(const Problem& problem, double root_q, double seen) const;
  /// For a convex potential.
  [[nodiscard]] Response respond(double strength, double centre, double variance) const;
  [[nodiscard]] double untrained_potential() const;
  [[nodiscard]] bool is_convex() const;

 private:
  /// Adds the stabilities from which a step of `shift` times the push arrives at a break.
  [[nodiscard]] std::vector<double> with_arrivals(std::vector<double> edges, double shift) const;

  const TypedRule& rule_;
  PiecewiseFit push_;
  PiecewiseFit potential_;
  std::vector<double> knots_;
  std::vector<double> breaks_;
};

/// NaN where there is no theory.
struct ExactState {
  double log_q = kNaN;
  double cosine = kNaN;          // R / sqrt(Q)
  double heat = kNaN;            // per weight; online, to leading order in N
  double work = kNaN;            // per weight, in a batch
  double heat_of_order_one = 0;  // online, beside the heat of order N; known for an even push

  [[nodiscard]] double q() const { return std::exp(log_q); }
  [[nodiscard]] double r() const { return cosine * std::exp(log_q / 2); }
};

/// The order-parameter equations, at rising times.
std::vector<ExactState> online_states(Problem problem, std::span<const Moment> moments,
                                      const Heartbeat& heartbeat);

/// Their fixed point at the full rate, unless Q diverges.
std::optional<ExactState> steady_state(const Problem& problem);

/// The learning rate above which AdaTron has no steady state.
double critical_rate(Problem problem);

/// An even push at any time. For other rules the start, and after a quench the replica solution once they
/// have relaxed.
std::vector<ExactState> batch_states(const Problem& problem, std::span<const Moment> moments,
                                     const Heartbeat& heartbeat);

}  // namespace thermolearn::teacher_student

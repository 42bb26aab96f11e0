// Teacher-student learning in the limit of large N, in natural units.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "models/vocabulary.hpp"

namespace thermolearn::teacher_student {

struct Problem {
  /// Throws InputError for settings that make no sense together.
  explicit Problem(const Settings& settings);

  [[nodiscard]] double alpha() const { return examples / size; }
  /// How much of the teacher's field survives the field noise, and of the label the label noise.
  [[nodiscard]] double field_fidelity() const { return 1 / std::sqrt(1 + field_noise * field_noise); }
  [[nodiscard]] double label_fidelity() const { return 1 - 2 * label_noise; }

  Units units;
  RuleName rule;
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
};

/// NaN where there is no theory.
struct ExactState {
  double log_q = kNaN;
  double cosine = kNaN;  // R / sqrt(Q)
  double heat = kNaN;    // per weight; online, to leading order in N

  [[nodiscard]] double q() const { return std::exp(log_q); }
  [[nodiscard]] double r() const { return cosine * std::exp(log_q / 2); }
};

/// The order-parameter equations, at rising times.
std::vector<ExactState> online_states(const Problem& problem, std::span<const double> times,
                                      const Heartbeat& heartbeat);

/// Their fixed point, unless Q diverges.
std::optional<ExactState> steady_state(const Problem& problem);

/// The learning rate above which AdaTron has no steady state.
double critical_rate(Problem problem);

/// The Hebbian rule at any time. For the others, the start, and the replica solution once they have relaxed.
std::vector<ExactState> batch_states(const Problem& problem, std::span<const double> times);

/// Of the quench that switches a batch on.
double quench_work(const Problem& problem);

}  // namespace thermolearn::teacher_student

// The factor on a learning model's rate: the ramp, or the user's `schedule`. Times are natural unless said
// otherwise.
#pragma once

#include <functional>

#include "formula/piecewise_fit.hpp"
#include "models/vocabulary.hpp"

namespace thermolearn {

/// A record's time, and the factor at that very time, which may be the far side of a jump.
struct Moment {
  double time = 0;
  double factor = 0;
};

/// Between two breaks.
struct SmoothStretch {
  double from;
  double to;
  /// At both ends it has the value from within.
  std::function<double(double time)> factor;
};

/// A unit well whose centre starts at 0 and is pulled about, as in theory/ramped_trap.hpp.
struct TrapState {
  double mean;
  double heat;
  double work;
};

class RateSchedule {
 public:
  /// Throws InputError for a formula that is wrong, or not finite during the run.
  RateSchedule(const Settings& settings, const Units& units);

  /// Whether the key has its default.
  [[nodiscard]] bool is_ramp() const { return is_ramp_; }
  /// Whether the factor is 1 from the start.
  [[nodiscard]] bool is_quench() const { return is_quench_; }
  /// Of Source::time.
  [[nodiscard]] const UnaryFunction& function() const { return function_; }
  [[nodiscard]] double duration() const { return duration_; }
  /// Of the factor's absolute value.
  [[nodiscard]] double peak() const { return peak_; }
  [[nodiscard]] bool jumps() const;

  /// For kernels that are compiled beforehand.
  [[nodiscard]] PiecewiseFit fit() const;

  /// A thousand or so, from 0 to the end, with both sides of every break.
  [[nodiscard]] std::vector<Moment> samples() const;
  [[nodiscard]] std::vector<Moment> moments(const Timeline& timeline) const;
  [[nodiscard]] std::vector<SmoothStretch> stretches(double from, double to) const;

  /// For a centre at `pull` times the factor.
  [[nodiscard]] std::vector<TrapState> trap_states(double pull, std::span<const Moment> moments,
                                                   const Heartbeat& heartbeat) const;

 private:
  bool is_ramp_;
  double time_unit_;
  double duration_;
  Expr typed_;  // of the user's time
  bool is_quench_;
  UnaryFunction function_;
  std::vector<double> breaks_;
  double peak_ = 1;
};

}  // namespace thermolearn

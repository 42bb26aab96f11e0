// The single weight in its natural units, k = T = 1, which leave four numbers, the rule and the schedule.
#pragma once

#include "models/rate_schedule.hpp"
#include "models/typed_rule.hpp"
#include "theory/ramped_trap.hpp"

namespace thermolearn::single_weight {

/// The closed forms of RampedTrap hold for the built-in Hebbian rule only.
struct Problem : RampedTrap {
  explicit Problem(const Settings& settings);

  [[nodiscard]] int degree() const { return degree_of(rule); }
  [[nodiscard]] bool predicts() const { return flip_rate > 0; }
  /// The greatest curvature of the potential, where it has one.
  [[nodiscard]] double curvature() const;
  /// Then the stability stays Gaussian.
  [[nodiscard]] bool pushes_evenly() const {
    return typed ? typed->is_constant() : rule == RuleName::hebbian;
  }
  /// Such a push, at the full rate.
  [[nodiscard]] double pull() const { return typed ? rate * typed->formula()->value : rate; }
  /// The size of the learning force at its peak.
  [[nodiscard]] double strength() const { return typed ? rate * schedule.peak() * typed->strength() : rate; }
  [[nodiscard]] double reach() const { return std::max(-lowest, highest); }

  Units units;
  RateSchedule schedule;
  RuleName rule;  // a built-in rule with a typed schedule counts as typed
  std::shared_ptr<const TypedRule> typed;
  bool heun;
  double gain;
  double flip_rate;
  // The stability stays between these, but for a share of 1e-15. A built-in Hebbian one is measured from its
  // mean.
  double lowest = -8;
  double highest = 8;
  bool may_run_away = false;  // and then leave that range
};

}  // namespace thermolearn::single_weight

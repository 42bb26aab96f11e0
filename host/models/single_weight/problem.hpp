// The single weight in its natural units, k = T = 1, which leave four numbers and the rule.
#pragma once

#include "models/vocabulary.hpp"
#include "theory/ramped_trap.hpp"

namespace thermolearn::single_weight {

struct Problem : RampedTrap {
  explicit Problem(const Settings& settings)
      : RampedTrap{}, units(settings), rule(rule_of(settings)), heun(takes_heun_steps(settings)) {
    rate = units.natural_rate(settings, rule);
    ramp_time = Units::natural(settings, "ramp_time", units.time);
    gain = Units::natural(settings, "readout_gain", units.energy / units.length);
    flip_rate = settings.number("flip_rate") * units.time;
  }

  [[nodiscard]] int degree() const { return degree_of(rule); }
  [[nodiscard]] bool predicts() const { return flip_rate > 0; }
  /// The greatest curvature of the potential, where it has one.
  [[nodiscard]] double curvature() const { return rule == RuleName::adatron ? 1 + rate : 1; }

  Units units;
  RuleName rule;
  bool heun;
  double gain;
  double flip_rate;
};

}  // namespace thermolearn::single_weight

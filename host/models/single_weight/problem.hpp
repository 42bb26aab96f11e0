// The single weight in its natural units, k = T = 1, which leave four numbers and the rule.
#pragma once

#include <algorithm>
#include <cmath>

#include "config/sweep.hpp"
#include "thermolearn/physics/learning_rules.hpp"

namespace thermolearn::single_weight {

/// In the order of the key's choices and of the Family's variants.
enum class RuleName { hebbian, perceptron, adatron };

/// Calls `function` with the rule's class from physics/learning_rules.hpp.
template <class Function>
auto with_rule(RuleName rule, Function function) {
  if (rule == RuleName::hebbian) return function(Hebbian{});
  return rule == RuleName::perceptron ? function(Perceptron{}) : function(AdaTron{});
}

struct Units {
  double time;    // 1 / k
  double length;  // the thermal width, sqrt(T / k)
  double energy;  // T
};

struct Problem {
  explicit Problem(const Settings& settings)
      : units{1 / settings.number("stiffness"),
              std::sqrt(settings.number("temperature") / settings.number("stiffness")),
              settings.number("temperature")},
        rule(static_cast<RuleName>(settings.choice("rule"))),
        rate(settings.number("learning_rate") * std::pow(units.length, degree()) / units.energy),
        ramp_time(settings.number("ramp_time") / units.time),
        gain(settings.number("readout_gain") * units.length / units.energy),
        flip_rate(settings.number("flip_rate") * units.time) {}

  [[nodiscard]] int degree() const {
    return with_rule(rule, [](auto chosen) { return decltype(chosen)::kDegree; });
  }
  [[nodiscard]] bool predicts() const { return flip_rate > 0; }
  [[nodiscard]] double rate_at(double time) const {
    return time > 0 ? rate * std::min(1.0, time / ramp_time) : 0;
  }
  /// The greatest curvature of the potential, where it has one.
  [[nodiscard]] double curvature() const { return rule == RuleName::adatron ? 1 + rate : 1; }

  Units units;
  RuleName rule;
  double rate;
  double ramp_time;
  double gain;
  double flip_rate;
};

}  // namespace thermolearn::single_weight

// Learning rules, as functions of the stability u = label times activation. A rule pushes with
// M(u) = -U'(u), and its potential U is homogeneous: U(a u) = a^kDegree U(u) for a > 0.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

struct Hebbian {
  static constexpr int kDegree = 1;
  static constexpr bool kConstantPush = true;

  template <class Lane>
  THERMOLEARN_INLINE static Lane push(Lane rate, Lane /*u*/) {
    return rate;
  }
  template <class Lane>
  THERMOLEARN_INLINE static Lane potential(Lane u) {
    return -u;
  }
};

struct Perceptron {
  static constexpr int kDegree = 1;
  static constexpr bool kConstantPush = false;

  template <class Lane>
  THERMOLEARN_INLINE static Lane push(Lane rate, Lane u) {
    return select(u < Lane(0), rate, Lane(0));
  }
  template <class Lane>
  THERMOLEARN_INLINE static Lane potential(Lane u) {
    return -at_most(u, Lane(0));
  }
};

struct AdaTron {
  static constexpr int kDegree = 2;
  static constexpr bool kConstantPush = false;

  template <class Lane>
  THERMOLEARN_INLINE static Lane push(Lane rate, Lane u) {
    return -rate * at_most(u, Lane(0));
  }
  template <class Lane>
  THERMOLEARN_INLINE static Lane potential(Lane u) {
    const Lane wrong = at_most(u, Lane(0));
    return Lane(0.5) * wrong * wrong;
  }
};

/// In the order of the `rule` key's choices, and then a formula.
enum class RuleName { hebbian, perceptron, adatron, typed };

/// The same for a built-in rule chosen at run time, where the choice is cheap beside the rest of a step.
template <class Lane>
THERMOLEARN_INLINE Lane push_of(RuleName rule, Lane rate, Lane u) {
  if (rule == RuleName::hebbian) return Hebbian::push(rate, u);
  return rule == RuleName::perceptron ? Perceptron::push(rate, u) : AdaTron::push(rate, u);
}

template <class Lane>
THERMOLEARN_INLINE Lane potential_of(RuleName rule, Lane u) {
  if (rule == RuleName::hebbian) return Hebbian::potential(u);
  return rule == RuleName::perceptron ? Perceptron::potential(u) : AdaTron::potential(u);
}

/// A learning rate that rises linearly from 0 and then stays.
struct Ramp {
  double full;
  double per_step;  // dt / ramp_time, or a large number for a quench

  [[nodiscard]] THERMOLEARN_INLINE double at(double steps) const {
    return full * clamp(steps * per_step, 0.0, 1.0);
  }
};

/// The probability that a thermal readout is wrong.
template <class Lane>
THERMOLEARN_INLINE Lane readout_error(Lane log_odds) {
  return Lane(1) / (Lane(1) + exp(at_most(log_odds, Lane(80))));
}

}  // namespace thermolearn

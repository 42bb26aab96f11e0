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

}  // namespace thermolearn

// The sine of typed physics in single precision, for compiled and for generated code.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn::cpu {

/// To 2e-7. A library call for each register would take half of a ring's time. `negated_if_odd(x, y)` goes by
/// the lowest bit of y.
template <bool Cosine, class Lane>
THERMOLEARN_INLINE Lane sine_or_cosine(Lane x) {
  const Lane rounder(0x1.8p23);  // adding it leaves a whole number in the low bits
  const Lane per_half_turn(0.318309886183790672);
  const Lane rounded = Cosine ? fma(x, per_half_turn, Lane(0.5)) + rounder : fma(x, per_half_turn, rounder);
  const Lane half_turns = Cosine ? rounded - rounder - Lane(0.5) : rounded - rounder;
  const Lane rest = fma(half_turns, Lane(-9.67653589793e-4), fma(half_turns, Lane(-3.140625), x));
  const Lane square = rest * rest;
  Lane series = fma(square, Lane(2.60831598e-6), Lane(-1.98106907e-4));
  series = fma(fma(series, square, Lane(8.33307859e-3)), square, Lane(-0.166666597));
  const Lane sine = negated_if_odd(fma(series * square, rest, rest), rounded);
  // Beyond a million turns a float has no phase left, and the series no bound.
  return select(square > Lane(4), Lane(0), sine);
}

}  // namespace thermolearn::cpu

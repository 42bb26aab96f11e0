// The operations of typed physics. The host's evaluator, the CPU's interpreter and the GPU's generated code
// all take their meaning from here.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// Ordered by their number of operands.
enum class Op {
  // No operand
  number,
  parameter,
  input,
  // One
  point_entry,
  record_entry,
  copy,
  negate,
  abs,
  floor,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  erf,
  erfc,
  // Two
  add,
  subtract,
  multiply,
  divide,
  power,
  min,
  max,
  less,  // 1 or 0, like the next two
  at_most,
  equal,
  // Three
  select,
  multiply_add,
  multiply_subtract,
  subtract_product,
  // Four
  sum_times_plus,
  wrap_sum,
  count
};

THERMOLEARN_INLINE constexpr int operand_count(Op op) {
  return op < Op::point_entry ? 0 : op < Op::add ? 1 : op < Op::select ? 2 : op < Op::sum_times_plus ? 3 : 4;
}

/// A table's entries and the leaves are the caller's to fetch.
template <Op Which, class Lane>
THERMOLEARN_INLINE Lane apply(Lane a, [[maybe_unused]] Lane b, [[maybe_unused]] Lane c,
                              [[maybe_unused]] Lane d) {
  const Lane one(1);
  const Lane zero(0);
  if constexpr (Which == Op::negate) return -a;
  if constexpr (Which == Op::abs) return abs(a);
  if constexpr (Which == Op::floor) return floor(a);
  if constexpr (Which == Op::sqrt) return sqrt(a);
  if constexpr (Which == Op::exp) return exp(a);
  if constexpr (Which == Op::expm1) return expm1(a);
  if constexpr (Which == Op::log) return log(a);
  if constexpr (Which == Op::log1p) return log1p(a);
  if constexpr (Which == Op::sin) return quick_sin(a);
  if constexpr (Which == Op::cos) return quick_cos(a);
  if constexpr (Which == Op::tan) return quick_sin(a) / quick_cos(a);
  if constexpr (Which == Op::asin) return asin(a);
  if constexpr (Which == Op::acos) return acos(a);
  if constexpr (Which == Op::atan) return atan(a);
  if constexpr (Which == Op::sinh) return sinh(a);
  if constexpr (Which == Op::cosh) return cosh(a);
  if constexpr (Which == Op::tanh) return tanh(a);
  if constexpr (Which == Op::erf) return erf(a);
  if constexpr (Which == Op::erfc) return erfc(a);
  if constexpr (Which == Op::add) return a + b;
  if constexpr (Which == Op::subtract) return a - b;
  if constexpr (Which == Op::multiply) return a * b;
  if constexpr (Which == Op::divide) return a / b;
  if constexpr (Which == Op::power) return pow(a, b);
  if constexpr (Which == Op::min) return at_most(a, b);
  if constexpr (Which == Op::max) return at_least(a, b);
  if constexpr (Which == Op::less) return select(a < b, one, zero);
  if constexpr (Which == Op::at_most) return select(a > b, zero, one);
  if constexpr (Which == Op::equal) return select(abs(a - b) > zero, zero, one);
  if constexpr (Which == Op::select) return select(abs(a) > zero, b, c);
  if constexpr (Which == Op::multiply_add) return fma(a, b, c);
  if constexpr (Which == Op::multiply_subtract) return fma(a, b, -c);
  if constexpr (Which == Op::subtract_product) return fma(-a, b, c);
  if constexpr (Which == Op::sum_times_plus) return fma(a + b, c, d);
  // Into a period c around 0, with d = 1/c.
  if constexpr (Which == Op::wrap_sum) return fma(-c, floor(fma(a + b, d, Lane(0.5))), a + b);
  return a;
}

}  // namespace thermolearn

// A lane type of several registers, for physics whose steps are one long chain of dependent operations.
#pragma once

#include "cpu/look_up.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

template <class Real, int Parts>
struct Bundle {
  using Part = Pack<Real>;
  static constexpr int kLanes = Parts * Part::kLanes;

  struct Mask {
    typename Part::Mask parts[Parts];
  };

  Part parts[Parts];

  Bundle() = default;
  template <class Number>
  requires std::is_arithmetic_v<Number> THERMOLEARN_INLINE Bundle(Number value) {
    THERMOLEARN_UNROLL
    for (Part& part : parts) part = value;
  }

  template <class Result = Bundle, class Make>
  THERMOLEARN_INLINE static Result made_by(Make make) {
    Result result;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Parts; ++i) result.parts[i] = make(i);
    return result;
  }

#define THERMOLEARN_BY_PART(Result, signature, part)                      \
  THERMOLEARN_INLINE friend Result signature {                            \
    return made_by<Result>([&](int i) THERMOLEARN_BODY { return part; }); \
  }

  using Operand = const Bundle&;
  // clang-format off
  THERMOLEARN_BY_PART(Bundle, operator+(Operand a, Operand b), a.parts[i] + b.parts[i])
  THERMOLEARN_BY_PART(Bundle, operator-(Operand a, Operand b), a.parts[i] - b.parts[i])
  THERMOLEARN_BY_PART(Bundle, operator*(Operand a, Operand b), a.parts[i] * b.parts[i])
  THERMOLEARN_BY_PART(Bundle, operator/(Operand a, Operand b), a.parts[i] / b.parts[i])
  THERMOLEARN_BY_PART(Bundle, operator-(Operand a), -a.parts[i])
  THERMOLEARN_BY_PART(Mask, operator<(Operand a, Operand b), a.parts[i] < b.parts[i])
  THERMOLEARN_BY_PART(Mask, operator>(Operand a, Operand b), a.parts[i] > b.parts[i])
  THERMOLEARN_BY_PART(Bundle, select(const Mask& mask, Operand a, Operand b), select(mask.parts[i], a.parts[i], b.parts[i]))
  THERMOLEARN_BY_PART(Bundle, at_least(Operand a, Operand b), at_least(a.parts[i], b.parts[i]))
  THERMOLEARN_BY_PART(Bundle, at_most(Operand a, Operand b), at_most(a.parts[i], b.parts[i]))
  THERMOLEARN_BY_PART(Bundle, fma(Operand a, Operand b, Operand c), fma(a.parts[i], b.parts[i], c.parts[i]))
  THERMOLEARN_BY_PART(Bundle, whole_part(Operand a), whole_part(a.parts[i]))
  THERMOLEARN_BY_PART(Bundle, quick_exp(Operand a), quick_exp(a.parts[i]))
  THERMOLEARN_BY_PART(Bundle, quick_log(Operand a), quick_log(a.parts[i]))
  THERMOLEARN_BY_PART(Bundle, look_up(const Real* table, int length, Operand index), look_up(table, length, index.parts[i]))
  // clang-format on
#undef THERMOLEARN_BY_PART

  THERMOLEARN_INLINE friend bool any_below(Operand a, Operand b) {
    bool found = false;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Parts; ++i) found |= any_below(a.parts[i], b.parts[i]);
    return found;
  }

  /// From `Count` registers for each part.
  template <int Count, class Make>
  THERMOLEARN_INLINE static Array<Bundle, Count> several_made_by(Make make) {
    Array<Bundle, Count> all;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Parts; ++i) {
      const Array<Part, Count> of_part = make(i);
      THERMOLEARN_UNROLL
      for (int which = 0; which < Count; ++which) all[which].parts[i] = of_part[which];
    }
    return all;
  }
};

template <int Columns, class Real, int Parts>
THERMOLEARN_INLINE Array<Bundle<Real, Parts>, Columns> look_up_row(const Real* table,
                                                                   const Bundle<Real, Parts>& index) {
  return Bundle<Real, Parts>::template several_made_by<Columns>(
      [&](int i) THERMOLEARN_BODY { return look_up_row<Columns>(table, index.parts[i]); });
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

template <class Scalar, int Parts>
struct thermolearn::LaneAccess<thermolearn::cpu::THERMOLEARN_SIMD::Bundle<Scalar, Parts>> {
  using Real = Scalar;
  using Lane = cpu::THERMOLEARN_SIMD::Bundle<Real, Parts>;
  using OfPart = LaneAccess<typename Lane::Part>;
  static constexpr int kApart = Lane::Part::kLanes;

  THERMOLEARN_INLINE static Lane load(const Real* address) {
    return Lane::made_by([=](int i) THERMOLEARN_BODY { return OfPart::load(address + i * kApart); });
  }
  THERMOLEARN_INLINE static Lane load_total(const double* address) {
    return Lane::made_by([=](int i) THERMOLEARN_BODY { return OfPart::load_total(address + i * kApart); });
  }
  THERMOLEARN_INLINE static void store(Real* address, const Lane& value) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Parts; ++i) OfPart::store(address + i * kApart, value.parts[i]);
  }
  THERMOLEARN_INLINE static void clear_total(double* address) {
    __builtin_memset(address, 0, Lane::kLanes * sizeof(double));
  }
  THERMOLEARN_INLINE static void add_to_total(double* address, const Lane& value) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Parts; ++i) OfPart::add_to_total(address + i * kApart, value.parts[i]);
  }
};

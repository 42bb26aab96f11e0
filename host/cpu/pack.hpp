// The CPU's lane type: one SIMD register, with the vocabulary of physics/portable.hpp.
//
// Files that include this are compiled once per instruction set, with THERMOLEARN_SIMD naming it. Their code
// lives in that namespace and instantiates no standard template, so the linker cannot mix the copies.
#pragma once

#include <sleef.h>

#include <utility>

#include "cpu/sine.hpp"
#include "thermolearn/physics/trajectory.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

// Names the intrinsic or SLEEF function for this register width.
#if defined(__AVX512F__)
#define THERMOLEARN_REGISTER_BYTES 64
#define THERMOLEARN_X86(name) _mm512_##name
#define THERMOLEARN_SLEEF_FLOAT(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define THERMOLEARN_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#elif defined(__AVX2__)
#define THERMOLEARN_REGISTER_BYTES 32
#define THERMOLEARN_X86(name) _mm256_##name
#define THERMOLEARN_SLEEF_FLOAT(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define THERMOLEARN_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
#define THERMOLEARN_REGISTER_BYTES 16
#define THERMOLEARN_X86(name) _mm_##name
#define THERMOLEARN_SLEEF_FLOAT(name, accuracy) Sleef_##name##f4_##accuracy
#define THERMOLEARN_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d2_##accuracy
#endif

namespace thermolearn::cpu::THERMOLEARN_SIMD {

inline constexpr int kRegisterBytes = THERMOLEARN_REGISTER_BYTES;

template <class T, int Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

template <class T, int Lanes = kRegisterBytes / sizeof(T)>
using Vector = typename VectorOf<T, Lanes>::Type;

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Words = Vector<std::uint32_t>;
using SignedWords = Vector<std::int32_t>;
using WideWords = Vector<std::uint64_t>;

template <class To, class From>
THERMOLEARN_INLINE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class V>
THERMOLEARN_INLINE V load_vector(const void* address) {
  V value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class V>
THERMOLEARN_INLINE void store_vector(void* address, V value) {
  __builtin_memcpy(address, &value, sizeof value);
}

// What the compiler's vector extensions lack or compile poorly.
namespace native {

#if defined(__x86_64__)
THERMOLEARN_INLINE Floats sqrt(Floats x) { return THERMOLEARN_X86(sqrt_ps)(x); }
THERMOLEARN_INLINE Doubles sqrt(Doubles x) { return THERMOLEARN_X86(sqrt_pd)(x); }
THERMOLEARN_INLINE Floats at_least(Floats x, Floats limit) { return THERMOLEARN_X86(max_ps)(x, limit); }
THERMOLEARN_INLINE Doubles at_least(Doubles x, Doubles limit) { return THERMOLEARN_X86(max_pd)(x, limit); }
THERMOLEARN_INLINE Floats at_most(Floats x, Floats limit) { return THERMOLEARN_X86(min_ps)(x, limit); }
THERMOLEARN_INLINE Doubles at_most(Doubles x, Doubles limit) { return THERMOLEARN_X86(min_pd)(x, limit); }

/// The 64-bit products of the low halves.
THERMOLEARN_INLINE WideWords multiply_low(WideWords a, WideWords b) {
  using Integers = Vector<long long>;
  return bits_as<WideWords>(THERMOLEARN_X86(mul_epu32)(bits_as<Integers>(a), bits_as<Integers>(b)));
}
#else
THERMOLEARN_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
THERMOLEARN_INLINE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
THERMOLEARN_INLINE Floats at_least(Floats x, Floats limit) { return vmaxnmq_f32(x, limit); }
THERMOLEARN_INLINE Doubles at_least(Doubles x, Doubles limit) { return vmaxnmq_f64(x, limit); }
THERMOLEARN_INLINE Floats at_most(Floats x, Floats limit) { return vminnmq_f32(x, limit); }
THERMOLEARN_INLINE Doubles at_most(Doubles x, Doubles limit) { return vminnmq_f64(x, limit); }
THERMOLEARN_INLINE WideWords multiply_low(WideWords a, WideWords b) {
  return vmull_u32(vmovn_u64(a), vmovn_u64(b));
}
#endif

#if defined(__AVX512F__)
THERMOLEARN_INLINE bool any_below(Floats a, Floats b) { return _mm512_cmplt_ps_mask(a, b) != 0; }
THERMOLEARN_INLINE bool any_below(Doubles a, Doubles b) { return _mm512_cmplt_pd_mask(a, b) != 0; }
#else
template <class V>
THERMOLEARN_INLINE bool any_below(V a, V b) {
#if defined(__x86_64__)
  return THERMOLEARN_X86(movemask_ps)(bits_as<Floats>(a < b)) != 0;
#else
  return vmaxvq_u32(bits_as<Words>(a < b)) != 0;
#endif
}
#endif

#if defined(__FMA__)
THERMOLEARN_INLINE Floats fma(Floats a, Floats b, Floats c) { return THERMOLEARN_X86(fmadd_ps)(a, b, c); }
THERMOLEARN_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return THERMOLEARN_X86(fmadd_pd)(a, b, c); }
#elif defined(__aarch64__)
THERMOLEARN_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
THERMOLEARN_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#else
template <class V>
THERMOLEARN_INLINE V fma(V a, V b, V c) {
  return a * b + c;
}
#endif

#if defined(__AVX512F__)
THERMOLEARN_INLINE Floats floor(Floats x) { return _mm512_floor_ps(x); }
THERMOLEARN_INLINE Doubles floor(Doubles x) { return _mm512_floor_pd(x); }
#elif defined(__AVX2__)
THERMOLEARN_INLINE Floats floor(Floats x) { return _mm256_floor_ps(x); }
THERMOLEARN_INLINE Doubles floor(Doubles x) { return _mm256_floor_pd(x); }
#else
THERMOLEARN_INLINE Floats floor(Floats x) { return Sleef_floorf4(x); }
THERMOLEARN_INLINE Doubles floor(Doubles x) { return Sleef_floord2(x); }
#endif

}  // namespace native

template <class Real>
struct Pack {
  static constexpr int kLanes = kRegisterBytes / sizeof(Real);
  using Indices = Vector<std::int32_t, kLanes>;
  using Mask = decltype(Vector<Real>{} < Vector<Real>{});

  Vector<Real> lanes;

  Pack() = default;
  THERMOLEARN_INLINE Pack(Vector<Real> vector) : lanes(vector) {}
  template <class Number>
  requires std::is_arithmetic_v<Number> THERMOLEARN_INLINE Pack(Number value)
      : lanes(static_cast<Real>(value) - Vector<Real>{}) {}

  THERMOLEARN_INLINE static Pack load(const Real* address) { return load_vector<Vector<Real>>(address); }
  THERMOLEARN_INLINE void store(Real* address) const { store_vector(address, lanes); }

  template <class Stored>
  THERMOLEARN_INLINE static Pack load_converted(const Stored* address) {
    Vector<Stored, kLanes> stored;
    __builtin_memcpy(&stored, address, sizeof stored);
#if defined(__AVX2__)  // GCC 12 would widen in halves
    if constexpr (sizeof(Stored) < sizeof(Real)) return THERMOLEARN_X86(cvtps_pd)(stored);
#endif
    return __builtin_convertvector(stored, Vector<Real>);
  }

  THERMOLEARN_INLINE friend Pack operator+(Pack a, Pack b) { return a.lanes + b.lanes; }
  THERMOLEARN_INLINE friend Pack operator-(Pack a, Pack b) { return a.lanes - b.lanes; }
  THERMOLEARN_INLINE friend Pack operator*(Pack a, Pack b) { return a.lanes * b.lanes; }
  THERMOLEARN_INLINE friend Pack operator/(Pack a, Pack b) { return a.lanes / b.lanes; }
  THERMOLEARN_INLINE friend Pack operator-(Pack a) { return -a.lanes; }
  THERMOLEARN_INLINE friend Mask operator<(Pack a, Pack b) { return a.lanes < b.lanes; }
  THERMOLEARN_INLINE friend Mask operator>(Pack a, Pack b) { return a.lanes > b.lanes; }

  THERMOLEARN_INLINE friend bool any_below(Pack a, Pack b) { return native::any_below(a.lanes, b.lanes); }
  THERMOLEARN_INLINE friend Pack select(Mask mask, Pack a, Pack b) { return mask ? a.lanes : b.lanes; }
  THERMOLEARN_INLINE friend Pack at_least(Pack x, Pack low) { return native::at_least(x.lanes, low.lanes); }
  THERMOLEARN_INLINE friend Pack at_most(Pack x, Pack high) { return native::at_most(x.lanes, high.lanes); }
  THERMOLEARN_INLINE friend Pack abs(Pack x) { return at_least(x, -x); }
  THERMOLEARN_INLINE friend Pack sqrt(Pack x) { return native::sqrt(x.lanes); }
  THERMOLEARN_INLINE friend Pack floor(Pack x) { return native::floor(x.lanes); }
  THERMOLEARN_INLINE friend Pack fma(Pack a, Pack b, Pack c) {
    return native::fma(a.lanes, b.lanes, c.lanes);
  }

  THERMOLEARN_INLINE friend Indices to_index(Pack x) { return __builtin_convertvector(x.lanes, Indices); }
  THERMOLEARN_INLINE friend Pack whole_part(Pack x) {
    return __builtin_convertvector(to_index(x), Vector<Real>);
  }

  THERMOLEARN_INLINE friend Pack gather(const double* table, Pack index) {
    const Indices indices = to_index(index);
    double entries[kLanes];
    THERMOLEARN_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) entries[lane] = table[indices[lane]];
    return load_converted(entries);
  }
};

template <int Distance, class Real, int... Lanes>
THERMOLEARN_INLINE Pack<Real> butterfly(Pack<Real> value, std::integer_sequence<int, Lanes...> lanes) {
  value = value + Pack<Real>(__builtin_shufflevector(value.lanes, value.lanes, (Lanes ^ Distance)...));
  if constexpr (Distance > 1) return butterfly<Distance / 2>(value, lanes);
  return value;
}

/// Leaves the same sum in every lane.
template <class Real>
THERMOLEARN_INLINE Pack<Real> across_lanes(Pack<Real> value) {
  return butterfly<Pack<Real>::kLanes / 2>(value, std::make_integer_sequence<int, Pack<Real>::kLanes>());
}

// A function of the vocabulary, and SLEEF's name and accuracy for it in single and in double precision.
#define THERMOLEARN_FROM_SLEEF(name, single, single_accuracy, wide, wide_accuracy) \
  THERMOLEARN_INLINE Pack<float> name(Pack<float> x) {                             \
    return THERMOLEARN_SLEEF_FLOAT(single, single_accuracy)(x.lanes);              \
  }                                                                                \
  THERMOLEARN_INLINE Pack<double> name(Pack<double> x) {                           \
    return THERMOLEARN_SLEEF_DOUBLE(wide, wide_accuracy)(x.lanes);                 \
  }

THERMOLEARN_FROM_SLEEF(acos, acos, u35, acos, u35)
THERMOLEARN_FROM_SLEEF(asin, asin, u35, asin, u35)
THERMOLEARN_FROM_SLEEF(atan, atan, u35, atan, u35)
THERMOLEARN_FROM_SLEEF(cosh, cosh, u10, cosh, u10)
THERMOLEARN_FROM_SLEEF(erf, erf, u10, erf, u10)
THERMOLEARN_FROM_SLEEF(erfc, erfc, u15, erfc, u15)
THERMOLEARN_FROM_SLEEF(exp, exp, u10, exp, u10)
THERMOLEARN_FROM_SLEEF(expm1, expm1, u10, expm1, u10)
THERMOLEARN_FROM_SLEEF(log, log, u35, log, u35)
THERMOLEARN_FROM_SLEEF(log1p, log1p, u10, log1p, u10)
THERMOLEARN_FROM_SLEEF(sinh, sinh, u10, sinh, u10)
THERMOLEARN_FROM_SLEEF(tanh, tanh, u35, tanh, u35)

THERMOLEARN_INLINE Pack<double> quick_cos(Pack<double> x) {
  return THERMOLEARN_SLEEF_DOUBLE(cos, u35)(x.lanes);
}
THERMOLEARN_INLINE Pack<double> quick_sin(Pack<double> x) {
  return THERMOLEARN_SLEEF_DOUBLE(sin, u35)(x.lanes);
}

THERMOLEARN_INLINE Pack<float> negated_if_odd(Pack<float> x, Pack<float> y) {
  return bits_as<Floats>(bits_as<Words>(x.lanes) ^ (bits_as<Words>(y.lanes) << 31));
}

THERMOLEARN_INLINE Pack<float> quick_cos(Pack<float> x) { return sine_or_cosine<true>(x); }
THERMOLEARN_INLINE Pack<float> quick_sin(Pack<float> x) { return sine_or_cosine<false>(x); }

using thermolearn::quick_exp;
using thermolearn::quick_log;

// To 2e-7. A library call spills every register, which costs more than either of these.
THERMOLEARN_INLINE Pack<float> quick_exp(Pack<float> x) {
  using Lane = Pack<float>;
  const Lane rounder(0x1.8p23);
  const Lane rounded = fma(x, Lane(1.442695040888963), rounder);
  const Lane doublings = rounded - rounder;
  const Lane rest = fma(doublings, Lane(-1.428606820309417e-6), fma(doublings, Lane(-0.693145751953125), x));
  const Lane square = rest * rest;
  const Lane high = fma(square, Lane(0.00137513883), fma(rest, Lane(0.00836892174), Lane(0.041669534)));
  const Lane series =
      fma(square, fma(square, high, fma(rest, Lane(0.166665184), Lane(0.499999886))), rest) + Lane(1);
  return bits_as<Floats>(bits_as<Words>(series.lanes) + (bits_as<Words>(rounded.lanes) << 23));
}

THERMOLEARN_INLINE Pack<float> quick_log(Pack<float> x) {
  using Lane = Pack<float>;
  constexpr std::int32_t kRootOfHalf = 0x3F3504F3;
  const SignedWords doublings = (bits_as<SignedWords>(x.lanes) - kRootOfHalf) >> 23;
  const Lane mantissa = bits_as<Floats>(bits_as<Words>(x.lanes) - (bits_as<Words>(doublings) << 23));
  const Lane ratio = (mantissa - Lane(1)) / (mantissa + Lane(1));
  const Lane square = ratio * ratio;
  const Lane series =
      fma(square, fma(square, fma(square, Lane(0.298762069), Lane(0.399773425)), Lane(0.666667785)), Lane(2));
  return fma(Lane(__builtin_convertvector(doublings, Floats)), Lane(0.6931471805599453), ratio * series);
}

THERMOLEARN_INLINE Pack<float> pow(Pack<float> x, Pack<float> y) {
  return THERMOLEARN_SLEEF_FLOAT(pow, u10)(x.lanes, y.lanes);
}
THERMOLEARN_INLINE Pack<double> pow(Pack<double> x, Pack<double> y) {
  return THERMOLEARN_SLEEF_DOUBLE(pow, u10)(x.lanes, y.lanes);
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

template <class Scalar>
struct thermolearn::LaneAccess<thermolearn::cpu::THERMOLEARN_SIMD::Pack<Scalar>> {
  using Real = Scalar;
  using Lane = cpu::THERMOLEARN_SIMD::Pack<Real>;
  using Wide = cpu::THERMOLEARN_SIMD::Pack<double>;

  THERMOLEARN_INLINE static Lane load(const Real* address) { return Lane::load(address); }
  THERMOLEARN_INLINE static void store(Real* address, Lane value) { value.store(address); }
  THERMOLEARN_INLINE static Lane load_total(const double* address) { return Lane::load_converted(address); }
  THERMOLEARN_INLINE static void clear_total(double* address) {
    __builtin_memset(address, 0, Lane::kLanes * sizeof(double));
  }
  THERMOLEARN_INLINE static void add_to_total(double* address, Lane value) {
    Real lanes[Lane::kLanes];
    value.store(lanes);
    THERMOLEARN_UNROLL
    for (int first = 0; first < Lane::kLanes; first += Wide::kLanes) {
      (Wide::load(address + first) + Wide::load_converted(lanes + first)).store(address + first);
    }
  }
};

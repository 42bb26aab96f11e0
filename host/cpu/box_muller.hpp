// Philox words to normal and uniform numbers, in SIMD. The single-precision transform is half of a run's
// time, so it has its own minimax polynomials; each is good to 6e-7.
#pragma once

#include "cpu/pack.hpp"
#include "thermolearn/physics/random.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

template <class Real>
struct NormalPair {
  Pack<Real> first;
  Pack<Real> second;
};

inline constexpr double kLn2 = 0.6931471805599453;

/// (word + 1/2) / 2^32, rounded: never 0, and finely spaced near it.
THERMOLEARN_INLINE Pack<float> uniform(Words words) {
#if defined(__x86_64__) && !defined(__AVX512F__)  // these convert only signed integers
  const auto as_signed = bits_as<SignedWords>(words);
  const Pack<float> value = __builtin_convertvector(as_signed, Floats);
  return fma(value, 0x1p-32F, select(as_signed < 0, Pack<float>(1), 0x1p-33F));
#else
  return fma(Pack<float>(__builtin_convertvector(words, Floats)), 0x1p-32F, 0x1p-33F);
#endif
}

/// (the top 52 bits of high:low + 1/2) / 2^52, exactly.
THERMOLEARN_INLINE Pack<double> uniform(WideWords high, WideWords low) {
  const WideWords mantissa = (high << 32 | (low & 0xFFFFFFFF)) >> 12;
  return bits_as<Doubles>(mantissa | bits_as<std::uint64_t>(1.0)) - (1 - 0x1p-53);
}

THERMOLEARN_INLINE NormalPair<double> box_muller(Pack<double> for_radius, Pack<double> turns) {
  const Pack<double> radius = sqrt(-2 * log(for_radius));
  const auto sine_cosine = THERMOLEARN_SLEEF_DOUBLE(sincospi, u35)(2 * turns.lanes);
  return {radius * Pack<double>(sine_cosine.y), radius * Pack<double>(sine_cosine.x)};
}

#if defined(__AVX512F__)

/// 32 coefficients in two registers, picked by one permute.
struct alignas(kRegisterBytes) Table {
  static constexpr int kSize = 32;
  float entries[kSize];

  template <class Function>
  consteval explicit Table(Function entry) : entries() {
    for (int index = 0; index < kSize; ++index) entries[index] = static_cast<float>(entry(index));
  }

  /// Only the low five bits of an index count.
  THERMOLEARN_INLINE Pack<float> operator[](Words index) const {
    return _mm512_permutex2var_ps(_mm512_load_ps(entries), bits_as<__m512i>(index), _mm512_load_ps(entries + 16));
  }
};

/// The coefficient of m^power in the parabola that meets -2 ln m at the Chebyshev nodes of a segment of [1, 2).
consteval double log_coefficient(int segment, int power) {
  const double middle = 1 + (segment + 0.5) / Table::kSize;
  const double reach = 0.8660254037844386 / (2 * Table::kSize);
  const auto rise = [middle](double offset) {  // -2 ln(1 + offset / middle), by its series
    double sum = 0;
    for (int k = 60; k > 0; --k) sum = (sum + 2.0 / k) * -offset / middle;
    return sum;
  };
  const double at_middle = -rise(1 - middle);
  const double slope = (rise(reach) - rise(-reach)) / (2 * reach);
  const double bend = (rise(reach) + rise(-reach)) / (2 * reach * reach);
  // These two segments touch u = 1, where no error may make the result negative.
  const double margin = segment == 0 ? 7e-7 : segment == Table::kSize - 1 ? 2e-7 : 0;
  const double coefficients[] = {margin + at_middle - middle * (slope - middle * bend), slope - 2 * middle * bend, bend};
  return coefficients[power];
}

/// The cosine at the middle of one of 32 sectors, by its series.
consteval double sector_cosine(int sector) {
  const double angle = 6.283185307179586 * (sector + 0.5) / Table::kSize;
  double sum = 1;
  for (int k = 60; k > 0; k -= 2) sum = 1 - sum * angle * angle / (k * (k - 1));
  return sum;
}

THERMOLEARN_INLINE Pack<float> minus_two_log(Pack<float> u) {
  static constexpr Table kConstant([](int segment) consteval { return log_coefficient(segment, 0); });
  static constexpr Table kLinear([](int segment) consteval { return log_coefficient(segment, 1); });
  static constexpr Table kSquare([](int segment) consteval { return log_coefficient(segment, 2); });
  const Words segment = bits_as<Words>(u.lanes) >> 18;
  const Pack<float> mantissa = bits_as<Floats>((bits_as<Words>(u.lanes) & 0x007FFFFF) | 0x3F800000);
  const Pack<float> of_mantissa = fma(fma(kSquare[segment], mantissa, kLinear[segment]), mantissa, kConstant[segment]);
  return fma(Pack<float>(_mm512_getexp_ps(u.lanes)), -2 * kLn2, of_mantissa);
}

/// Turns the middle of the angle's sector by the small remainder.
THERMOLEARN_INLINE NormalPair<float> from_polar(Pack<float> radius, Words angle) {
  static constexpr Table kCosine([](int sector) consteval { return sector_cosine(sector); });
  static constexpr Table kSine([](int sector) consteval { return sector_cosine(sector - 8); });
  const Words sector = angle << 5 | angle >> 27;  // the remainder is now in the high bits
  const Pack<float> offset = __builtin_convertvector(sector, Floats) - 0x1p31F;
  const Pack<float> square = offset * offset;
  const Pack<float> tangent = offset * fma(square, 0.000316938723 * 0x1p-93, 0.0981743881 * 0x1p-31);
  const Pack<float> adjacent = radius * fma(square, -0.00481527333 * 0x1p-62, 0.999999516);
  const Pack<float> cosine = kCosine[sector];
  const Pack<float> sine = kSine[sector];
  return {adjacent * fma(-sine, tangent, cosine), adjacent * fma(cosine, tangent, sine)};
}

#else

THERMOLEARN_INLINE Pack<float> polynomial(Pack<float> /*x*/, double last) { return last; }

template <class... Higher>
THERMOLEARN_INLINE Pack<float> polynomial(Pack<float> x, double lowest, Higher... higher) {
  return fma(polynomial(x, higher...), x, lowest);
}

THERMOLEARN_INLINE Pack<float> minus_two_log(Pack<float> u) {
  constexpr std::int32_t kRootHalf = 0x3F3504F3;  // puts the mantissa in [0.71, 1.41)
  const SignedWords shifted = bits_as<SignedWords>(u.lanes) - kRootHalf;
  const Pack<float> exponent = __builtin_convertvector(shifted >> 23, Floats);
  const Pack<float> x = bits_as<Floats>((shifted & 0x007FFFFF) + kRootHalf) - 1;
  return fma(x, polynomial(x, -2.0000065, 1.0000393, -0.666065966, 0.497626821, -0.412093502, 0.378039354, -0.236549141),
             exponent * (-2 * kLn2));
}

/// Folds the angle into [-pi/2, pi/2) by half turns, each of which flips both signs.
THERMOLEARN_INLINE NormalPair<float> from_polar(Pack<float> radius, Words angle) {
  const Words doubled = angle + angle;
  const Pack<float> signed_radius = bits_as<Floats>(bits_as<Words>(radius.lanes) ^ ((angle ^ doubled) & 0x80000000));
  const Pack<float> x = __builtin_convertvector(bits_as<SignedWords>(doubled), Floats) * 0x1p-31F;
  const Pack<float> square = x * x;
  return {signed_radius * polynomial(square, 0.999999953, -1.23369821, 0.253650745, -0.0208106275, 0.000858190633),
          signed_radius * x * polynomial(square, 1.57079101, -0.64589285, 0.0794343447, -0.00433309531)};
}

#endif

/// The logarithms above never have the wrong sign, even next to u = 1: a test tries every word.
THERMOLEARN_INLINE Pack<float> box_muller_radius(Words words) { return sqrt(minus_two_log(uniform(words))); }

THERMOLEARN_INLINE NormalPair<float> box_muller(Words words) {
  return from_polar(box_muller_radius(words), words * kGoldenRatio);
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

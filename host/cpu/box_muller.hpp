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
  constexpr explicit Table(Function entry) : entries() {
    for (int index = 0; index < kSize; ++index) entries[index] = static_cast<float>(entry(index));
  }

  /// Only the low five bits of an index count.
  THERMOLEARN_INLINE Pack<float> operator[](Words index) const {
    return _mm512_permutex2var_ps(_mm512_load_ps(entries), bits_as<__m512i>(index),
                                  _mm512_load_ps(entries + 16));
  }
};

// Every constant factor below is moved into a table, because each instruction here is 2% of a run.
inline constexpr double kRadiusUnit = 1.1774100225154747;  // sqrt(2 ln 2)

// For m within 1/64 of m0, -2 ln m = (m / m0 - 2.000061)^2 + a constant.
inline constexpr float kRootShift = 2.000061 / kRadiusUnit;

// For an angle within pi/32 of 0, measured as d in [-kHalfSector, kHalfSector],
// tan = d (d^2 + kTangent) and cos = kCosineUnit (d^2 + kTangent + kToCosine).
inline constexpr double kHalfSector = 0.0681802257;
inline constexpr float kTangent = 0.0981743881 / kHalfSector;
inline constexpr float kToCosine = 0.999999516 * kHalfSector * kHalfSector / -0.00481527333 - kTangent;

// These follow from the floats above as rounded, or the rounding would bias the variance.
inline constexpr double kCosineUnit = 0.999999516 / (double{kTangent} + kToCosine);

constexpr double segment_middle(int segment) { return 1 + (segment + 0.5) / Table::kSize; }
constexpr float segment_scale(int segment) {
  return static_cast<float>(1 / (segment_middle(segment) * kRadiusUnit));
}

constexpr double segment_offset(int segment) {
  const double fraction = 1 - 1 / segment_middle(segment);
  double log_of_middle = 0;
  for (int k = 60; k > 0; --k) log_of_middle = (log_of_middle + 1.0 / k) * fraction;
  // These two segments touch u = 1, where no error may make the result negative.
  const double margin = segment == 0 || segment == Table::kSize - 1 ? 8e-7 : 0;
  const double root = segment_middle(segment) * segment_scale(segment) - kRootShift;
  return (margin - 2 * log_of_middle) / (2 * kLn2) - root * root;
}

constexpr double sector_cosine(int sector) {
  const double middle = 6.283185307179586 * (sector + 0.5) / Table::kSize;
  double series = 1;
  for (int k = 60; k > 0; k -= 2) series = 1 - series * middle * middle / (k * (k - 1));
  return series * kCosineUnit * kRadiusUnit;
}

/// -log2 u: the squared radius in units of kRadiusUnit.
THERMOLEARN_INLINE Pack<float> squared_radius(Pack<float> u) {
  static constexpr Table kScale([](int segment) { return segment_scale(segment); });
  static constexpr Table kOffset([](int segment) { return segment_offset(segment); });
  const Words segment = bits_as<Words>(u.lanes) >> 18;
  const Pack<float> mantissa = _mm512_getmant_ps(u.lanes, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero);
  const Pack<float> root = fma(mantissa, kScale[segment], -kRootShift);
  return fma(root, root, kOffset[segment] - Pack<float>(_mm512_getexp_ps(u.lanes)));
}

/// Turns the middle of the angle's sector by the small remainder.
THERMOLEARN_INLINE NormalPair<float> from_polar(Pack<float> radius, Words angle) {
  static constexpr Table kCosines([](int sector) { return sector_cosine(sector); });
  static constexpr Table kSines([](int sector) { return sector_cosine(sector - 8); });
  const Words sector = angle << 5 | angle >> 27;  // the remainder is now in the high bits
  const Pack<float> d =
      fma(Pack<float>(__builtin_convertvector(sector, Floats)), kHalfSector * 0x1p-31, -kHalfSector);
  const Pack<float> tangent_over_d = fma(d, d, kTangent);
  const Pack<float> tangent = d * tangent_over_d;
  const Pack<float> adjacent = radius * (tangent_over_d + kToCosine);
  const Pack<float> cosine = kCosines[sector];
  const Pack<float> sine = kSines[sector];
  return {adjacent * fma(-sine, tangent, cosine), adjacent * fma(cosine, tangent, sine)};
}

#else

THERMOLEARN_INLINE Pack<float> polynomial(Pack<float> /*x*/, double last) { return last; }

template <class... Higher>
THERMOLEARN_INLINE Pack<float> polynomial(Pack<float> x, double lowest, Higher... higher) {
  return fma(polynomial(x, higher...), x, lowest);
}

/// -2 ln u.
THERMOLEARN_INLINE Pack<float> squared_radius(Pack<float> u) {
  constexpr std::int32_t kRootHalf = 0x3F3504F3;  // puts the mantissa in [0.71, 1.41)
  const SignedWords shifted = bits_as<SignedWords>(u.lanes) - kRootHalf;
  const Pack<float> exponent = __builtin_convertvector(shifted >> 23, Floats);
  const Pack<float> x = bits_as<Floats>((shifted & 0x007FFFFF) + kRootHalf) - 1;
  return fma(x,
             polynomial(x, -2.0000065, 1.0000393, -0.666065966, 0.497626821, -0.412093502, 0.378039354,
                        -0.236549141),
             exponent * (-2 * kLn2));
}

/// Folds the angle into [-pi/2, pi/2) by half turns, each of which flips both signs.
THERMOLEARN_INLINE NormalPair<float> from_polar(Pack<float> radius, Words angle) {
  const Words doubled = angle + angle;
  const Pack<float> signed_radius =
      bits_as<Floats>(bits_as<Words>(radius.lanes) ^ ((angle ^ doubled) & 0x80000000));
  const Pack<float> x = __builtin_convertvector(bits_as<SignedWords>(doubled), Floats) * 0x1p-31F;
  const Pack<float> square = x * x;
  return {signed_radius *
              polynomial(square, 0.999999953, -1.23369821, 0.253650745, -0.0208106275, 0.000858190633),
          signed_radius * x * polynomial(square, 1.57079101, -0.64589285, 0.0794343447, -0.00433309531)};
}

#endif

/// The logarithms above never have the wrong sign, even next to u = 1: a test tries every word.
THERMOLEARN_INLINE NormalPair<float> box_muller(Words words) {
  return from_polar(sqrt(squared_radius(uniform(words))), words * kGoldenRatio);
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

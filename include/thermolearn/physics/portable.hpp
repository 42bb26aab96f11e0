// The vocabulary of code that is written once for the CPU and the GPU.
//
// Physics is a template over a lane type: float or double on the GPU, a SIMD register on the CPU. It may use
// arithmetic, comparisons and the functions below, and branches only on values that all lanes share.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

// Always inlined: an out-of-line copy built for AVX-512 could be linked into code that runs without it.
#ifdef __CUDACC__
#define THERMOLEARN_INLINE __host__ __device__ __forceinline__
#define THERMOLEARN_DEVICE __device__ __forceinline__
#define THERMOLEARN_BODY
#define THERMOLEARN_UNROLL _Pragma("unroll")
#define THERMOLEARN_ROLLED _Pragma("unroll 1")
#define THERMOLEARN_PRAGMA(text) _Pragma(#text)
#define THERMOLEARN_UNROLL_BY(count) THERMOLEARN_PRAGMA(unroll count)
#elif defined(THERMOLEARN_EMULATED)  // where unrolled and inlined kernels would take minutes to compile
#define THERMOLEARN_INLINE inline
#define THERMOLEARN_DEVICE inline
#define THERMOLEARN_BODY
#define THERMOLEARN_UNROLL
#define THERMOLEARN_UNROLL_BY(count)
#define THERMOLEARN_ROLLED
#else
#define THERMOLEARN_ROLLED
#define THERMOLEARN_INLINE __attribute__((always_inline)) inline
#define THERMOLEARN_DEVICE THERMOLEARN_INLINE            // for code that calls into a back end
#define THERMOLEARN_BODY __attribute__((always_inline))  // for lambdas
#define THERMOLEARN_UNROLL _Pragma("GCC unroll 16")
#define THERMOLEARN_UNROLL_BY(count) THERMOLEARN_UNROLL  // the count is the GPU's
#endif

namespace thermolearn {

/// A fixed array that device code can use. It may be empty.
template <class T, int Size>
struct Array {
  T items[Size == 0 ? 1 : Size];  // NOLINT(bugprone-branch-clone): the branches agree when Size is 1

  THERMOLEARN_INLINE constexpr T& operator[](int index) { return items[index]; }
  THERMOLEARN_INLINE constexpr const T& operator[](int index) const { return items[index]; }
};

using std::abs;
using std::acos;
using std::asin;
using std::atan;
using std::cosh;
using std::erf;
using std::erfc;
using std::exp;
using std::expm1;
using std::floor;
using std::fma;
using std::log;
using std::log1p;
using std::pow;
using std::sinh;
using std::sqrt;
using std::tanh;

/// In single precision these are right to 2e-6, as the noise is.
template <std::floating_point T>
THERMOLEARN_INLINE T quick_sin(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == sizeof(float)) return __sinf(x);
#endif
  return std::sin(x);
}

template <std::floating_point T>
THERMOLEARN_INLINE T quick_cos(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == sizeof(float)) return __cosf(x);
#endif
  return std::cos(x);
}

/// These two may skip the special cases: the first takes at most 80 in size, and the second positive normal
/// numbers.
template <class Lane>
THERMOLEARN_INLINE Lane quick_exp(Lane x) {
  return exp(x);
}

template <class Lane>
THERMOLEARN_INLINE Lane quick_log(Lane x) {
  return log(x);
}

template <std::floating_point T>
THERMOLEARN_INLINE T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

/// Whether a < b in any lane, to skip work that would change nothing.
template <std::floating_point T>
THERMOLEARN_INLINE bool any_below(T a, T b) {
  return a < b;
}

/// Gives `limit` when `value` is NaN, so that a clamped value is always a safe index.
template <std::floating_point T>
THERMOLEARN_INLINE T at_least(T value, T limit) {
  return value > limit ? value : limit;
}

template <std::floating_point T>
THERMOLEARN_INLINE T at_most(T value, T limit) {
  return value < limit ? value : limit;
}

/// The whole part of a value in [0, 2^31).
template <std::floating_point T>
THERMOLEARN_INLINE T whole_part(T value) {
  return static_cast<T>(static_cast<int>(value));
}

template <std::floating_point T>
THERMOLEARN_INLINE T gather(const double* table, T index) {
  return static_cast<T>(table[static_cast<int>(index)]);
}

template <class Lane>
THERMOLEARN_INLINE Lane clamp(Lane value, Lane low, Lane high) {
  return at_most(at_least(value, low), high);
}

/// Exponents are clamped to this, so that a single-precision term and its square stay finite.
inline constexpr double kLargestExponent = 40;

template <class Lane>
THERMOLEARN_INLINE Lane bounded_exp(Lane x) {
  return quick_exp(clamp(x, Lane(-kLargestExponent), Lane(kLargestExponent)));
}

/// ln(e^a + e^b) without overflow.
template <class Lane>
THERMOLEARN_INLINE Lane log_add_exp(Lane a, Lane b) {
  return at_least(a, b) + quick_log(Lane(1) + quick_exp(at_least(-abs(a - b), Lane(-40))));
}

}  // namespace thermolearn

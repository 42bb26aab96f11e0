// Random numbers on the device: cuRAND's Philox, used without any stored state.
#pragma once

#include <vector_types.h>
// After vector_types.h, which it needs and does not include.
#include <curand_philox4x32_x.h>

#include "thermolearn/physics/random.hpp"

namespace thermolearn::gpu {

#ifdef __CUDACC__  // the tests' emulator supplies its own
// One special-function instruction each. The library's versions add handling of subnormals, which cannot
// occur.
__device__ __forceinline__ float approximate_log2(float x) {
  float result;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ __forceinline__ float approximate_sqrt(float x) {
  float result;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ __forceinline__ void approximate_sincos(float angle, float* sine, float* cosine) {
  __sincosf(angle, sine, cosine);
}
#endif

__device__ __forceinline__ Array<std::uint32_t, 4> draw_words(const Stream& stream, std::uint64_t trajectory,
                                                              std::uint64_t draw) {
  const auto counter = philox_counter(stream, trajectory, draw);
  const uint2 key{static_cast<std::uint32_t>(stream.source.key),
                  static_cast<std::uint32_t>(stream.source.key >> 32)};
  const uint4 words = curand_Philox4x32_10(uint4{counter[0], counter[1], counter[2], counter[3]}, key);
  return {{words.x, words.y, words.z, words.w}};
}

__device__ __forceinline__ float uniform(std::uint32_t word) {
  return fma(static_cast<float>(word), 0x1p-32F, 0x1p-33F);
}

__device__ __forceinline__ double uniform(std::uint32_t high, std::uint32_t low) {
  return fma(static_cast<double>((std::uint64_t{high} << 32 | low) >> 12), 0x1p-52, 0x1p-53);
}

__device__ __forceinline__ void box_muller(std::uint32_t word, float* pair) {
  // Next to u = 1 the approximate logarithm may have the wrong sign, hence the absolute value.
  const float radius = approximate_sqrt(abs(approximate_log2(uniform(word))) * 1.3862943611F);
  const auto turns = static_cast<float>(static_cast<std::int32_t>(word * kGoldenRatio));
  float sine = 0;
  float cosine = 0;
  approximate_sincos(turns * (6.2831853072F * 0x1p-32F), &sine, &cosine);
  pair[0] = radius * cosine;
  pair[1] = radius * sine;
}

/// Writes the kUniformsPerDraw numbers of one draw.
template <class Real>
__device__ __forceinline__ void draw_uniforms(const Stream& stream, std::uint64_t trajectory,
                                              std::uint64_t draw, Real* numbers) {
  const auto words = draw_words(stream, trajectory, draw);
  THERMOLEARN_UNROLL
  for (int i = 0; i < kUniformsPerDraw<Real>; ++i) {
    if constexpr (sizeof(Real) == sizeof(float)) {
      numbers[i] = uniform(words[i]);
    } else {
      numbers[i] = uniform(words[2 * i], words[2 * i + 1]);
    }
  }
}

/// Writes the kNormalsPerDraw numbers of one draw.
__device__ __forceinline__ void draw_normals(const Stream& stream, std::uint64_t trajectory,
                                             std::uint64_t draw, float* numbers) {
  const auto words = draw_words(stream, trajectory, draw);
  THERMOLEARN_UNROLL
  for (int i = 0; i < 4; ++i, numbers += 2) box_muller(words[i], numbers);
}

__device__ __forceinline__ void draw_normals(const Stream& stream, std::uint64_t trajectory,
                                             std::uint64_t draw, double* numbers) {
  draw_uniforms(stream, trajectory, draw, numbers);
  const double radius = sqrt(-2 * log(numbers[0]));
  double sine = 0;
  double cosine = 0;
  sincospi(2 * numbers[1], &sine, &cosine);
  numbers[0] = radius * cosine;
  numbers[1] = radius * sine;
}

/// As draw_normals, for NoiseSource::joins_steps. Few runs take it, so it stays out of line.
template <class Real>
__device__ __attribute__((noinline)) Array<Real, kNormalsPerDraw<Real>> draw_joined_normals(
    Stream stream, std::uint64_t trajectory, std::uint64_t draw) {
  constexpr int kCount = kNormalsPerDraw<Real>;
  Real halves[2 * kCount];
  draw_normals(stream, trajectory, 2 * draw, halves);
  draw_normals(stream, trajectory, 2 * draw + 1, halves + kCount);
  Array<Real, kCount> numbers;
  THERMOLEARN_UNROLL
  for (int i = 0; i < kCount; ++i) numbers[i] = joined(halves[2 * i], halves[2 * i + 1]);
  return numbers;
}

/// The first number of a draw, for what is needed too rarely to use the others.
template <class Real>
__device__ __forceinline__ Real one_normal(const Stream& stream, std::uint64_t trajectory,
                                           std::uint64_t draw) {
  Real numbers[kNormalsPerDraw<Real>];
  draw_normals(stream, trajectory, draw, numbers);
  return numbers[0];
}

template <class Real>
__device__ __forceinline__ Real one_uniform(const Stream& stream, std::uint64_t trajectory,
                                            std::uint64_t draw) {
  Real numbers[kUniformsPerDraw<Real>];
  draw_uniforms(stream, trajectory, draw, numbers);
  return numbers[0];
}

}  // namespace thermolearn::gpu

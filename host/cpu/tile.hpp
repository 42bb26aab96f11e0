// A tile is the trajectories that one core steps together, and the noise it draws for them.
#pragma once

#include "cpu/pack.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// Enough independent registers to hide the latency of a step.
inline constexpr int kTileRegisters = 8;

template <class Real>
inline constexpr int kTileLanes = kTileRegisters* Pack<Real>::kLanes;

/// Both fill numbers[draw][number of the draw][kTileLanes]. The draws must not cross a multiple of
/// kNoiseSteps numbers.
template <class Real>
void fill_normals(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                  Real* numbers);
template <class Real>
void fill_uniforms(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                   Real* numbers);

/// As fill_normals, for NoiseSource::joins_steps.
template <class Real>
void fill_joined_normals(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw,
                         int draws, Real* numbers);

/// Steps of noise drawn at once. They fit in the first-level cache.
inline constexpr int kNoiseSteps = 64;

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

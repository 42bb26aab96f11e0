// Where each random number comes from. Philox4x32-10 is a pure function of a key and a counter, so a
// trajectory depends on nothing but the seed and its own index. docs/numerics.md has the full recipe.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// Every consumer of random numbers has its own stream.
enum class Purpose : std::uint32_t {
  start_normal,
  start_uniform,
  step_normal,
  step_uniform,
  start_spare_normal,
  start_spare_uniform,
  step_spare_normal,
  step_spare_uniform,
  first_teacher,
  teacher_drift,
  inputs,
  field_noise,
  label_noise,
  example_choice,
  probe_inputs,
  probe_field_noise,
  probe_label_noise
};

/// The pilot ensemble fixes the step and the histograms' ranges. It shares no numbers with the main one.
enum class Ensemble : std::uint32_t { main, pilot };

struct NoiseSource {
  std::uint64_t key = 0;
  Ensemble ensemble = Ensemble::main;
  /// Each step's normals are those of two steps, joined: the same Brownian path at twice the step size.
  bool joins_steps = false;
};

template <class Lane>
THERMOLEARN_INLINE Lane joined(Lane first, Lane second) {
  return (first + second) * Lane(0.7071067811865476);
}

struct Stream {
  NoiseSource source;
  Purpose purpose;
  std::uint32_t component = 0;  // below 2^24
};

/// Trajectories and draws have 48 bits each in the counter.
inline constexpr std::uint64_t kMaxCounterIndex = std::uint64_t{1} << 48;

/// The two words that change go where Philox's first round does not multiply. Every product of its first
/// three rounds is then the same for all lanes or for all steps.
THERMOLEARN_INLINE Array<std::uint32_t, 4> philox_counter(const Stream& stream, std::uint64_t trajectory,
                                                          std::uint64_t draw) {
  const auto ensemble = static_cast<std::uint32_t>(stream.source.ensemble);
  const auto purpose = static_cast<std::uint32_t>(stream.purpose);
  return {{static_cast<std::uint32_t>(draw >> 32 << 16 | trajectory >> 32),
           static_cast<std::uint32_t>(trajectory), ensemble << 31 | purpose << 24 | stream.component,
           static_cast<std::uint32_t>(draw)}};
}

/// One draw is four words. In single precision a word gives a Box-Muller pair, in double all four do.
template <class Real>
inline constexpr int kNormalsPerDraw = sizeof(Real) == sizeof(float) ? 8 : 2;

template <class Real>
inline constexpr int kUniformsPerDraw = sizeof(Real) == sizeof(float) ? 4 : 2;

/// A word v gives the radius from u = (v + 1/2) / 2^32 and the angle, in 2^-32 turns, from v times this
/// number. The pairs then lie on a golden-ratio lattice, which fills the square as evenly as 2^32 points can.
inline constexpr std::uint32_t kGoldenRatio = 0x9E3779B9;

}  // namespace thermolearn

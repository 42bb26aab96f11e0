// The SIMD noise code, as plain functions that a test can call for each instruction set.
#pragma once

#include "backend/kernel_choice.hpp"

namespace thermolearn::testing {

struct SimdProbe {
  /// Replaces the four words of a counter by Philox's answer.
  void (*philox)(std::uint32_t* words, std::uint64_t key);
  /// The Box-Muller pairs of `count` consecutive words; `count` is a multiple of 16.
  void (*transform)(std::uint32_t first_word, int count, float* first, float* second);
  /// The first normal of a draw, for the first trajectory of a tile plus `lane`.
  double (*normal)(const Stream& stream, std::uint64_t first_trajectory, int lane, std::uint64_t draw,
                   Precision precision);
  /// quick_exp(x), quick_log(y) and activation(x), in single precision.
  void (*quick_functions)(float x, float y, float* results);
};

template <Target Hardware>
SimdProbe simd_probe();

}  // namespace thermolearn::testing

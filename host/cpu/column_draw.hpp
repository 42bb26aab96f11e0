// One draw for a column, for loops in which a call would cost as much again.
#pragma once

#include "cpu/box_muller.hpp"
#include "cpu/column.hpp"
#include "cpu/philox.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

template <class Real>
inline constexpr bool kSingle = sizeof(Real) == sizeof(float);

/// One draw for a column. A register of floats takes two chains, for its even and its odd lanes.
template <class Real, class Draw>
THERMOLEARN_INLINE void philox_column(const Array<std::uint32_t, 4>& counter, std::uint64_t key,
                                      Draw even_draw, Draw odd_draw, Bits<Real>* words) {
  using Start = PhiloxState<std::uint64_t, WideWords, std::uint64_t, Draw>;
  WideWords lanes{};
  THERMOLEARN_UNROLL
  for (int lane = 0; lane < Pack<double>::kLanes; ++lane) lanes[lane] = kSingle<Real> ? 2 * lane : lane;
  lanes += counter[1];
  const auto even = philox(Start{counter[0], lanes, counter[2], even_draw}, key);
  if constexpr (kSingle<Real>) {
    const auto odd = philox(Start{counter[0], lanes + 1, counter[2], odd_draw}, key);
    words[0] = interleave(even.x, odd.x);
    words[1] = interleave(even.y, odd.y);
    words[2] = interleave(even.z, odd.z);
    words[3] = interleave(even.w, odd.w);
  } else {
    words[0] = even.x;
    words[1] = even.y;
    words[2] = even.z;
    words[3] = even.w;
  }
}

template <class Real>
THERMOLEARN_INLINE void draw_words_inline(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw,
                                          Bits<Real> offsets, Bits<Real>* words) {
  const auto counter = philox_counter(stream, first_lane, draw);
  const auto draws = bits_as<WideWords>(offsets + counter[3]);
  philox_column<Real>(counter, stream.source.key, draws, high_half(draws), words);
}

/// One draw in single precision, and two in double. Each lane adds its offset to `index`.
template <class Real>
THERMOLEARN_INLINE Array<Pack<Real>, 4> four_uniforms(const Stream& stream, std::uint64_t first_lane,
                                                      std::uint64_t index, Bits<Real> offsets) {
  Bits<Real> words[8];
  if constexpr (kSingle<Real>) {
    draw_words_inline<Real>(stream, first_lane, index, offsets, words);
    return {{uniform(words[0]), uniform(words[1]), uniform(words[2]), uniform(words[3])}};
  } else {
    draw_words<Real>(stream, first_lane, 2 * index, 2 * offsets, words);
    draw_words<Real>(stream, first_lane, 2 * index + 1, 2 * offsets, words + 4);
    return {{uniform(words[0], words[1]), uniform(words[2], words[3]), uniform(words[4], words[5]),
             uniform(words[6], words[7])}};
  }
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

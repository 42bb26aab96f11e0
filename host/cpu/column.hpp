// Random numbers for one register of lanes: a column. Where a tile's noise takes many lanes through few
// draws, this takes few lanes through many. The numbers are the same.
#pragma once

#include "cpu/pack.hpp"
#include "thermolearn/physics/network.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// A Philox word for each lane, in the low 32 bits.
template <class Real>
using Bits = Vector<std::conditional_t<sizeof(Real) == sizeof(float), std::uint32_t, std::uint64_t>>;

/// fill_column works in groups of this many octets, and never across a multiple of kColumnOctets.
inline constexpr int kOctetGroup = 4;
inline constexpr int kColumnOctets = InputCache::kOctetsAtOnce;

/// Memory that is needed next, to be fetched a little at a time while the numbers are worked out.
struct Upcoming {
  const char* next = nullptr;
  int lines_per_octet = 0;

  THERMOLEARN_INLINE void fetch(int half_octets) {
    for (int line = 0; line < half_octets * lines_per_octet / 2; ++line, next += 64)
      __builtin_prefetch(next, 0, 2);
  }
};

/// Fills numbers[octet][kOctet].
template <class Real>
void fill_column(const Stream& stream, std::uint64_t first_lane, std::uint64_t first_octet, int octets,
                 Pack<Real>* numbers, Upcoming upcoming);

/// Fills words[draw][4]. It takes whole groups of draws or of octets.
inline constexpr int kDrawGroup = 8;
template <class Real>
void fill_words(const Stream& stream, std::uint64_t first_lane, std::uint64_t first_draw, int draws,
                Bits<Real>* words, Upcoming upcoming = {});

/// Writes the four words of one draw. Each lane adds its offset to the draw's low 32 bits.
template <class Real>
void draw_words(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw, Bits<Real> offsets,
                Bits<Real>* words);

/// The first number of a draw, for what is needed too rarely to use the others.
template <class Real>
Pack<Real> one_normal(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw);
template <class Real>
Pack<Real> one_uniform(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw);

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

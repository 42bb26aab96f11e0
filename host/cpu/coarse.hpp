// The Coarse numbers of physics/large_system.hpp, a register at a time.
#pragma once

#include "cpu/pack.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

template <class Real>
THERMOLEARN_INLINE void store_coarse(Coarse* address, Pack<Real> value) {
  const auto whole =
      to_index(at_most(at_least(value, Pack<Real>(-kLargestCoarse)), Pack<Real>(kLargestCoarse)));
#if defined(__AVX2__) && !defined(__AVX512F__)  // GCC 12 would narrow them one by one
  if constexpr (sizeof(Real) == sizeof(float)) {
    const auto both = bits_as<__m256i>(whole);
    const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    return store_vector(address, _mm_cvtsi128_si64(_mm_packs_epi16(halves, halves)));
  }
#endif
  store_vector(address, __builtin_convertvector(whole, Vector<Coarse, Pack<Real>::kLanes>));
}

THERMOLEARN_INLINE int lanes_above(Vector<Coarse> a, Vector<Coarse> b) {
#if defined(__AVX512F__)
  return __builtin_popcountll(_mm512_cmpgt_epi8_mask(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return __builtin_popcount(_mm256_movemask_epi8(bits_as<__m256i>(a > b)));
#else
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const WideWords marks = bits_as<WideWords>(a > b) & kOnes;
  return static_cast<int>((marks[0] + marks[1]) * kOnes >> 56);
#endif
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

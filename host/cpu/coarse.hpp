// The Coarse numbers of physics/large_system.hpp, a register at a time.
#pragma once

#include "cpu/pack.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// Of the registers quarter(0) to quarter(3). Packing shuffles their numbers, but alike for every array.
/// The scaled numbers must fit 32 bits.
template <class Quarter>
THERMOLEARN_INLINE Vector<Coarse> coarsened(Quarter quarter, float scale) {
  using Lane = Pack<float>;
  const auto part = [=](int i) THERMOLEARN_BODY { return to_index(Lane(scale) * quarter(i)); };
#if defined(__x86_64__)
  using Integers = Vector<long long>;
  const auto pair = [=](int i) THERMOLEARN_BODY {
    const auto packed =
        THERMOLEARN_X86(packs_epi32)(bits_as<Integers>(part(i)), bits_as<Integers>(part(i + 1)));
    return THERMOLEARN_X86(max_epi16)(packed, THERMOLEARN_X86(set1_epi16)(-kLargestCoarse));
  };
  return bits_as<Vector<Coarse>>(THERMOLEARN_X86(packs_epi16)(pair(0), pair(2)));
#else
  const auto pair = [=](int i) THERMOLEARN_BODY {
    return vcombine_s16(vqmovn_s32(part(i)), vqmovn_s32(part(i + 1)));
  };
  return vmaxq_s8(vcombine_s8(vqmovn_s16(pair(0)), vqmovn_s16(pair(2))), vdupq_n_s8(-kLargestCoarse));
#endif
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

THERMOLEARN_INLINE int count_above(const Coarse* a, const Coarse* b, int count) {
  int above = 0;
  std::int64_t i = -count;  // counts up to 0, which saves a register and a comparison
  a += count;
  b += count;
  do {
    above += lanes_above(load_vector<Vector<Coarse>>(a + i), load_vector<Vector<Coarse>>(b + i));
  } while ((i += kRegisterBytes) != 0);
  return above;
}

inline constexpr int kMostHeld = 16 * kRegisterBytes;

template <int Length>
class HeldCoarse {
 public:
  THERMOLEARN_INLINE explicit HeldCoarse(const Coarse* numbers) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < kRegisters; ++i, numbers += kRegisterBytes)
      held_[i] = load_vector<Vector<Coarse>>(numbers);
  }

  [[nodiscard]] THERMOLEARN_INLINE int count_above(const Coarse* numbers) const {
    int above = 0;
    THERMOLEARN_UNROLL
    for (int i = 0; i < kRegisters; ++i, numbers += kRegisterBytes)
      above += lanes_above(load_vector<Vector<Coarse>>(numbers), held_[i]);
    return above;
  }

 private:
  static constexpr int kRegisters = Length / kRegisterBytes;
  Vector<Coarse> held_[kRegisters];
};

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

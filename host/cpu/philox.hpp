// Philox4x32-10 (Salmon et al., SC11) in SIMD. Each word sits in the low half of a 64-bit lane, where the
// widening multiply wants it; the high halves hold leftovers that nothing reads.
#pragma once

#include "cpu/pack.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// Chains of Philox in flight: as many as the registers hold.
inline constexpr int kChains = kRegisterBytes == 64 ? 8 : 4;

/// Each word is a scalar for as long as all lanes agree on it.
template <class X, class Y, class Z, class W>
struct PhiloxState {
  X x;
  Y y;
  Z z;
  W w;
};

THERMOLEARN_INLINE std::uint64_t widening_product(std::uint64_t word, std::uint64_t factor) {
  return static_cast<std::uint32_t>(word) * factor;
}

THERMOLEARN_INLINE WideWords widening_product(WideWords words, std::uint64_t factor) {
  return native::multiply_low(words, WideWords{} + factor);
}

THERMOLEARN_INLINE std::uint64_t high_half(std::uint64_t product) { return product >> 32; }
THERMOLEARN_INLINE WideWords high_half(WideWords products) {
#if defined(__x86_64__)  // more execution ports shuffle than shift
  return bits_as<WideWords>(
      THERMOLEARN_X86(shuffle_epi32)(bits_as<Vector<long long>>(products), _MM_PERM_CDAB));
#else
  return products >> 32;
#endif
}

template <int Round = 0, class X, class Y, class Z, class W>
THERMOLEARN_INLINE auto philox(PhiloxState<X, Y, Z, W> state, std::uint64_t key) {
  if constexpr (Round == 10) {
    return state;
  } else {
    const std::uint64_t first_key = static_cast<std::uint32_t>(key + Round * 0x9E3779B9ULL);
    const std::uint64_t second_key = static_cast<std::uint32_t>((key >> 32) + Round * 0xBB67AE85ULL);
    auto first = widening_product(state.x, 0xD2511F53);
    auto second = widening_product(state.z, 0xCD9E8D57);
    auto x = high_half(second) ^ (state.y ^ first_key);
    auto z = high_half(first) ^ (state.w ^ second_key);
    return philox<Round + 1>(PhiloxState<decltype(x), Z, decltype(z), X>{x, second, z, first}, key);
  }
}

/// Gathers the words of the even and the odd trajectories into one register.
THERMOLEARN_INLINE Words interleave(WideWords even, WideWords odd) {
#if defined(__AVX512F__)
  return bits_as<Words>(
      _mm512_mask_shuffle_epi32(bits_as<__m512i>(even), 0xAAAA, bits_as<__m512i>(odd), _MM_PERM_CDAB));
#elif defined(__AVX2__)
  return __builtin_shufflevector(bits_as<Words>(even), bits_as<Words>(odd << 32), 0, 9, 2, 11, 4, 13, 6, 15);
#else
  return __builtin_shufflevector(bits_as<Words>(even), bits_as<Words>(odd), 0, 4, 2, 6);
#endif
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

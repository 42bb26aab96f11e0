// NVRTC has no standard library and no cuRAND. This stands in for each of their headers that the kernels
// include.
#ifndef THERMOLEARN_NVRTC_PRELUDE
#define THERMOLEARN_NVRTC_PRELUDE

namespace std {

using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;

using ::abs, ::acos, ::asin, ::atan, ::cos, ::cosh, ::erf, ::erfc, ::exp, ::expm1, ::floor, ::fma, ::log,
    ::log1p, ::pow;
using ::sin, ::sinh, ::sqrt, ::tanh;

template <class T>
inline constexpr bool kIsReal = false;
template <>
inline constexpr bool kIsReal<float> = true;
template <>
inline constexpr bool kIsReal<double> = true;

template <class T>
concept floating_point = kIsReal<T>;

}  // namespace std

__device__ __forceinline__ uint4 curand_Philox4x32_10(uint4 words, uint2 key) {
#pragma unroll
  for (int round = 0; round < 10; ++round, key.x += 0x9E3779B9, key.y += 0xBB67AE85) {
    words = {__umulhi(0xCD9E8D57, words.z) ^ words.y ^ key.x, 0xCD9E8D57 * words.z,
             __umulhi(0xD2511F53, words.x) ^ words.w ^ key.y, 0xD2511F53 * words.x};
  }
  return words;
}

#endif

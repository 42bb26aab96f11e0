// What all kernels share.
#pragma once

#include <cstdint>

namespace thermolearn::gpu {

inline constexpr int kThreadsPerBlock = 256;

/// One thread's array, interleaved with the others' so that a warp reads neighbours.
template <class Real>
struct Strided {
  Real* first;
  std::int64_t stride;

  __device__ __forceinline__ Real& operator[](int index) const { return first[index * stride]; }
  __device__ __forceinline__ Strided operator+(int offset) const { return {first + offset * stride, stride}; }
};

#ifdef __CUDACC__  // the tests' emulator supplies its own
__device__ __forceinline__ void* dynamic_shared() {
  extern __shared__ double2 memory[];
  return memory;
}
#endif

}  // namespace thermolearn::gpu

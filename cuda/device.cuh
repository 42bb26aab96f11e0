// What all kernels share.
#pragma once

namespace thermolearn::gpu {

inline constexpr int kThreadsPerBlock = 256;

#ifdef __CUDACC__  // the tests' emulator supplies its own
__device__ __forceinline__ void* dynamic_shared() {
  extern __shared__ double2 memory[];
  return memory;
}
#endif

}  // namespace thermolearn::gpu

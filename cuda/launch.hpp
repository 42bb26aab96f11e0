// The one place that launches kernels and the one that checks CUDA's answers.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "thermolearn/errors.hpp"

namespace thermolearn::gpu {

inline constexpr int kThreadsPerBlock = 256;

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess)
    throw RunError(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status));
}

inline dim3 grid_of(int columns, int rows = 1) {
  return {static_cast<unsigned>(columns), static_cast<unsigned>(rows)};
}

#ifdef __CUDACC__  // the tests' emulator supplies its own
template <class... Parameters, class... Arguments>
void enqueue(void (*kernel)(Parameters...), dim3 blocks, int threads, Arguments... arguments) {
  kernel<<<blocks, threads>>>(arguments...);
}
#endif

/// All work goes to the default stream, so launches and copies run in the order given.
template <class... Parameters, class... Arguments>
void launch(const char* action, void (*kernel)(Parameters...), dim3 blocks, Arguments... arguments) {
  enqueue(kernel, blocks, kThreadsPerBlock, arguments...);
  check(cudaGetLastError(), action);
}

}  // namespace thermolearn::gpu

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

struct Grid {
  dim3 blocks;
  std::size_t shared_bytes = 0;
  bool cooperative = false;  // its blocks all run at once, and may wait for each other
};

inline Grid grid_of(int columns, int rows = 1) {
  return {{static_cast<unsigned>(columns), static_cast<unsigned>(rows)}};
}

#ifdef __CUDACC__  // the tests' emulator supplies its own
template <class... Parameters, class... Arguments>
cudaError_t enqueue(void (*kernel)(Parameters...), dim3 blocks, int threads, std::size_t shared_bytes,
                    bool cooperative, Arguments... arguments) {
  // More than 48 kB must be asked for, kernel by kernel.
  if (shared_bytes > 0) {
    const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                    static_cast<int>(shared_bytes));
    if (status != cudaSuccess) return status;
  }
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeCooperative;
  attribute.val.cooperative = 1;
  const cudaLaunchConfig_t config{blocks,  dim3(threads), shared_bytes,
                                  nullptr, &attribute,    cooperative ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}
#endif

/// All work goes to the default stream, so launches and copies run in the order given.
template <class... Parameters, class... Arguments>
void launch(const char* action, void (*kernel)(Parameters...), const Grid& grid, Arguments... arguments) {
  check(enqueue(kernel, grid.blocks, kThreadsPerBlock, grid.shared_bytes, grid.cooperative, arguments...),
        action);
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0), "asking about the GPU");
  return value;
}

}  // namespace thermolearn::gpu

// The one place that launches kernels and the one that checks CUDA's answers. Each host thread has its own
// stream, in which its launches and copies run in the order given.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "cuda/device.cuh"
#include "thermolearn/errors.hpp"

namespace thermolearn::gpu {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or Thrust would find it in the next run
  throw RunError(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status));
}

inline void wait_for_stream(const char* action) { check(cudaStreamSynchronize(cudaStreamPerThread), action); }

/// Of the calling thread's GPU.
inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "asking about the GPU");
  check(cudaDeviceGetAttribute(&value, attribute, device), "asking about the GPU");
  return value;
}

inline int multiprocessors() { return device_attribute(cudaDevAttrMultiProcessorCount); }
inline int most_shared_bytes() { return device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

struct Grid {
  dim3 blocks;
  int threads = kThreadsPerBlock;
  std::size_t shared_bytes = 0;
  bool cooperative = false;  // its blocks all run at once, and may wait for each other
};

inline dim3 blocks_of(int columns, int rows = 1) {
  return {static_cast<unsigned>(columns), static_cast<unsigned>(rows)};
}

#ifdef __CUDACC__  // the tests' emulator supplies its own
/// More than 48 kB must be asked for, kernel by kernel. Asking for all keeps threads from undercutting each
/// other.
template <class Kernel>
void allow_shared_memory(Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes()),
        "asking for shared memory");
}

template <class Kernel>
int blocks_per_multiprocessor(Kernel kernel, std::size_t shared_bytes) {
  int blocks = 0;
  allow_shared_memory(kernel);
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, kThreadsPerBlock, shared_bytes),
        "asking about the GPU");
  return blocks;
}

template <class... Parameters, class... Arguments>
cudaError_t enqueue(void (*kernel)(Parameters...), dim3 blocks, int threads, std::size_t shared_bytes,
                    bool cooperative, Arguments... arguments) {
  if (shared_bytes > 0) allow_shared_memory(kernel);
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeCooperative;
  attribute.val.cooperative = 1;
  const cudaLaunchConfig_t config{blocks,     dim3(threads),        shared_bytes, cudaStreamPerThread,
                                  &attribute, cooperative ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}
#endif

template <class... Parameters, class... Arguments>
void launch(const char* action, void (*kernel)(Parameters...), const Grid& grid, Arguments... arguments) {
  check(enqueue(kernel, grid.blocks, grid.threads, grid.shared_bytes, grid.cooperative, arguments...),
        action);
}

}  // namespace thermolearn::gpu

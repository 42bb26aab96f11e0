// Lets a host compiler build the unchanged .cu files, and runs their kernels on the CPU. It is
// force-included.
//
// It shows wrong logic, missing barriers and, with sanitizers, bad addresses and races. It cannot show a host
// pointer passed to a kernel, launch limits or the device's arithmetic.
#pragma once

#define THERMOLEARN_EMULATED

#include <cuda_runtime_api.h>

#include <atomic>
#include <cmath>
#include <functional>
#include <numbers>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names
#undef __shared__
#define __shared__ static
#undef __forceinline__
#define __forceinline__ inline
#undef __launch_bounds__
#define __launch_bounds__(...)

inline thread_local uint3 threadIdx;
inline thread_local uint3 blockIdx;
inline dim3 gridDim;

void __syncthreads();

/// Every thread of the block must take part.
double __shfl_xor_sync(unsigned mask, double value, int lane_mask);
inline float __shfl_xor_sync(unsigned mask, float value, int lane_mask) {
  return static_cast<float>(__shfl_xor_sync(mask, double{value}, lane_mask));
}

template <class T>
T atomicAdd(T* address, T value) {
  return std::atomic_ref<T>(*address).fetch_add(value, std::memory_order_relaxed);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

inline void sincospi(double x, double* sine, double* cosine) {
  *sine = std::sin(std::numbers::pi * x);
  *cosine = std::cos(std::numbers::pi * x);
}

namespace emulator {

/// The order in which blocks run, and in which a block's threads run from one barrier to the next.
enum class Order { forward, reverse, shuffled };

void set_order(Order order);
void set_device_count(int count);
/// How many of the GPUs have had memory allocated since the count was set.
int devices_used();
/// Makes cudaMalloc fail above this many bytes.
void set_largest_allocation(std::size_t bytes);
/// A small GPU, so that small tests reach every way of placing a network.
inline constexpr int kMultiprocessors = 6;
inline constexpr int kSharedBytes = 100'000;
inline thread_local std::byte* dynamic_shared = nullptr;

cudaError_t run_grid(dim3 blocks, int threads, std::size_t shared_bytes, bool cooperative,
                     const std::function<void()>& thread_body);

}  // namespace emulator

namespace thermolearn::gpu {

template <class... Parameters, class... Arguments>
cudaError_t enqueue(void (*kernel)(Parameters...), dim3 blocks, int threads, std::size_t shared_bytes,
                    bool cooperative, Arguments... arguments) {
  return emulator::run_grid(blocks, threads, shared_bytes, cooperative, [&] { kernel(arguments...); });
}

template <class Kernel>
int blocks_per_multiprocessor(Kernel /*kernel*/, std::size_t /*shared_bytes*/) {
  return 1;
}

inline void* dynamic_shared() { return emulator::dynamic_shared; }
void wait_for_grid();

/// The hardware's logarithm may be off by 2^-22 near 1, and so have the wrong sign. This one has.
inline float approximate_log2(float x) { return std::log2(x) + 0x1p-23F; }
inline float approximate_sqrt(float x) { return std::sqrt(x); }
inline void approximate_sincos(float angle, float* sine, float* cosine) {
  *sine = std::sin(angle);
  *cosine = std::cos(angle);
}

}  // namespace thermolearn::gpu

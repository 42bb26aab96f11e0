// The part of the CUDA runtime that the back end calls. Copies check that each pointer is on its proper side.
#include <cstring>
#include <limits>
#include <map>
#include <vector>

#include "tests/emulator/emulator.hpp"

namespace {

std::map<const std::byte*, std::vector<std::byte>, std::greater<>> allocations;
std::size_t largest_allocation = std::numeric_limits<std::size_t>::max();

bool on_device(const void* pointer, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(pointer);
  const auto found = allocations.lower_bound(first);
  return found != allocations.end() && first + bytes <= found->first + found->second.size();
}

}  // namespace

void emulator::set_largest_allocation(std::size_t bytes) { largest_allocation = bytes; }

// NOLINTBEGIN(readability-identifier-naming): the parameters keep the names in CUDA's header
cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  if (size > largest_allocation) return cudaErrorMemoryAllocation;
  std::vector<std::byte> memory(size, std::byte{0xFF});  // NaN, for whoever reads before writing
  *devPtr = memory.data();
  allocations[static_cast<std::byte*>(*devPtr)] = std::move(memory);
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  return allocations.erase(static_cast<std::byte*>(devPtr)) == 1 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemset(void* devPtr, int value, std::size_t count) {
  if (!on_device(devPtr, count)) return cudaErrorInvalidValue;
  std::memset(devPtr, value, count);
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)

cudaError_t cudaMemcpy(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind) {
  if (on_device(dst, count) != (kind == cudaMemcpyHostToDevice) ||
      on_device(src, count) != (kind == cudaMemcpyDeviceToHost)) {
    return cudaErrorInvalidValue;
  }
  std::memcpy(dst, src, count);
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {  // NOLINT(readability-identifier-naming)
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  std::strncpy(prop->name, "emulated on the CPU", sizeof prop->name);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
  *value = attr == cudaDevAttrMultiProcessorCount ? emulator::kMultiprocessors : emulator::kSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = 100'000'000;
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

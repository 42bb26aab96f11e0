// The part of the CUDA runtime that the back end calls. Copies check that each pointer is on its proper side.
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tests/emulator/emulator.hpp"

namespace {

struct Allocation {
  std::vector<std::byte> memory;
  int device;
};

std::mutex mutex;
std::map<const std::byte*, Allocation, std::greater<>> allocations;
std::size_t largest_allocation = std::numeric_limits<std::size_t>::max();
int device_count = 1;
std::set<int> allocating_devices;
thread_local int current_device = 0;

bool on_device(const void* pointer, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  const auto* first = static_cast<const std::byte*>(pointer);
  const auto found = allocations.lower_bound(first);
  return found != allocations.end() && first + bytes <= found->first + found->second.memory.size() &&
         found->second.device == current_device;
}

}  // namespace

void emulator::set_largest_allocation(std::size_t bytes) { largest_allocation = bytes; }

void emulator::set_device_count(int count) {
  device_count = count;
  current_device = 0;
  allocating_devices.clear();
}

int emulator::devices_used() { return static_cast<int>(allocating_devices.size()); }

// NOLINTBEGIN(readability-identifier-naming): the parameters keep the names in CUDA's header
cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  if (size > largest_allocation) return cudaErrorMemoryAllocation;
  std::vector<std::byte> memory(size, std::byte{0xFF});  // NaN, for whoever reads before writing
  *devPtr = memory.data();
  const std::scoped_lock lock(mutex);
  allocations[static_cast<std::byte*>(*devPtr)] = {std::move(memory), current_device};
  allocating_devices.insert(current_device);
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  const std::scoped_lock lock(mutex);
  return allocations.erase(static_cast<std::byte*>(devPtr)) == 1 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t /*stream*/) {
  if (!on_device(devPtr, count)) return cudaErrorInvalidValue;
  std::memset(devPtr, value, count);
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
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

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return device < device_count ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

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

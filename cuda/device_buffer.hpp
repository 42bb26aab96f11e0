#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "cuda/launch.hpp"

namespace thermolearn::gpu {

/// Owns device memory. It cannot be read in place, so the host cannot dereference it by mistake.
template <class T>
class DeviceBuffer {
 public:
  /// Makes room for `size` elements. Growing discards the contents.
  void reserve(std::size_t size) {
    if (size <= capacity_) return;
    memory_.reset();
    capacity_ = 0;
    void* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(T)), "allocating GPU memory");
    memory_.reset(static_cast<T*>(memory));
    capacity_ = size;
  }

  void assign(std::span<const T> host) {
    reserve(host.size());
    if (host.empty()) return;
    copy(at(0), host.data(), host.size_bytes(), cudaMemcpyHostToDevice, "copying to the GPU");
  }

  void assign_zeros(std::size_t size) {
    reserve(size);
    if (size > 0)
      check(cudaMemsetAsync(at(0), 0, size * sizeof(T), cudaStreamPerThread), "clearing GPU memory");
  }

  /// Waits for the work before it.
  void copy_to(std::span<T> host, std::size_t offset = 0) const {
    if (host.empty()) return;
    copy(host.data(), at(offset), host.size_bytes(), cudaMemcpyDeviceToHost, "copying from the GPU");
  }

  /// A device pointer, for kernels.
  [[nodiscard]] T* at(std::size_t offset) const { return memory_.get() + offset; }

 private:
  static void copy(T* to, const T* from, std::size_t bytes, cudaMemcpyKind kind, const char* action) {
    check(cudaMemcpyAsync(to, from, bytes, kind, cudaStreamPerThread), action);
    wait_for_stream(action);
  }

  struct Free {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  std::unique_ptr<T, Free> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace thermolearn::gpu

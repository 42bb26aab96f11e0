// Finds the GPUs, and drives each with a few host threads.
#include <algorithm>
#include <deque>
#include <future>
#include <string>
#include <utility>

#include "cuda/gpu_worker.hpp"
#include "cuda/kernel_compiler.hpp"

namespace thermolearn {
namespace gpu {
namespace {

/// One stream's kernels fill the gaps that another leaves between launches and while it copies.
constexpr int kStreamsPerGpu = 3;

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::string kind, std::vector<int> devices, double free_bytes)
      : kind_(std::move(kind)),
        devices_(std::move(devices)),
        free_bytes_(free_bytes),
        workers_(kStreamsPerGpu * devices_.size()) {}

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string device() const override {
    return devices_.size() == 1 ? kind_ : std::to_string(devices_.size()) + " x " + kind_;
  }
  [[nodiscard]] std::string arithmetic() const override { return "cuda (" + kind_ + ")"; }

  [[nodiscard]] std::string why_no_formulas() const override { return why_no_compiler(); }

  [[nodiscard]] Footprint footprint(const Job& job) const override { return footprint_of(job); }
  [[nodiscard]] std::uint64_t block_size(const Job& job) const override { return block_size_of(job); }

  void with_workers(std::uint64_t blocks, const std::function<void(Worker&)>& work) override {
    std::vector<std::future<void>> running;
    for (std::size_t worker = 0; worker < std::min<std::uint64_t>(blocks, streams_ * devices_.size());
         ++worker) {
      running.push_back(std::async(std::launch::async, [&, worker] {
        check(cudaSetDevice(devices_[worker % devices_.size()]), "choosing a GPU");
        work(workers_[worker]);
      }));
    }
    for (std::future<void>& worker : running) worker.get();
  }

  [[nodiscard]] Needs reserve(const Job& job, double tally_bytes) override {
    const double bytes = GpuWorker::device_bytes(job, tally_bytes);
    // Buffers grow one by one, so a worker may end up with the largest of each from different jobs.
    streams_ = static_cast<int>(std::clamp<double>(free_bytes_ / (2 * bytes), 1, streams_));
    return {0, bytes, free_bytes_};
  }

  [[nodiscard]] std::uint64_t saturating_ensemble(const Job& job) const override {
    return block_size(job) * devices_.size();
  }

 private:
  std::string kind_;
  std::vector<int> devices_;
  double free_bytes_;  // on the fullest
  std::deque<GpuWorker> workers_;
  int streams_ = kStreamsPerGpu;
};

/// Fails to launch on a GPU for which the build holds no code.
__global__ void probe_kernel() {}

std::string kind_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "looking for a GPU");
  return properties.name;
}

std::unique_ptr<Backend> make_backend(Seat seat) {
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  const std::string kind = kind_of(0);
  std::vector<int> alike{0};
  for (int device = 1; device < count; ++device) {
    if (kind_of(device) == kind) alike.push_back(device);
  }

  const std::size_t sharers = (seat.count + alike.size() - 1) / alike.size();
  std::vector<int> devices;
  std::size_t least_free = SIZE_MAX;
  for (std::size_t i = seat.index % alike.size(); i < alike.size(); i += seat.count) {
    check(cudaSetDevice(devices.emplace_back(alike[i])), "choosing a GPU");
    launch("trying the GPU", probe_kernel, {blocks_of(1)});
    wait_for_stream("trying the GPU");
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
    least_free = std::min(least_free, free / sharers);
  }
  return std::make_unique<CudaBackend>(kind, devices, static_cast<double>(least_free));
}

}  // namespace
}  // namespace gpu

BackendChoice probe_cuda(Seat seat) {
  int driver_version = 0;
  if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0)
    return {nullptr, "no NVIDIA driver is installed"};
  try {
    return {gpu::make_backend(seat), ""};
  } catch (const RunError& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace thermolearn

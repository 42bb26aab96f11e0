// The CPU as a back end: its instruction sets, its threads, and the blocks that they take.
#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cpu/cpu_worker.hpp"

namespace thermolearn {
namespace cpu {
namespace {

constexpr std::uint64_t kBlockWeights = 1 << 17;

/// A large processor reports all of its last-level cache, though eight cores reach only 32 MB of it.
double cache_share(int workers) {
  constexpr double kUsable = 0.6;
  return kUsable *
         std::min(static_cast<double>(sysconf(_SC_LEVEL3_CACHE_SIZE)) / workers, 32e6 / std::min(workers, 8));
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Target simd) : simd_(simd), threads_(tbb::this_task_arena::max_concurrency()) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] std::string device() const override {
    return fmt::format("{}, {} thread{}", instructions(), threads_, threads_ == 1 ? "" : "s");
  }

  [[nodiscard]] std::string arithmetic() const override { return fmt::format("cpu ({})", instructions()); }

  [[nodiscard]] Footprint footprint(const Job& job) const override {
    return job.kernels.on(simd_, job.precision).footprint(job.workload.extent());
  }

  /// Larger blocks spend less on merging, and more of them feed more threads, so both grow with the ensemble.
  [[nodiscard]] std::uint64_t block_size(const Job& job) const override {
    if (job.workload.gaussian_examples > 0) return footprint(job).granularity;  // for an InputCache
    const auto balanced = static_cast<std::uint64_t>(9 * std::sqrt(job.trajectories));
    const std::uint64_t largest =
        std::min({kLargestBlock, balanced, job.trajectories / 16, kBlockWeights / job.workload.bulk()});
    return std::max<std::uint64_t>(footprint(job).granularity, std::bit_floor(largest));
  }

  void with_workers(std::uint64_t blocks, const std::function<void(Worker&)>& work) override {
    const auto count = static_cast<int>(std::min<std::uint64_t>(blocks, threads_));
    tbb::parallel_for(
        0, count, [&](int /*worker*/) { work(*make_worker(simd_, count < threads_, cache_share(count))); },
        tbb::simple_partitioner());
  }

  [[nodiscard]] Needs reserve(const Job& job, double /*tally_bytes*/) override {
    const std::uint64_t size = block_size(job);
    const std::uint64_t blocks = std::min<std::uint64_t>(threads_, (job.trajectories + size - 1) / size);
    return {static_cast<double>(blocks * size * job.points.size()) * footprint(job).bytes()};
  }

  [[nodiscard]] std::uint64_t saturating_ensemble(const Job& job) const override {
    return block_size(job) * (job.workload.weights == 1 ? std::max(8, 2 * threads_) : threads_);
  }

 private:
  [[nodiscard]] const char* instructions() const {
    return simd_ == Target::avx512 ? "AVX-512" : simd_ == Target::avx2 ? "AVX2" : "baseline SIMD";
  }

  Target simd_;
  int threads_;
};

}  // namespace
}  // namespace cpu

std::vector<Target> usable_simd_targets() {
  std::vector<Target> targets;
#ifdef __x86_64__
  // These are the flags that cmake/Kernels.cmake compiles with.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    targets.push_back(Target::avx512);
  }
  if (avx2) targets.push_back(Target::avx2);
#endif
  targets.push_back(Target::baseline);
  return targets;
}

std::unique_ptr<Backend> make_cpu_backend(Target simd) { return std::make_unique<cpu::CpuBackend>(simd); }

}  // namespace thermolearn

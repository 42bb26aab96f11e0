// Shares blocks of trajectories out over threads, and merges their tallies.
#include <fmt/format.h>
#include <tbb/cache_aligned_allocator.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "backend/backend.hpp"
#include "backend/schedule.hpp"
#include "cpu/simd_routines.hpp"

namespace thermolearn {
namespace cpu {
namespace {

constexpr std::uint64_t kLargestBlock = 8192;  // its values stay in the second-level cache
constexpr std::uint64_t kBlockWeights = 1 << 17;
constexpr std::size_t kPrefetchGuard =
    16384;                               // or the hardware prefetches another thread's state, and both stall
constexpr int kBlocksPerThread = 3;      // finished ones wait for their turn to be merged
constexpr double kLaunchCost = 1 << 26;  // about 10 ms

/// Depends on the job alone, so that sums round the same way for any number of threads. Larger blocks spend
/// less on merging, and more of them feed more threads, so both grow with the ensemble.
std::uint64_t block_size(const Job& job, const Footprint& footprint) {
  const auto balanced = static_cast<std::uint64_t>(9 * std::sqrt(job.trajectories));
  const std::uint64_t largest =
      std::min({kLargestBlock, balanced, job.trajectories / 16, kBlockWeights / job.workload.weights});
  return std::max<std::uint64_t>(footprint.granularity, std::bit_floor(largest));
}

/// Isolated, so that a waiting thread does not start another block on the same scratch memory.
void share_out(int tasks, void (*task)(void*, int), void* context) {
  tbb::this_task_arena::isolate([=] {
    tbb::parallel_for(
        0, tasks, [=](int index) { task(context, index); }, tbb::static_partitioner());
  });
}

TallyRoutines routines_for([[maybe_unused]] Target simd, Precision precision) {
#ifdef __x86_64__
  if (simd == Target::avx512) return tally_routines<Target::avx512>(precision);
  if (simd == Target::avx2) return tally_routines<Target::avx2>(precision);
#endif
  return tally_routines<Target::baseline>(precision);
}

/// A thread's memory, reused from block to block.
struct Scratch {
  template <class T>
  using Buffer = std::vector<T, tbb::cache_aligned_allocator<T>>;
  Buffer<std::byte> fields;
  Buffer<double> totals;
  Buffer<std::byte> values;
  Buffer<std::int32_t> counters;
  std::vector<std::uint16_t> own_counts;
};

/// Many hits on few counters are first gathered in private copies. Neighbouring trajectories take different
/// copies, so that an increment does not wait for the one before.
void add_counts(std::span<const std::int32_t> hits, std::span<std::uint64_t> counts, std::mutex& mutex,
                std::vector<std::uint16_t>& own) {
  constexpr std::size_t kCopies = 4;
  static_assert(kLargestBlock / kCopies <= UINT16_MAX);
  if (hits.size() < kCopies * counts.size() || hits.size() % kCopies != 0) {
    const std::scoped_lock lock(mutex);
    for (const std::int32_t hit : hits) ++counts[hit];
    return;
  }
  own.assign(kCopies * counts.size(), 0);
  for (std::size_t first = 0; first < hits.size(); first += kCopies) {
    THERMOLEARN_UNROLL
    for (std::size_t copy = 0; copy < kCopies; ++copy) ++own[kCopies * hits[first + copy] + copy];
  }
  const std::scoped_lock lock(mutex);
  for (std::size_t i = 0; i < own.size(); ++i) counts[i / kCopies] += own[i];
}

class JobRunner {
 public:
  JobRunner(const Job& job, Target simd, JobTally& tally)
      : job_(job),
        tally_(tally),
        kernels_(job.kernels.on(simd, job.precision)),
        footprint_(kernels_.footprint(job.workload.weights)),
        block_size_(block_size(job, footprint_)),
        routines_(routines_for(simd, job.precision)),
        parameters_(job.all_parameters()),
        schedule_(job),
        count_locks_(schedule_.records()) {}

  [[nodiscard]] std::uint64_t trajectories_per_block() const { return block_size_; }
  [[nodiscard]] std::uint64_t blocks() const { return (job_.trajectories + block_size_ - 1) / block_size_; }

  /// Returns the block's sums. Counts are integers and add up in any order, so they go straight to the tally.
  std::vector<double> run_block(std::uint64_t first, bool threads_to_spare, Scratch& scratch,
                                const Heartbeat& heartbeat) {
    const auto count = static_cast<int>(std::min(block_size_, job_.trajectories - first));
    const std::size_t stride = footprint_.padded(count);
    const std::size_t points = job_.points.size();
    scratch.fields.resize(points * stride * footprint_.field_bytes + kPrefetchGuard);
    scratch.totals.resize(points * stride * footprint_.totals);
    scratch.values.resize(kernels_.sizes.values * stride * job_.real_bytes());
    scratch.counters.resize(stride);
    const Block block{job_.noise,
                      first,
                      static_cast<int>(stride),
                      parameters_.data(),
                      scratch.fields.data(),
                      scratch.totals.data(),
                      job_.workload.weights,
                      threads_to_spare ? share_out : nullptr};

    std::vector<double> sums(job_.sum_count());
    const double launch_steps = kLaunchCost / (job_.workload.cost * static_cast<double>(points * stride));
    kernels_.start(block, static_cast<int>(points));
    schedule_.walk(
        std::bit_floor(static_cast<std::uint64_t>(std::max(1.0, launch_steps))),
        [&](int running, std::uint64_t from, std::uint64_t to) {
          kernels_.advance(block, running, from, to);
          heartbeat(static_cast<double>((to - from) * running * count * block.size));
        },
        [&](const RecordEvent& event) {
          record(block, count, event, scratch, &sums[event.number * job_.sum_rows() * kGroups]);
        });
    return sums;
  }

 private:
  void record(const Block& block, int count, const RecordEvent& event, Scratch& scratch, double* sums) {
    const PointPlan& point = job_.points[event.point];
    const RecordPlan& plan = point.records[event.record];
    RecordTally& tally = tally_[event.point][event.record];
    auto add = [&](int histogram, const std::int32_t* counters, int hits) {
      add_counts({counters, counters + hits}, tally.counts[histogram], count_locks_[event.number],
                 scratch.own_counts);
    };
    Observation observation{event.step, plan.data.data(), scratch.values.data(),
                            kernel_histograms(plan, count)};
    observation.histograms.context = &add;
    observation.histograms.add = [](void* context, int histogram, const std::int32_t* counters, int hits) {
      (*static_cast<decltype(add)*>(context))(histogram, counters, hits);
    };
    kernels_.observe(block, event.point, observation);

    const int values = kernels_.sizes.values;
    routines_.sum_by_group(scratch.values.data(), values, block.stride, count, false, sums);
    if (job_.sums_squares)
      routines_.sum_by_group(scratch.values.data(), values, block.stride, count, true,
                             sums + values * kGroups);
    for (int histogram = observation.histograms.count; histogram < std::ssize(plan.histograms); ++histogram) {
      routines_.find_counters(scratch.values.data(), block.stride, plan.histograms[histogram],
                              scratch.counters.data());
      add(histogram, scratch.counters.data(), count);
    }

    if (block.first_trajectory >= point.keep) return;
    const std::size_t kept = std::min<std::size_t>(count, point.keep - block.first_trajectory);
    for (std::size_t i = 0; i < point.kept_values.size(); ++i) {
      keep_samples(job_, point, i, block.first_trajectory, kept,
                   &scratch.values[job_.real_bytes() * block.stride * point.kept_values[i]], tally);
    }
  }

  const Job& job_;
  JobTally& tally_;
  KernelTable kernels_;
  Footprint footprint_;
  std::uint64_t block_size_;
  TallyRoutines routines_;
  std::vector<double> parameters_;
  Schedule schedule_;
  std::vector<std::mutex> count_locks_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Target simd) : simd_(simd), threads_(tbb::this_task_arena::max_concurrency()) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] std::string device() const override {
    const char* simd = simd_ == Target::avx512 ? "AVX-512" : simd_ == Target::avx2 ? "AVX2" : "baseline SIMD";
    return fmt::format("{}, {} thread{}", simd, threads_, threads_ == 1 ? "" : "s");
  }

  [[nodiscard]] Needs needs(const Job& job, double sum_bytes) const override {
    const Footprint footprint = job.kernels.on(simd_, job.precision).footprint(job.workload.weights);
    const auto trajectories = static_cast<double>(threads_ * block_size(job, footprint) * job.points.size());
    return {kBlocksPerThread * threads_ * sum_bytes + trajectories * footprint.bytes()};
  }

  [[nodiscard]] std::uint64_t saturating_ensemble(const Job& job) const override {
    const Footprint footprint = job.kernels.on(simd_, job.precision).footprint(job.workload.weights);
    return block_size(job, footprint) * (job.workload.weights == 1 ? std::max(8, 2 * threads_) : threads_);
  }

  [[nodiscard]] std::vector<JobTally> run(std::span<const Job> jobs, const Heartbeat& heartbeat) override {
    std::vector<JobTally> tallies(jobs.size());
    std::deque<JobRunner> runners;
    std::uint64_t blocks = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      tallies[job] = empty_tally(jobs[job]);
      blocks += runners.emplace_back(jobs[job], simd_, tallies[job]).blocks();
    }

    struct Task {
      std::size_t job = 0;
      std::uint64_t first_trajectory = 0;
      std::vector<double> sums;
    };
    Task next;
    std::atomic<bool> overflowed = false;
    tbb::enumerable_thread_specific<Scratch> scratch;
    const auto hand_out = [&](tbb::flow_control& flow) {
      if (next.job == jobs.size() || overflowed) {
        flow.stop();
        return Task{};
      }
      Task task = next;
      next.first_trajectory += runners[next.job].trajectories_per_block();
      if (next.first_trajectory >= jobs[next.job].trajectories) next = {next.job + 1, 0, {}};
      return task;
    };
    const auto simulate = [&](Task task) {
      task.sums = runners[task.job].run_block(task.first_trajectory, std::cmp_less(blocks, threads_),
                                              scratch.local(), heartbeat);
      return task;
    };
    const auto merge = [&](const Task& task) {
      if (!add_block_sums(tallies[task.job], task.first_trajectory, task.sums.data())) overflowed = true;
    };
    tbb::parallel_pipeline(kBlocksPerThread * static_cast<std::size_t>(threads_),
                           tbb::make_filter<void, Task>(tbb::filter_mode::serial_in_order, hand_out) &
                               tbb::make_filter<Task, Task>(tbb::filter_mode::parallel, simulate) &
                               tbb::make_filter<Task, void>(tbb::filter_mode::serial_in_order, merge));
    return tallies;
  }

 private:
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
      __builtin_cpu_supports("avx512vl")) {
    targets.push_back(Target::avx512);
  }
  if (avx2) targets.push_back(Target::avx2);
#endif
  targets.push_back(Target::baseline);
  return targets;
}

std::unique_ptr<Backend> make_cpu_backend(Target simd) { return std::make_unique<cpu::CpuBackend>(simd); }

}  // namespace thermolearn

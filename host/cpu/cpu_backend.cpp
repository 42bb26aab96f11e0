// Shares blocks of trajectories out over threads, and merges their tallies.
#include <fmt/format.h>
#include <tbb/cache_aligned_allocator.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <deque>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/schedule.hpp"
#include "cpu/simd_routines.hpp"

namespace thermolearn {
namespace cpu {
namespace {

constexpr std::uint64_t kLargestBlock = 8192;  // its values stay in the second-level cache
constexpr std::uint64_t kLaunchSteps = 512;

/// Depends on the ensemble alone, so that sums round the same way for any number of threads. Larger
/// blocks spend less on merging, and more of them feed more threads, so both grow with the ensemble.
std::uint64_t block_size(std::uint64_t trajectories) {
  return std::clamp<std::uint64_t>(std::bit_floor(static_cast<std::uint64_t>(9 * std::sqrt(trajectories))),
                                   kWidestTile, kLargestBlock);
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
        routines_(routines_for(simd, job.precision)),
        parameters_(job.all_parameters()),
        schedule_(job),
        count_locks_(schedule_.records()) {}

  /// Returns the block's sums. Counts are integers and add up in any order, so they go straight to the tally.
  std::vector<double> run_block(std::uint64_t first, Scratch& scratch, const Heartbeat& heartbeat) {
    const auto count = static_cast<int>(std::min(block_size(job_.trajectories), job_.trajectories - first));
    const std::size_t stride = (count + kWidestTile - 1) / kWidestTile * std::size_t{kWidestTile};
    const Sizes sizes = kernels_.sizes;
    scratch.fields.resize(job_.points.size() * sizes.fields() * stride * job_.real_bytes());
    scratch.totals.resize(job_.points.size() * sizes.sums * stride);
    scratch.values.resize(sizes.values * stride * job_.real_bytes());
    scratch.counters.resize(stride);
    const Block block{
        job_.noise,           first, static_cast<int>(stride), parameters_.data(), scratch.fields.data(),
        scratch.totals.data()};

    std::vector<double> sums(job_.sum_count());
    kernels_.start(block, static_cast<int>(job_.points.size()));
    schedule_.walk(
        kLaunchSteps,
        [&](int points, std::uint64_t from, std::uint64_t to) {
          kernels_.advance(block, points, from, to);
          heartbeat(static_cast<double>((to - from) * points * count));
        },
        [&](const RecordEvent& event) {
          record(block, count, event, scratch, &sums[event.number * sizes.values * kGroups]);
        });
    return sums;
  }

 private:
  void record(const Block& block, int count, const RecordEvent& event, Scratch& scratch, double* sums) {
    const PointPlan& point = job_.points[event.point];
    const RecordPlan& plan = point.records[event.record];
    RecordTally& tally = tally_[event.point][event.record];
    kernels_.observe(block, event.point, event.step, plan.data.data(), scratch.values.data());
    routines_.sum_by_group(scratch.values.data(), kernels_.sizes.values, block.stride, count, sums);

    for (std::size_t histogram = 0; histogram < plan.histograms.size(); ++histogram) {
      routines_.find_counters(scratch.values.data(), block.stride, plan.histograms[histogram],
                              scratch.counters.data());
      add_counts(std::span(scratch.counters).first(count), tally.counts[histogram],
                 count_locks_[event.number], scratch.own_counts);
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
  SmallSystemKernels kernels_;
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

  [[nodiscard]] int blocks_in_flight() const override { return 3 * threads_; }
  [[nodiscard]] std::uint64_t saturating_ensemble() const override {
    return kLargestBlock * std::max(8, 2 * threads_);
  }

  [[nodiscard]] std::vector<JobTally> run(std::span<const Job> jobs, const Heartbeat& heartbeat) override {
    std::vector<JobTally> tallies(jobs.size());
    std::deque<JobRunner> runners;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      tallies[job] = empty_tally(jobs[job]);
      runners.emplace_back(jobs[job], simd_, tallies[job]);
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
      next.first_trajectory += block_size(jobs[next.job].trajectories);
      if (next.first_trajectory >= jobs[next.job].trajectories) next = {next.job + 1, 0, {}};
      return task;
    };
    const auto simulate = [&](Task task) {
      task.sums = runners[task.job].run_block(task.first_trajectory, scratch.local(), heartbeat);
      return task;
    };
    const auto merge = [&](const Task& task) {
      if (!add_block_sums(tallies[task.job], task.sums.data())) overflowed = true;
    };
    tbb::parallel_pipeline(blocks_in_flight(),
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

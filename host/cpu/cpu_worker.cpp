#include "cpu/cpu_worker.hpp"

#include <tbb/cache_aligned_allocator.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/state_layout.hpp"
#include "cpu/simd_routines.hpp"
#include "thermolearn/physics/network.hpp"

namespace thermolearn::cpu {
namespace {

/// Or the hardware prefetches another thread's state, and both stall.
constexpr std::size_t kPrefetchGuard = 16384;
constexpr double kLaunchCost = 1 << 26;  // about 10 ms
constexpr double kCostWorthWatching = 8 * kLaunchCost;
/// A step that may be abandoned first copies the state, which must not slow it much.
constexpr double kCostWorthAByte = 30;
constexpr std::int64_t kWorkBetweenLooks = 1 << 20;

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

class CpuWorker final : public Worker {
 public:
  CpuWorker(Target simd, bool threads_to_spare, double cache_bytes)
      : simd_(simd), threads_to_spare_(threads_to_spare), cache_bytes_(cache_bytes) {}

  void join_job(SharedTally& tally) override {
    tally_ = &tally;
    kernels_ = job().kernels.on(simd_, job().precision);
    routines_ = routines_for(simd_, job().precision);
    const std::vector<double> parameters = job().all_parameters();
    parameters_.assign(parameters.begin(), parameters.end());
    sums_.resize(job().sums_per_record());
  }

  void abandon_if(const std::function<bool()>& stopping) override { stopping_ = stopping; }

  void begin_block(Range block, std::span<const std::byte> state) override {
    const Footprint footprint = kernels_.footprint(job().workload.extent());
    const std::size_t stride = footprint.padded(static_cast<int>(block.count));
    const std::size_t points = job().points.size();
    const StateLayout layout(footprint, points * stride);
    range_ = block;
    state_bytes_ = layout.bytes;
    state_.resize(layout.bytes + kPrefetchGuard);
    values_.resize(kernels_.sizes.values * stride * job().real_bytes());
    counters_.resize(stride);
    block_ = {job().noise,
              block.first,
              static_cast<int>(stride),
              parameters_.data(),
              state_.data(),
              layout.totals(state_.data()),
              job().workload.weights,
              threads_to_spare_ ? share_out : nullptr,
              kernels_.program,
              job().workload.numbers};
    if (stopping_ &&
        std::max(job().workload.cost, job().workload.survey_cost) * block_.stride > kCostWorthWatching)
      block_.watch = {look, this};
    if (block_.stride == footprint.granularity) offer_input_cache();
    if (state.empty()) {
      kernels_.start(block_, static_cast<int>(points));
    } else {
      std::ranges::copy(layout.checked(state), state_.begin());
    }
  }

  [[nodiscard]] std::size_t state_bytes() const override { return state_bytes_; }
  [[nodiscard]] std::vector<std::byte> state() override {
    return {state_.data(), state_.data() + state_bytes_};
  }

  [[nodiscard]] std::uint64_t launch_steps() const override {
    const double cost = job().workload.cost * static_cast<double>(job().points.size()) * block_.stride;
    return std::bit_floor(static_cast<std::uint64_t>(std::max(1.0, kLaunchCost / cost)));
  }

  void advance(int points, std::uint64_t from, std::uint64_t to) override {
    if (job().workload.cost * block_.stride <=
        std::max(kCostWorthWatching, kCostWorthAByte * static_cast<double>(state_bytes_))) {
      Block unwatched = block_;
      unwatched.watch = {};
      return kernels_.advance(unwatched, points, from, to);
    }
    const std::vector<std::byte> before = state();
    try {
      kernels_.advance(block_, points, from, to);
    } catch (const Abandoned&) {
      std::ranges::copy(before, state_.begin());
      throw;
    }
  }

  void record(std::span<const RecordEvent> events) override {
    for (const RecordEvent& event : events) record(event);
  }

 private:
  template <class T>
  using Buffer = std::vector<T, tbb::cache_aligned_allocator<T>>;

  [[nodiscard]] const Job& job() const { return tally_->job(); }

  void offer_input_cache() {
    constexpr int kAtOnce = InputCache::kOctetsAtOnce;
    const NetworkLayout layout(block_.size);
    const std::int64_t octets =
        (job().workload.gaussian_examples * layout.octets + kAtOnce - 1) / kAtOnce * kAtOnce;
    const std::size_t bytes = job().real_bytes() * octets * kOctet * layout.lanes * block_.stride;
    if (bytes == 0 || static_cast<double>(bytes) > cache_bytes_) return;
    inputs_.resize(bytes);
    input_cache_ = {inputs_.data(), octets};
    block_.inputs = &input_cache_;
  }

  static void look(void* context, std::int64_t work) {
    auto& worker = *static_cast<CpuWorker*>(context);
    if ((worker.unwatched_work_ += work) < kWorkBetweenLooks) return;
    worker.unwatched_work_ = 0;
    if (worker.stopping_()) throw Abandoned();
  }

  void record(const RecordEvent& event) {
    const PointPlan& point = job().points[event.point];
    const RecordPlan& plan = point.records[event.record];
    const auto count = static_cast<int>(range_.count);
    // A record that may be abandoned adds nothing to the tally until it is whole.
    std::vector<std::vector<std::uint64_t>> held(block_.watch.look == nullptr ? 0 : plan.histograms.size());
    auto add = [&](int histogram, const std::int32_t* counters, int hits) {
      if (held.empty())
        return add_counts(event, histogram, plan.histograms[histogram], {counters, counters + hits});
      held[histogram].resize(plan.histograms[histogram].counters());
      for (int hit = 0; hit < hits; ++hit) ++held[histogram][counters[hit]];
    };
    Observation observation{event.step, plan.data.data(), values_.data(), {.trajectories = count}};
    KernelHistograms& by_kernel = observation.histograms;
    for (const Binning& binning : plan.histograms) {
      if (binning.value == Binning::kFilledByKernel) by_kernel.binnings[by_kernel.count++] = binning;
    }
    by_kernel.context = &add;
    by_kernel.add = [](void* context, int histogram, const std::int32_t* counters, int hits) {
      (*static_cast<decltype(add)*>(context))(histogram, counters, hits);
    };
    kernels_.observe(block_, event.point, observation);

    const int values = kernels_.sizes.values;
    routines_.sum_by_group(values_.data(), values, block_.stride, count, false, sums_.data());
    if (job().sums_squares)
      routines_.sum_by_group(values_.data(), values, block_.stride, count, true, &sums_[sums_.size() / 2]);
    tally_->add_sums(event, range_, sums_.data());

    for (int histogram = by_kernel.count; histogram < std::ssize(plan.histograms); ++histogram) {
      routines_.find_counters(values_.data(), block_.stride, plan.histograms[histogram], counters_.data());
      add(histogram, counters_.data(), count);
    }
    for (std::size_t histogram = 0; histogram < held.size(); ++histogram) {
      tally_->add_counts(event, histogram, [&](std::span<std::uint64_t> counts) {
        std::ranges::transform(held[histogram], counts, counts.begin(), std::plus<>());
      });
    }
    for (std::size_t i = 0; i < point.kept_values.size(); ++i) {
      const std::span<double> kept = tally_->kept(event, i, range_);
      const void* samples = &values_[job().real_bytes() * block_.stride * point.kept_values[i]];
      if (job().precision == Precision::float32) {
        std::copy_n(static_cast<const float*>(samples), kept.size(), kept.begin());
      } else {
        std::copy_n(static_cast<const double*>(samples), kept.size(), kept.begin());
      }
    }
  }

  /// Many hits on few counters are first gathered in private copies. Neighbouring trajectories take different
  /// copies, so that an increment does not wait for the one before.
  void add_counts(const RecordEvent& event, int histogram, const Binning& binning,
                  std::span<const std::int32_t> hits) {
    constexpr std::size_t kCopies = 4;
    static_assert(kLargestBlock / kCopies <= UINT16_MAX);
    if (hits.size() < kCopies * binning.counters() || hits.size() % kCopies != 0) {
      tally_->add_counts(event, histogram, [hits](std::span<std::uint64_t> counts) {
        for (const std::int32_t hit : hits) ++counts[hit];
      });
      return;
    }
    own_counts_.assign(kCopies * binning.counters(), 0);
    for (std::size_t first = 0; first < hits.size(); first += kCopies) {
      THERMOLEARN_UNROLL
      for (std::size_t copy = 0; copy < kCopies; ++copy) ++own_counts_[kCopies * hits[first + copy] + copy];
    }
    tally_->add_counts(event, histogram, [this](std::span<std::uint64_t> counts) {
      const std::uint16_t* copies = own_counts_.data();
      for (std::uint64_t& count : counts) {
        count += copies[0] + copies[1] + copies[2] + copies[3];
        copies += kCopies;
      }
    });
  }

  Target simd_;
  bool threads_to_spare_;
  double cache_bytes_;
  std::function<bool()> stopping_;
  std::int64_t unwatched_work_ = 0;
  SharedTally* tally_ = nullptr;
  KernelTable kernels_{};
  TallyRoutines routines_{};
  Buffer<double> parameters_;
  Range range_;
  Block block_;
  std::size_t state_bytes_ = 0;
  Buffer<std::byte> state_;
  Buffer<std::byte> inputs_;
  InputCache input_cache_;
  Buffer<std::byte> values_;
  Buffer<std::int32_t> counters_;
  std::vector<double> sums_;
  std::vector<std::uint16_t> own_counts_;
};

}  // namespace

std::unique_ptr<Worker> make_worker(Target simd, bool threads_to_spare, double cache_bytes) {
  return std::make_unique<CpuWorker>(simd, threads_to_spare, cache_bytes);
}

}  // namespace thermolearn::cpu

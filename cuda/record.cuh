// Takes records: one kernel observes the trajectories, sums their values and fills the histograms, so that
// the values never travel to global memory. A `Source` has load(at) and observe(loaded), which gives the
// values.
#pragma once

#include "cuda/device.cuh"
#include "cuda/record_task.hpp"

namespace thermolearn::gpu {

template <class Source>
concept KeepsValuesInMemory = Source::kValuesInMemory;

template <class Source>
class Recorder {
 public:
  using Real = typename Source::Real;
  static constexpr int kValues = Source::kValues;
  /// The values are staged in rounds. Each warp sums one of them, each lane for its own group.
  static constexpr int kRounds = (kValues + kStagedValues - 1) / kStagedValues;
  static constexpr int kUnrolledRounds = KeepsValuesInMemory<Source> ? 1 : kRounds;

  __device__ __forceinline__ Recorder(const Block& block, const RecordLaunch& records)
      : records_(records),
        task_(records.tasks[blockIdx.y]),
        first_trajectory_(block.first_trajectory),
        staged_(static_cast<Real*>(dynamic_shared())),
        on_chip_(
            reinterpret_cast<unsigned*>(staged_ + (kRounds > 1 ? kStagedValues : kValues) * kRecordThreads)) {
    for (int i = thread(); i < records.counters_on_chip; i += kRecordThreads) on_chip_[i] = 0;
  }

  [[nodiscard]] __device__ __forceinline__ const RecordTask& task() const { return task_; }

  __device__ __forceinline__ void record_chunk(Source& source, int chunk) {
    const int end = at_most_trajectories((chunk + 1) * kChunk);
    const auto load = [&](int at) { return source.load(at < end ? at : end - 1); };
    double sums[kRounds][2] = {};
    auto next = load(chunk * kChunk + thread());
    for (int first = chunk * kChunk; first < end; first += kRecordThreads) {
      const int at = first + thread();
      const auto loaded = next;
      next = load(at + kRecordThreads);
      const Array<Real, kValues>& values = source.observe(loaded);
      THERMOLEARN_UNROLL_BY(kUnrolledRounds)
      for (int round = 0; round < kRounds; ++round) {
        const int first_value = round * kStagedValues;
        __syncthreads();
        THERMOLEARN_UNROLL
        for (int i = 0; i < kStagedValues; ++i) {
          if (first_value + i < kValues)
            staged_[i * kRecordThreads + thread()] = at < end ? values[first_value + i] : 0;
        }
        __syncthreads();
        if (first_value + thread() / kGroups < kValues) add_staged(sums[round]);
        if (at < end) count_and_keep(at, round);
      }
    }
    const int rows = records_.sums_squares ? 2 * kValues : kValues;
    double* out = records_.chunk_sums +
                  (std::int64_t{blockIdx.y} * chunks_of(records_.trajectories) + chunk) * rows * kGroups;
    THERMOLEARN_UNROLL_BY(kUnrolledRounds)
    for (int i = 0; i < kRounds; ++i) {
      const int place = i * kRecordThreads + thread();
      if (place >= kValues * kGroups) break;
      out[place] = sums[i][0];
      if (records_.sums_squares) out[kValues * kGroups + place] = sums[i][1];
    }
  }

  __device__ __forceinline__ void hand_over_counts() const {
    __syncthreads();
    for (int index = task_.filled_by_kernel; index < task_.histogram_count; ++index) {
      const HistogramTask& histogram = task_.histograms[index];
      if (histogram.on_chip == HistogramTask::kInGlobalMemory) continue;
      const unsigned* counts = on_chip_ + histogram.on_chip;
      Counter* const counters = histogram.counters;
      for (int i = thread(), end = histogram.binning.counters(); i < end; i += kRecordThreads) {
        if (counts[i] != 0) atomicAdd(&counters[i], Counter{counts[i]});
      }
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }

  [[nodiscard]] __device__ __forceinline__ int at_most_trajectories(int count) const {
    return count < records_.trajectories ? count : records_.trajectories;
  }

  [[nodiscard]] __device__ __forceinline__ Real own(int value) const {
    return staged_[(kRounds == 1 ? value : value % kStagedValues) * kRecordThreads + thread()];
  }

  [[nodiscard]] __device__ __forceinline__ static bool is_staged(int value, int round) {
    return kRounds == 1 || value / kStagedValues == round;
  }

  __device__ __forceinline__ void add_staged(double (&sums)[2]) const {
    THERMOLEARN_UNROLL
    for (int first = 0; first < kRecordThreads; first += kGroups) {
      const double sample = staged_[thread() / kGroups * kRecordThreads + first + thread() % kGroups];
      sums[0] += sample;
      sums[1] = fma(sample, sample, sums[1]);
    }
  }

  __device__ __forceinline__ void count_and_keep(int at, int round) const {
    const std::uint64_t trajectory = first_trajectory_ + at;
    for (int index = task_.filled_by_kernel; index < task_.histogram_count; ++index) {
      const HistogramTask& histogram = task_.histograms[index];
      const Binning& binning = histogram.binning;
      if (!is_staged(binning.value, round)) continue;
      int counter =
          histogram.cell(own(binning.value), own(binning.label == Binning::kNoLabel ? 0 : binning.label));
      if (binning.by_group) counter = counter * kGroups + static_cast<int>(trajectory % kGroups);
      if (histogram.on_chip == HistogramTask::kInGlobalMemory) {
        atomicAdd(&histogram.counters[counter], Counter{1});
      } else {
        atomicAdd(&on_chip_[histogram.on_chip + counter], 1U);
      }
    }
    if (trajectory >= task_.keep) return;
    for (int i = 0; i < task_.kept_value_count; ++i) {
      if (is_staged(task_.kept_values[i], round))
        task_.kept[std::int64_t{task_.kept_stride} * i + at] = own(task_.kept_values[i]);
    }
  }

  const RecordLaunch& records_;
  RecordTask task_;
  std::uint64_t first_trajectory_;
  Real* staged_;  // [value][thread]
  unsigned* on_chip_;
};

/// Two blocks fit a multiprocessor's registers if the source is light: a trajectory has a few floats.
template <class Source>
__global__ void __launch_bounds__(kRecordThreads, Source::kIsLight ? 2 : 1)
    record_kernel(Block block, RecordLaunch records) {
  Recorder<Source> recorder(block, records);
  Source source(block, records, recorder.task());
  const int chunks = chunks_of(records.trajectories);
  for (auto chunk = static_cast<int>(blockIdx.x); chunk < chunks; chunk += static_cast<int>(gridDim.x))
    recorder.record_chunk(source, chunk);
  recorder.hand_over_counts();
}

}  // namespace thermolearn::gpu

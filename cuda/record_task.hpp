// What the host tells the kernel that takes records. All pointers are device pointers.
#pragma once

#include <cstdint>

#include "thermolearn/physics/kernel_table.hpp"

namespace thermolearn::gpu {

using Counter = unsigned long long;  // the type that atomicAdd takes

inline constexpr int kRecordThreads = 512;
/// So many values at a time pass between the threads, through shared memory.
inline constexpr int kStagedValues = kRecordThreads / kGroups;

/// Sums are first taken over chunks of this many trajectories, so their order of addition is fixed.
inline constexpr int kChunk = 8192;

THERMOLEARN_INLINE int chunks_of(int trajectories) { return (trajectories + kChunk - 1) / kChunk; }

struct HistogramTask {
  static constexpr int kInGlobalMemory = -1;

  Binning binning;
  CellFinder<float> in_single;
  CellFinder<double> in_double;
  Counter* counters;  // laid out as in the tally
  int on_chip;        // where its copy starts among a block's shared counters

  [[nodiscard]] THERMOLEARN_INLINE int cell(float sample, float sign) const {
    return static_cast<int>(in_single(sample, sign));
  }
  [[nodiscard]] THERMOLEARN_INLINE int cell(double sample, double sign) const {
    return static_cast<int>(in_double(sample, sign));
  }
};

/// One record of one point.
struct RecordTask {
  std::uint64_t step;
  int point;
  const double* data;  // a Physics::Record
  const HistogramTask* histograms;
  int histogram_count;
  int filled_by_kernel;  // the first histograms, which a network counts into itself
  const int* kept_values;
  int kept_value_count;
  std::uint64_t keep;
  double* kept;  // [kept value][kept_stride], by position in the block
  int kept_stride;
};

/// The records that fall on one step.
struct RecordLaunch {
  const RecordTask* tasks;
  int task_count;
  int trajectories;  // of the block, without its padding
  bool sums_squares;
  int counters_on_chip;  // of the task that has most
  double* chunk_sums;    // [task][chunk][row][position mod kGroups], to be written
  void* values;          // Real [value][stride]: where a network leaves what it observed
};

/// Writes sums[task][i], the sum over chunks of chunk_sums[task][chunk][i].
void add_chunks(const RecordLaunch& records, int sums_per_record, double* sums);

}  // namespace thermolearn::gpu

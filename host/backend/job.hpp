// What a back end is asked to simulate, and the tallies it returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "backend/kernel_choice.hpp"
#include "thermolearn/physics/binning.hpp"

namespace thermolearn {

/// A struct of doubles, as the numbers that a back end copies to its memory.
template <class Struct>
std::vector<double> as_numbers(const Struct& source) {
  static_assert(std::is_trivially_copyable_v<Struct> && sizeof(Struct) % sizeof(double) == 0);
  std::vector<double> numbers(sizeof(Struct) / sizeof(double));
  std::memcpy(numbers.data(), &source, sizeof source);
  return numbers;
}

struct RecordPlan {
  std::uint64_t step = 0;
  std::vector<double> data;  // a Physics::Record
  std::vector<Binning> histograms;
};

struct PointPlan {
  std::vector<double> parameters;   // a Physics::Parameters
  std::vector<RecordPlan> records;  // in order of time; the last one ends the run
  std::vector<int> kept_values;     // stored at every record, for the first `keep` trajectories
  std::size_t keep = 0;

  [[nodiscard]] std::uint64_t steps() const { return records.back().step; }
};

/// What one step of one trajectory involves.
struct Workload {
  std::int64_t weights = 1;
  double cost = 1;  // roughly, in steps of a single weight
};

/// Sweep points that share their kernel and their noise, the longest first.
struct Job {
  KernelChoice kernels;
  Precision precision = Precision::float32;
  NoiseSource noise;
  std::uint64_t trajectories = 0;
  std::vector<PointPlan> points;
  Workload workload{};
  bool sums_squares = false;

  [[nodiscard]] Sizes sizes() const { return kernels.on(Target::baseline, precision).sizes; }
  [[nodiscard]] std::size_t real_bytes() const {
    return precision == Precision::float32 ? sizeof(float) : sizeof(double);
  }
  [[nodiscard]] int sum_rows() const { return sizes().values * (sums_squares ? 2 : 1); }
  [[nodiscard]] std::vector<double> all_parameters() const;
  /// How many numbers the sums of all records of all points take.
  [[nodiscard]] std::size_t sum_count() const;
};

struct RecordTally {
  std::vector<double> sums;  // [value][group], then the same for the squares if the job asks
  std::vector<std::vector<std::uint64_t>> counts;  // [histogram][cell], or [histogram][cell][group]
  std::vector<double> kept;                        // [kept value][trajectory]
};

using PointTally = std::vector<RecordTally>;
using JobTally = std::vector<PointTally>;

JobTally empty_tally(const Job& job);

/// Adds one block's sums[point][record][row][position mod kGroups]. Floating-point addition depends on order,
/// so blocks must come in order. Returns false if a sum is not finite, that is, if a trajectory overflowed.
bool add_block_sums(JobTally& tally, std::uint64_t first_trajectory, const double* sums);

/// The histograms that the kernel fills, which come first among a record's.
KernelHistograms kernel_histograms(const RecordPlan& record, int trajectories);

/// Stores the part of a block that belongs to the kept trajectories. `samples` is one value's row.
void keep_samples(const Job& job, const PointPlan& point, std::size_t kept_index,
                  std::uint64_t first_trajectory, std::size_t count, const void* samples, RecordTally& tally);

}  // namespace thermolearn

// What a back end is asked to simulate.
#pragma once

#include <algorithm>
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
  std::vector<double> data;         // a Physics::Record
  std::vector<Binning> histograms;  // those that a network's kernel fills come first
};

struct PointPlan {
  std::vector<double> parameters;   // a Physics::Parameters
  std::vector<RecordPlan> records;  // in order of time; the last one ends the run
  std::vector<int> kept_values;     // stored at every record, for the first `keep` trajectories
  std::size_t keep = 0;

  [[nodiscard]] std::uint64_t steps() const { return records.back().step; }
};

/// Consecutive trajectories.
struct Range {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const { return first + count; }
  /// How many of them lie below `limit`.
  [[nodiscard]] std::uint64_t below(std::uint64_t limit) const {
    return std::clamp(limit, first, end()) - first;
  }
};

/// What one step of one trajectory involves.
struct Workload {
  std::int64_t weights = 1;
  double cost = 1;                     // roughly, in steps of a single weight
  std::int64_t numbers = 0;            // in the arrays of a large system
  double survey_cost = 0;              // of the start or of a record, where that can far exceed a step's
  std::int64_t gaussian_examples = 0;  // of a network that reads them again and again

  [[nodiscard]] Extent extent() const { return {weights, numbers}; }
  /// What limits the replicas of a block.
  [[nodiscard]] std::int64_t bulk() const { return std::max(weights, numbers / 2); }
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
  std::size_t sweep_point = 0;  // one that has these kernels

  [[nodiscard]] Sizes sizes() const { return kernels.on(Target::baseline, precision).sizes; }
  [[nodiscard]] std::size_t real_bytes() const {
    return precision == Precision::float32 ? sizeof(float) : sizeof(double);
  }
  [[nodiscard]] int sum_rows() const { return sizes().values * (sums_squares ? 2 : 1); }
  [[nodiscard]] std::vector<double> all_parameters() const;
  [[nodiscard]] std::size_t sums_per_record() const { return std::size_t{kGroups} * sum_rows(); }
};

}  // namespace thermolearn

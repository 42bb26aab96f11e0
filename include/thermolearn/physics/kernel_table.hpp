// What passes between a back end and a model's compiled kernels, for every shape of work.
#pragma once

#include "thermolearn/physics/binning.hpp"
#include "thermolearn/physics/random.hpp"

namespace thermolearn {

/// Running sums move into doubles whenever the step count is a multiple of this, wherever launches end.
inline constexpr int kFlushSteps = 256;

/// The most sweep points that one draw of noise drives.
inline constexpr int kMaxFusedPoints = 16;

/// How many numbers of each kind a trajectory has.
struct Sizes {
  int moving = 0;  // changed by a step
  int fixed = 0;   // set at the start, and read only by records
  int sums = 0;    // accumulated along the way
  int values = 0;  // reported at a record

  [[nodiscard]] THERMOLEARN_INLINE constexpr int fields() const { return moving + fixed + sums; }
};

/// A model's Physics classes. The host picks one by its position here.
template <class... Physics>
struct Variants {
  static constexpr bool kDoubleOnly = false;
};

struct Program;

/// Calls task(context, i) for every i below `tasks`, on any threads.
using ParallelFor = void (*)(int tasks, void (*task)(void* context, int index), void* context);

/// Lets the CPU leave a start, a step or a record that takes very long: `look` throws if it is to.
struct Watch {
  void (*look)(void* context, std::int64_t work) = nullptr;
  void* context = nullptr;

  THERMOLEARN_INLINE void spend(std::int64_t work) const {
    if (look != nullptr) [[unlikely]]
      look(context, work);
  }
};

/// How large a replica is.
struct Extent {
  std::int64_t weights = 1;
  std::int64_t numbers = 0;  // in the arrays of a large system
};

/// Room for the Gaussian inputs of a block's one team, which are quicker to read from a CPU's cache than to
/// draw again. They follow from the seed, so they are no part of the state.
struct InputCache {
  static constexpr int kOctetsAtOnce = 16;

  void* numbers = nullptr;
  std::int64_t octets = 0;  // of each lane, a multiple of that
  bool filled = false;
};

/// Trajectories in flight, for all the points of a job. The pointers are into the back end's memory, and this
/// memory is all the state there is between two launches.
struct Block {
  NoiseSource noise;
  std::uint64_t first_trajectory = 0;  // a multiple of the footprint's granularity
  int stride = 0;                      // trajectories, padded to such a multiple
  const double* parameters = nullptr;  // a Physics::Parameters for each point
  void* fields = nullptr;    // Real [point][moving, fixed, sums since the last flush][stride], then weights
  double* totals = nullptr;  // [point][flushed sums][stride]
  std::int64_t size = 1;     // weights of a network
  ParallelFor parallel_for = nullptr;  // set if there are CPU threads to spare for the parts of one network
  const Program* program = nullptr;    // of typed physics
  std::int64_t numbers = 0;            // of a large system
  Watch watch{};
  InputCache* inputs = nullptr;
};

/// The memory that one trajectory of one point takes in a block.
struct Footprint {
  int granularity;
  std::int64_t field_bytes;
  std::int64_t totals;
  bool skews = false;  // rows that lie a multiple of 4 kB apart would evict each other from a CPU's cache

  [[nodiscard]] THERMOLEARN_INLINE int padded(int count) const {
    return (count + granularity - 1) / granularity * granularity +
           (skews && count % 1024 == 0 ? granularity : 0);
  }
  [[nodiscard]] THERMOLEARN_INLINE double bytes() const {
    return static_cast<double>(field_bytes + 8 * totals);
  }
};

/// The histograms that a network's CPU kernel fills itself, from its weights or its examples.
struct KernelHistograms {
  static constexpr int kMost = 3;

  int count = 0;
  int trajectories = 0;  // of the block, without its padding
  Array<Binning, kMost> binnings{};
  void (*add)(void* context, int histogram, const std::int32_t* counters, int hits) = nullptr;
  void* context = nullptr;
};

struct Observation {
  std::uint64_t step;
  const double* record;  // a Physics::Record
  void* values;          // Real [value][stride], to be written
  KernelHistograms histograms;
};

namespace gpu {
struct RecordLaunch;
}

/// One Physics class, compiled for one precision and one kind of hardware.
struct KernelTable {
  Sizes sizes;
  int most_points;  // in one job
  Footprint (*footprint_of)(const Sizes& sizes, const Extent& extent);
  void (*start)(const Block& block, int points);
  /// Takes the first `points` points from step `from` to step `to`.
  void (*advance)(const Block& block, int points, std::uint64_t from, std::uint64_t to);
  /// The CPU writes a record's values for the back end to tally. The GPU tallies them on the way.
  void (*observe)(const Block& block, int point, const Observation& observation) = nullptr;
  void (*record)(const Block& block, const gpu::RecordLaunch& records) = nullptr;
  const Program* program = nullptr;

  [[nodiscard]] THERMOLEARN_INLINE Footprint footprint(const Extent& extent) const {
    return footprint_of(sizes, extent);
  }
};

}  // namespace thermolearn

// The SIMD code that no model owns, as plain functions for code that is built without SIMD flags.
#pragma once

#include "backend/kernel_choice.hpp"
#include "thermolearn/physics/binning.hpp"

namespace thermolearn::cpu {

/// `values` is what a kernel observed: Real [value][stride].
struct TallyRoutines {
  /// Writes sums[value][position mod kGroups] over the first `count` trajectories, of the values or their
  /// squares.
  void (*sum_by_group)(const void* values, int value_count, int stride, int count, bool squared,
                       double* sums);
  /// Writes the counter that each of the `stride` trajectories increments.
  void (*find_counters)(const void* values, int stride, const Binning& binning, std::int32_t* counters);
};

template <Target Hardware>
TallyRoutines tally_routines(Precision precision);

}  // namespace thermolearn::cpu

// Sums and histograms of observed values, on the device. All pointers are device pointers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/kernel_choice.hpp"
#include "thermolearn/physics/binning.hpp"

namespace thermolearn::gpu {

/// What a kernel observed: Real values[value][stride], of which `count` trajectories are real.
struct Observed {
  const void* values;
  Precision precision;
  int value_count;
  int sum_rows;  // the values, or the values and then their squares
  int stride;
  int count;
};

/// Sums are first taken over chunks of this many trajectories, so their order of addition is fixed.
inline constexpr int kChunk = 16384;

inline int chunks_of(int trajectories) { return (trajectories + kChunk - 1) / kChunk; }

/// Writes chunk_sums[chunk][row][position mod kGroups].
void sum_chunks(const Observed& observed, double* chunk_sums);

/// Adds to counters[cell][group], whether or not the binning asks for groups: a warp's threads then never
/// meet at one address.
void count_by_group(const Observed& observed, const Binning& binning, Counter* counters);

/// Writes sums[i], the sum over chunks of chunk_sums[chunk][i].
void add_chunks(const double* chunk_sums, int chunks, int sum_count, double* sums);

/// Writes pooled[cell], the sum over groups of counters[cell][group].
void pool_groups(const Counter* counters, std::size_t cells, Counter* pooled);

}  // namespace thermolearn::gpu

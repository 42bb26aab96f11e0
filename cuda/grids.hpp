// The grids of the kernels for small systems and for records, whether nvcc or NVRTC compiled them.
#pragma once

#include <algorithm>

#include "cuda/launch.hpp"
#include "cuda/record_task.hpp"

namespace thermolearn::gpu {

using StartKernel = void (*)(Block block, int points);
using AdvanceKernel = void (*)(Block block, int first_point, std::uint64_t from, std::uint64_t to);
using RecordKernel = void (*)(Block block, RecordLaunch records);

/// The most points that one thread takes.
inline constexpr int kWidestFusion = 8;

template <class Real>
Footprint small_system_footprint(const Sizes& sizes, const Extent& /*extent*/) {
  return {kThreadsPerBlock, sizes.fields() * std::int64_t{sizeof(Real)}, sizes.sums};
}

inline void launch_start(StartKernel kernel, const Block& block, int points) {
  launch("starting trajectories", kernel, {blocks_of(block.stride / kThreadsPerBlock)}, block, points);
}

/// Covers the points with the widest kernels that fit. `fused(width)` gives the kernel for a power of two.
template <class Fused>
void launch_advance(Fused fused, int widest, const Block& block, int points, std::uint64_t from,
                    std::uint64_t to) {
  for (int first = 0, width = widest; first < points; width /= 2) {
    const int rows = (points - first) / width;
    if (rows == 0) continue;
    launch("advancing trajectories", fused(width), {blocks_of(block.stride / kThreadsPerBlock, rows)}, block,
           first, from, to);
    first += rows * width;
  }
}

/// The shared memory in which the record kernel stages values. Its counters follow.
inline std::size_t staging_bytes(int values, std::size_t real_bytes) {
  return real_bytes * std::min(values, kStagedValues) * kRecordThreads;
}

/// With many tasks a block takes several chunks, and so hands over its counters less often.
inline void launch_records(RecordKernel kernel, int values, std::size_t real_bytes, const Block& block,
                           const RecordLaunch& records) {
  const int columns =
      std::clamp(2 * multiprocessors() / records.task_count, 1, chunks_of(records.trajectories));
  launch("taking records", kernel,
         {blocks_of(columns, records.task_count), kRecordThreads,
          staging_bytes(values, real_bytes) + sizeof(unsigned) * records.counters_on_chip},
         block, records);
}

}  // namespace thermolearn::gpu

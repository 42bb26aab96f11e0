// Takes a record from values that a team's kernel has left in global memory.
#pragma once

#include "cuda/grids.hpp"
#include "cuda/record.cuh"

namespace thermolearn::gpu {

/// The source of record.cuh.
template <class Precision, int Values>
class Observed {
 public:
  using Real = Precision;
  using Loaded = int;  // two sets of many values would not fit in the registers
  static constexpr int kValues = Values;
  static constexpr bool kIsLight = sizeof(Real) == sizeof(float);

  __device__ __forceinline__ Observed(const Block& block, const RecordLaunch& records,
                                      const RecordTask& /*task*/)
      : values_(static_cast<const Real*>(records.values)), stride_(block.stride) {}

  [[nodiscard]] __device__ __forceinline__ static int load(int at) { return at; }

  [[nodiscard]] __device__ __forceinline__ Array<Real, Values> observe(int at) const {
    Array<Real, Values> values;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Values; ++i) values[i] = values_[stride_ * i + at];
    return values;
  }

 private:
  const Real* values_;
  std::int64_t stride_;
};

template <class Real, int Values>
__device__ __forceinline__ void leave_values(const Array<Real, Values>& values, const Block& block,
                                             const RecordLaunch& records, int position) {
  THERMOLEARN_UNROLL
  for (int i = 0; i < Values; ++i)
    static_cast<Real*>(records.values)[std::int64_t{block.stride} * i + position] = values[i];
}

template <class Real, int Values>
void record_values(const Block& block, const RecordLaunch& records) {
  launch_records(record_kernel<Observed<Real, Values>>, Values, sizeof(Real), block, records);
}

}  // namespace thermolearn::gpu

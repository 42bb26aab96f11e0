#include "cuda/launch.hpp"
#include "cuda/tally.hpp"

namespace thermolearn::gpu {
namespace {

/// A block takes one chunk of one value. A thread's trajectories all belong to the same group.
template <class Real>
__global__ void __launch_bounds__(kThreadsPerBlock) sum_kernel(Observed observed, double* chunk_sums) {
  __shared__ double by_thread[kThreadsPerBlock];
  const auto thread = static_cast<int>(threadIdx.x);
  const auto chunk = static_cast<int>(blockIdx.x);
  const auto row = static_cast<int>(blockIdx.y);
  const int value = row % observed.value_count;
  const Real* samples = static_cast<const Real*>(observed.values) + std::int64_t{observed.stride} * value;
  const int end = observed.count < (chunk + 1) * kChunk ? observed.count : (chunk + 1) * kChunk;

  double sum = 0;
  for (int at = chunk * kChunk + thread; at < end; at += kThreadsPerBlock) {
    const double sample = samples[at];
    sum += row == value ? sample : sample * sample;
  }
  by_thread[thread] = sum;
  __syncthreads();
  if (thread >= kGroups) return;
  for (int other = thread + kGroups; other < kThreadsPerBlock; other += kGroups) sum += by_thread[other];
  chunk_sums[(chunk * observed.sum_rows + row) * kGroups + thread] = sum;
}

template <class Real>
__global__ void __launch_bounds__(kThreadsPerBlock)
    count_kernel(Observed observed, Binning binning, Counter* counters) {
  const auto at = static_cast<int>(blockIdx.x * kThreadsPerBlock + threadIdx.x);
  if (at >= observed.count) return;
  const Real* column = static_cast<const Real*>(observed.values) + at;
  const std::int64_t stride = observed.stride;
  const Real sign = binning.labels() == 1 ? Real(0) : column[stride * binning.label];
  const auto cell = static_cast<int>(binning.cell(column[stride * binning.value], sign));
  atomicAdd(&counters[cell * kGroups + at % kGroups], Counter{1});
}

}  // namespace

void sum_chunks(const Observed& observed, double* chunk_sums) {
  launch("summing values", observed.precision == Precision::float32 ? sum_kernel<float> : sum_kernel<double>,
         grid_of(chunks_of(observed.count), observed.sum_rows), observed, chunk_sums);
}

void count_by_group(const Observed& observed, const Binning& binning, Counter* counters) {
  launch("filling a histogram",
         observed.precision == Precision::float32 ? count_kernel<float> : count_kernel<double>,
         grid_of(observed.stride / kThreadsPerBlock), observed, binning, counters);
}

}  // namespace thermolearn::gpu

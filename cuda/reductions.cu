// The reduction that Thrust does. Thrust is slow to compile, so no other file includes it.
#include <thrust/execution_policy.h>
#include <thrust/tabulate.h>

#include "cuda/record_task.hpp"

namespace thermolearn::gpu {
namespace {

struct SumOverChunks {
  const double* chunk_sums;
  int chunks;
  int sums_per_record;

  THERMOLEARN_INLINE double operator()(std::int64_t index) const {
    constexpr int kAtOnce = 32;  // loads in flight
    const double* terms =
        chunk_sums + index / sums_per_record * sums_per_record * chunks + index % sums_per_record;
    double sum = 0;
    for (int first = 0; first < chunks; first += kAtOnce) {
      double loaded[kAtOnce];
      for (int i = 0; i < kAtOnce; ++i)
        loaded[i] = first + i < chunks ? terms[std::int64_t{sums_per_record} * (first + i)] : 0;
      for (const double term : loaded) sum += term;
    }
    return sum;
  }
};

}  // namespace

// Each sum is taken by one thread, so it rounds alike on every GPU, which reduce_by_key does not promise.
void add_chunks(const RecordLaunch& records, int sums_per_record, double* sums) {
#ifdef __CUDACC__
  const auto without_waiting = thrust::cuda::par_nosync.on(cudaStreamPerThread);
#else
  const auto without_waiting = thrust::device;
#endif
  thrust::tabulate(without_waiting, sums, sums + std::int64_t{records.task_count} * sums_per_record,
                   SumOverChunks{records.chunk_sums, chunks_of(records.trajectories), sums_per_record});
}

}  // namespace thermolearn::gpu

// The reductions that Thrust does. Thrust is slow to compile, so no other file includes it.
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/tabulate.h>

#include "cuda/tally.hpp"

namespace thermolearn::gpu {
namespace {

#ifdef __CUDACC__
constexpr auto kWithoutWaiting = thrust::cuda::par_nosync;
#else
constexpr auto kWithoutWaiting = thrust::device;
#endif

struct SumOverChunks {
  const double* chunk_sums;
  int chunks;
  int sum_count;

  THERMOLEARN_INLINE double operator()(std::int64_t index) const {
    double sum = 0;
    for (int chunk = 0; chunk < chunks; ++chunk, index += sum_count) sum += chunk_sums[index];
    return sum;
  }
};

struct CellOfCounter {
  THERMOLEARN_INLINE std::int64_t operator()(std::int64_t counter) const { return counter / kGroups; }
};

}  // namespace

// Each sum is taken by one thread, so it rounds alike on every GPU, which reduce_by_key does not promise.
void add_chunks(const double* chunk_sums, int chunks, int sum_count, double* sums) {
  thrust::tabulate(kWithoutWaiting, sums, sums + sum_count, SumOverChunks{chunk_sums, chunks, sum_count});
}

void pool_groups(const Counter* counters, std::size_t cells, Counter* pooled) {
  const auto keys =
      thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), CellOfCounter{});
  thrust::reduce_by_key(thrust::device, keys, keys + static_cast<std::int64_t>(cells * kGroups), counters,
                        thrust::make_discard_iterator(), pooled);
}

}  // namespace thermolearn::gpu

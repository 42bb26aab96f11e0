// The GPU's team for physics/network.hpp: part of a warp, a block or several blocks, by the network's size.
// Each thread owns a run of octets of one lane, and touches no other thread's weights.
#pragma once

#include <utility>

#include "cuda/launch.hpp"
#include "cuda/record_task.hpp"
#include "cuda/sources.cuh"

#ifdef __CUDACC__  // the tests' emulator supplies its own
#include <cooperative_groups.h>

namespace thermolearn::gpu {

__device__ __forceinline__ void wait_for_grid() { cooperative_groups::this_grid().sync(); }

}  // namespace thermolearn::gpu
#endif

namespace thermolearn::gpu {

inline constexpr int kWarp = 32;
inline constexpr int kMostSums = 8;

struct TeamShape {
  int threads;  // of a replica: a power of two up to a block, or whole blocks
  int octets;   // of a thread, at most
  bool on_chip;

  [[nodiscard]] THERMOLEARN_INLINE int blocks() const {
    return (threads + kThreadsPerBlock - 1) / kThreadsPerBlock;
  }
};

/// The widest access to memory.
template <class Real>
struct alignas(16) Piece {
  static constexpr int kSize = 16 / sizeof(Real);
  Real numbers[kSize];
};

/// Where a launch's threads keep things in global memory.
template <class Real>
struct TeamMemory {
  Piece<Real>* weights;  // [block][octet][field][piece][thread]
  Real* block_sums;      // [block][2][kMostSums], for teams of several blocks
  int first_block;
};

/// The histograms that a record's passes count into.
struct TeamHistograms {
  const HistogramTask* tasks = nullptr;
  int count = 0;
  int replicas = 0;  // of the block, without its padding
};

template <class Real, int Fields>
class Team {
 public:
  using Lane = Real;
  static constexpr int kPieces = kOctet / Piece<Real>::kSize;
  /// Shared memory starts with the warps' sums, twice, so that one barrier for each sum is enough.
  static constexpr int kWarpSums = 2 * kMostSums * kThreadsPerBlock / kWarp;

  __device__ __forceinline__ Team(const Block& block, const TeamShape& shape, const TeamMemory<Real>& memory,
                                  const TeamHistograms& histograms = {})
      : shape_(shape),
        block_index_(memory.first_block + static_cast<int>(blockIdx.x)),
        member_(thread() % shape.threads),
        replica_(block.first_trajectory + position()),
        streams_{block.noise, 0, NetworkLayout(block.size)},
        weights_(memory.weights + std::int64_t{block_index_} * pieces_per_thread() * kThreadsPerBlock +
                 threadIdx.x),
        block_sums_(memory.block_sums),
        histograms_(histograms) {
    const NetworkLayout& layout = streams_.layout;
    streams_.lane = replica_ * layout.lanes + member_ % layout.lanes;
    first_octet_ = member_ / layout.lanes * shape.octets;
    end_octet_ = first_octet_ + shape.octets < layout.octets ? first_octet_ + shape.octets : layout.octets;

    // A warp that holds unused places masks one octet in all its threads, or it would take each octet twice.
    const int last_run = (layout.octets - 1) / shape.octets;
    if (layout.has_unused_places() && member_ / kWarp == last_run * layout.lanes / kWarp)
      masked_octet_ = first_octet_ + (layout.octets - 1) % shape.octets;
    for (int place = 0; place < kOctet; ++place)
      places_present_ +=
          end_octet_ < layout.octets || member_ % layout.lanes < layout.lanes_present(place) ? 1 : 0;
  }

  [[nodiscard]] __device__ __forceinline__ int thread() const {
    return block_index_ * kThreadsPerBlock + static_cast<int>(threadIdx.x);
  }
  /// Of the replica in the block of trajectories.
  [[nodiscard]] __device__ __forceinline__ int position() const { return thread() / shape_.threads; }
  [[nodiscard]] __device__ __forceinline__ bool leads() const { return member_ == 0; }

  /// Runs `work` with the weights in shared memory, if they fit.
  template <class Work>
  __device__ __forceinline__ void with_weights_on_chip(Work work) {
    Piece<Real>* const in_global = weights_;
    const int pieces = shape_.on_chip ? (end_octet_ - first_octet_) * Fields * kPieces : 0;
    if (shape_.on_chip) weights_ = reinterpret_cast<Piece<Real>*>(warp_sums() + kWarpSums) + threadIdx.x;
    for (int i = 0; i < pieces; ++i) weights_[i * kThreadsPerBlock] = in_global[i * kThreadsPerBlock];
    work();
    for (int i = 0; i < pieces; ++i) in_global[i * kThreadsPerBlock] = weights_[i * kThreadsPerBlock];
    weights_ = in_global;
  }

  template <int Sums, unsigned Writes, class Body, class... Sources>
  __device__ __forceinline__ Array<Real, Sums> sum(const Body& body, const Sources&... sources) {
    static_assert(Sums <= kMostSums);
    Array<Real, Sums> sums{};
    pass<Writes>(sums, body, std::make_integer_sequence<int, sizeof...(Sources)>(), sources...);
    if constexpr (Sums > 0) add_up(sums);
    return sums;
  }

  template <int Sums, class Body, class... Sources>
  __device__ __forceinline__ Array<Real, Sums> survey(const Body& body, const Sources&... sources) {
    return sum<Sums, 0>(body, sources...);
  }

  [[nodiscard]] __device__ __forceinline__ Real normal(Purpose purpose, std::uint64_t index) const {
    return one_normal<Real>({streams_.source, purpose}, replica_, index);
  }
  [[nodiscard]] __device__ __forceinline__ Real uniform(Purpose purpose, std::uint64_t index) const {
    return one_uniform<Real>({streams_.source, purpose}, replica_, index);
  }

  [[nodiscard]] __device__ __forceinline__ Signs choose(std::uint64_t step, std::uint64_t examples) const {
    return {Purpose::inputs, 0,
            draw_words({streams_.source, Purpose::example_choice}, replica_, step)[0] * examples >> 32};
  }

  [[nodiscard]] __device__ __forceinline__ bool has_histogram(int histogram) const {
    return histogram < histograms_.count;
  }

  __device__ __forceinline__ void count(int histogram, Real sample, Real present) const {
    if (!has_histogram(histogram) || present == 0 || position() >= histograms_.replicas) return;
    const HistogramTask& task = histograms_.tasks[histogram];
    atomicAdd(&task.counters[task.cell(sample, sample) * kGroups + replica_ % kGroups], Counter{1});
  }

  __device__ __forceinline__ void count_once(int histogram, Real sample) const {
    count(histogram, sample, leads() ? 1 : 0);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ int pieces_per_thread() const {
    return shape_.octets * Fields * kPieces;
  }
  [[nodiscard]] __device__ __forceinline__ static Real* warp_sums() {
    return static_cast<Real*>(dynamic_shared());
  }

  [[nodiscard]] __device__ __forceinline__ Array<Real, kOctet> where_present(
      Array<Real, kOctet> numbers) const {
    THERMOLEARN_UNROLL
    for (int place = 0; place < kOctet; ++place) {
      if (place >= places_present_) numbers[place] = 0;
    }
    return numbers;
  }

  template <unsigned Writes, class Sums, class Body, int... Places, class... Sources>
  __device__ __forceinline__ void pass(Sums& sums, const Body& body,
                                       std::integer_sequence<int, Places...> /*places*/,
                                       const Sources&... sources) {
    Piece<Real>* stored = weights_;
    for (int octet = first_octet_; octet < end_octet_;) {
      int end = end_octet_;
      [[maybe_unused]] const Opening at{streams_, octet, end_octet_ - octet, end};
      [&](auto... readers) {
        while (true) {
          const int stop = octet <= masked_octet_ && masked_octet_ < end ? masked_octet_ : end;
#pragma unroll 1
          for (; octet < stop; ++octet) visit<Writes>(stored, sums, body, readers.next()...);
          if (octet == end) return;
          visit<Writes>(stored, sums, body, where_present(readers.next())...);
          ++octet;
        }
      }(open<Real>(sources, at, &drawn_signs_[Places])...);
    }
  }

  /// One octet; `stored` moves on to the next.
  template <unsigned Writes, class Sums, class Body, class... Numbers>
  __device__ __forceinline__ static void visit(Piece<Real>*& stored, Sums& sums, const Body& body,
                                               const Numbers&... numbers) {
    THERMOLEARN_UNROLL
    for (int piece = 0; piece < kPieces; ++piece) {
      Piece<Real> fields[Fields];
      THERMOLEARN_UNROLL
      for (int field = 0; field < Fields; ++field)
        fields[field] = stored[(field * kPieces + piece) * kThreadsPerBlock];
      THERMOLEARN_UNROLL
      for (int i = 0; i < Piece<Real>::kSize; ++i) {
        Array<Real, Fields> weight;
        THERMOLEARN_UNROLL
        for (int field = 0; field < Fields; ++field) weight[field] = fields[field].numbers[i];
        body(weight, sums, numbers[piece * Piece<Real>::kSize + i]...);
        THERMOLEARN_UNROLL
        for (int field = 0; field < Fields; ++field) fields[field].numbers[i] = weight[field];
      }
      THERMOLEARN_UNROLL
      for (int field = 0; field < Fields; ++field) {
        if ((Writes >> field & 1) != 0) stored[(field * kPieces + piece) * kThreadsPerBlock] = fields[field];
      }
    }
    stored += Fields * kPieces * kThreadsPerBlock;
  }

  /// Every member ends with the same bits, so all take the same decisions.
  template <int Sums>
  __device__ __forceinline__ void add_up(Array<Real, Sums>& sums) {
    add_within_block(sums);
    if (shape_.threads <= kThreadsPerBlock) return;
    const int first_block = block_index_ - block_index_ % shape_.blocks();
    grid_turn_ ^= 1;
    const auto slot = [this](int block, int i) -> Real& {
      return block_sums_[(2 * block + grid_turn_) * kMostSums + i];
    };
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) {
      if (threadIdx.x == 0) slot(block_index_, i) = sums[i];
    }
    wait_for_grid();
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i)
      sums[i] = static_cast<int>(threadIdx.x) < shape_.blocks()
                    ? slot(first_block + static_cast<int>(threadIdx.x), i)
                    : 0;
    add_within_block(sums);
  }

  template <int Most, int Sums>
  __device__ __forceinline__ static void add_over_lanes(Array<Real, Sums>& sums, int lanes) {
    THERMOLEARN_UNROLL
    for (int distance = 1; distance < Most; distance *= 2) {
      if (distance >= lanes) return;
      THERMOLEARN_UNROLL
      for (int i = 0; i < Sums; ++i) sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
    }
  }

  template <int Sums>
  __device__ __forceinline__ void add_within_block(Array<Real, Sums>& sums) {
    constexpr int kWarps = kThreadsPerBlock / kWarp;
    if (shape_.threads <= kWarp) {
      add_over_lanes<kWarp>(sums, shape_.threads);
      return;
    }
    add_over_lanes<kWarp>(sums, kWarp);
    block_turn_ ^= kWarpSums / 2;
    Real* of_warps = warp_sums() + block_turn_;
    const auto warp = static_cast<int>(threadIdx.x / kWarp);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) {
      if (threadIdx.x % kWarp == 0) of_warps[i * kWarps + warp] = sums[i];
    }
    __syncthreads();
    const int warps = shape_.threads < kThreadsPerBlock ? shape_.threads / kWarp : kWarps;
    const int other = warp ^ static_cast<int>(threadIdx.x & (warps - 1));
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) sums[i] = of_warps[i * kWarps + other];
    add_over_lanes<kWarps>(sums, warps);
  }

  TeamShape shape_;
  int block_index_;
  int member_;
  std::uint64_t replica_;
  LaneStreams streams_;
  Piece<Real>* weights_;
  Real* block_sums_;
  TeamHistograms histograms_;
  int first_octet_;
  int end_octet_;
  int masked_octet_ = -1;
  int places_present_ = 0;  // in the masked octet
  DrawnSigns drawn_signs_[kSourceCaches + 1];
  int block_turn_ = 0;
  int grid_turn_ = 0;
};

}  // namespace thermolearn::gpu

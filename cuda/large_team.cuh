// The GPU's team for physics/large_system.hpp: one thread, or the threads of one block. The arrays stay in
// global memory, and a barrier on either side of a body orders the accesses to them.
#pragma once

#include "cuda/device.cuh"
#include "cuda/sources.cuh"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::gpu {

template <class Real, bool IsSpread>
class LargeTeam : public SharedTables<Real> {
 public:
  using Lane = Real;
  using Number = Real;
  using Numbers = Strided<Real>;
  static constexpr int kTileColumns = 4;
  static constexpr int kRowsAtOnce = 1 << 30;

  __device__ __forceinline__ LargeTeam(const Block& block, int members)
      : members_(members),
        member_(members == 1 ? 0 : static_cast<int>(threadIdx.x)),
        position_(static_cast<int>(members == 1 ? blockIdx.x * kThreadsPerBlock + threadIdx.x : blockIdx.x)),
        replica_(block.first_trajectory + position_),
        source_(block.noise),
        memory_{static_cast<Real*>(block.fields) + (members == 1 ? 1 : block.numbers) * position_,
                members == 1 ? block.stride : 1} {}

  [[nodiscard]] __device__ __forceinline__ int position() const { return position_; }
  [[nodiscard]] __device__ __forceinline__ bool leads() const { return member_ == 0; }
  __device__ __forceinline__ void spend(std::int64_t /*work*/) const {}

  [[nodiscard]] __device__ __forceinline__ auto array(double offset) const {
    if constexpr (IsSpread) {
      return memory_.first + whole(offset);
    } else {
      return memory_ + whole(offset);
    }
  }

  template <class Body>
  __device__ __forceinline__ void each(int count, const Body& body) const {
    wait();
    THERMOLEARN_ROLLED
    for (int i = member_; i < count; i += members_) body(i);
    wait();
  }

  template <class Body>
  __device__ __forceinline__ void each_pair(int outer, int inner, const Body& body) const {
    each(outer * inner, [&](int i) { body(i % outer, i / outer); });
  }

  __device__ __forceinline__ static void prefetch(const Real& /*number*/) {}

  template <class Body>
  __device__ __forceinline__ void once(const Body& body) const {
    each(1, [&](int /*i*/) { body(); });
  }

  template <int Sums, class Body>
  [[nodiscard]] __device__ __forceinline__ Array<Real, Sums> sum(int count, const Body& body) const {
    Array<Real, Sums> sums{};
    each(count, [&](int i) { body(i, sums); });
    if (members_ == 1) return sums;
    constexpr int kWarp = 32;
    __shared__ Real of_warps[Sums + (Sums == 0 ? 1 : 0)][kThreadsPerBlock / kWarp];
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) {
      THERMOLEARN_UNROLL
      for (int distance = 1; distance < kWarp; distance *= 2)
        sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
      if (member_ % kWarp == 0) of_warps[i][member_ / kWarp] = sums[i];
    }
    if (members_ == kWarp || Sums == 0) return sums;
    wait();
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) {
      sums[i] = 0;
      for (int warp = 0; warp < members_ / kWarp; ++warp) sums[i] += of_warps[i][warp];
    }
    return sums;
  }

  template <int Sums, class Body>
  __device__ __forceinline__ Array<Real, Sums> normals(int count, const Normals& source,
                                                       const Body& body) const {
    const LaneStreams streams{source_, replica_, NetworkLayout(count, 1)};
    return sum<Sums>(streams.layout.octets, [&](int octet, auto& sums) {
      const Array<Real, kOctet> drawn = octet_of(source, streams, octet);
      THERMOLEARN_UNROLL
      for (int place = 0; place < kOctet; ++place) {
        if (octet * kOctet + place < count) body(octet * kOctet + place, drawn[place], sums);
      }
    });
  }

  [[nodiscard]] __device__ __forceinline__ Array<Real, kUniformsAtOnce> uniforms(Purpose purpose,
                                                                                 std::uint64_t draw) const {
    return four_uniforms({source_, purpose}, replica_, draw);
  }

  [[nodiscard]] __device__ __forceinline__ Array<Choice<Real>, 2> choices(Purpose purpose, Real high,
                                                                          Real low, int bits) const {
    const std::uint32_t draw = (static_cast<std::uint32_t>(high) << 16) + static_cast<std::uint32_t>(low);
    if constexpr (sizeof(Real) == sizeof(float)) {
      const auto words = draw_words({source_, purpose}, replica_, draw);
      const auto from = [&](int i) {
        return Choice<Real>{static_cast<Real>(words[i] >> (32 - bits)), uniform(words[i] << bits),
                            uniform(words[i + 1])};
      };
      return {{from(0), from(2)}};
    } else {
      const auto u = uniforms(purpose, draw);
      return {{choice_from(u[0], u[1], bits), choice_from(u[2], u[3], bits)}};
    }
  }

  template <class Body>
  __device__ __forceinline__ int comparing_with(const Coarse* b, int count, const Body& body) const {
    return body([&](const Coarse* a) {
      return static_cast<int>(sum<1>(count, [=](int i, auto& sums) { sums[0] += a[i] > b[i] ? 1 : 0; })[0]);
    });
  }

  template <class Body>
  __device__ __forceinline__ Real coarsen(Coarse* coarse, int count, Real scale, const Body& body) const {
    return sum<1>(count, [&](int i, auto& sums) {
      coarse[i] = static_cast<Coarse>(
          at_most(at_least(scale * body(i, sums[0]), Real(-kLargestCoarse)), Real(kLargestCoarse)));
    })[0];
  }

  __device__ __forceinline__ void negate(Coarse* a, int count) const {
    each(count, [=](int i) { a[i] = static_cast<Coarse>(-a[i]); });
  }

  __device__ __forceinline__ void fill_normals(Real* numbers, int count, Purpose purpose) const {
    each(count / kOctet, [&](int i) {
      const LaneStreams streams{source_, replica_ * kSpread + i % kSpread, NetworkLayout(count, kSpread)};
      spread(numbers, i, octet_of(normals_for(purpose, 0), streams, i / kSpread));
    });
  }

  __device__ __forceinline__ void fill_uniforms(Real* numbers, int count, Purpose purpose,
                                                std::uint64_t index) const {
    each(count / kUniformsAtOnce, [&](int i) {
      spread(numbers, i,
             four_uniforms({source_, purpose}, replica_ * kSpread + i % kSpread,
                           index * (count / (kSpread * kUniformsAtOnce)) + i / kSpread));
    });
  }

 private:
  __device__ __forceinline__ void wait() const {
    if (members_ > 1) __syncthreads();
  }

  __device__ __forceinline__ static Array<Real, kOctet> octet_of(const Normals& source,
                                                                 const LaneStreams& streams, int octet) {
    int end = octet + 1;
    return NormalReader<Real>(source, streams, octet, end).next();
  }

  __device__ __forceinline__ static Array<Real, kUniformsAtOnce> four_uniforms(const Stream& stream,
                                                                               std::uint64_t lane,
                                                                               std::uint64_t draw) {
    constexpr int kDraws = kUniformsAtOnce / kUniformsPerDraw<Real>;
    Array<Real, kUniformsAtOnce> numbers;
    THERMOLEARN_UNROLL
    for (int i = 0; i < kDraws; ++i)
      draw_uniforms(stream, lane, draw * kDraws + i, &numbers[i * kUniformsPerDraw<Real>]);
    return numbers;
  }

  template <int Count>
  __device__ __forceinline__ static void spread(Real* numbers, int i, const Array<Real, Count>& drawn) {
    THERMOLEARN_UNROLL
    for (int row = 0; row < Count; ++row)
      numbers[(i / kSpread * Count + row) * kSpread + i % kSpread] = drawn[row];
  }

  int members_;
  int member_;
  int position_;
  std::uint64_t replica_;
  NoiseSource source_;
  Strided<Real> memory_;
};

}  // namespace thermolearn::gpu

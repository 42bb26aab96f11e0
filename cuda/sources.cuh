// Reads the sources of physics/network.hpp for one lane. `open` positions a reader at an octet and lowers
// `end` to where it must be opened again; `next` gives one octet's numbers after another.
#pragma once

#include "cuda/noise.cuh"
#include "thermolearn/physics/network.hpp"

namespace thermolearn::gpu {

struct LaneStreams {
  NoiseSource source;
  std::uint64_t lane;  // draws as the trajectory of this number would
  NetworkLayout layout;
};

template <class Real>
class NormalReader {
 public:
  __device__ __forceinline__ NormalReader(const Normals& normals, const LaneStreams& streams, int octet,
                                          int& end)
      : stream_{streams.source, normals.purpose}, lane_(streams.lane) {
    const std::uint64_t draw = (normals.index * streams.layout.octets + octet) * kDraws;
    high_ = draw >> 32 << 32;
    low_ = static_cast<std::uint32_t>(draw);
    // While only the low word moves, the compiler lifts most of Philox's first rounds out of the loop.
    const std::uint32_t octets_to_wrap = ~low_ / kDraws;
    if (octets_to_wrap < static_cast<std::uint32_t>(end - octet - 1))
      end = octet + 1 + static_cast<int>(octets_to_wrap);
  }

  __device__ __forceinline__ Array<Real, kOctet> next() {
    Array<Real, kOctet> numbers;
    THERMOLEARN_UNROLL
    for (int i = 0; i < kDraws; ++i)
      draw_normals(stream_, lane_, high_ | low_++, &numbers[i * kNormalsPerDraw<Real>]);
    return numbers;
  }

 private:
  static constexpr int kDraws = kOctet / kNormalsPerDraw<Real>;
  Stream stream_;
  std::uint64_t lane_;
  std::uint64_t high_;
  std::uint32_t low_;
};

template <class Real>
class SignReader {
 public:
  __device__ __forceinline__ SignReader(const Signs& signs, const LaneStreams& streams, int octet, int& end) {
    const std::uint64_t byte = signs.example * streams.layout.sign_bytes() + octet;
    const auto words = draw_words({streams.source, signs.purpose}, streams.lane, byte / kOctetsPerSignDraw);
    const auto skipped = static_cast<int>(byte % kOctetsPerSignDraw);
    low_ = std::uint64_t{words[1]} << 32 | words[0];
    high_ = std::uint64_t{words[3]} << 32 | words[2];
    if (skipped >= 8) low_ = high_;
    if (skipped % 8 != 0) drop(skipped % 8 * kOctet);
    if (octet + kOctetsPerSignDraw - skipped < end) end = octet + kOctetsPerSignDraw - skipped;
  }

  __device__ __forceinline__ Array<Real, kOctet> next() {
    Array<Real, kOctet> signs;
    THERMOLEARN_UNROLL
    for (int place = 0; place < kOctet; ++place)
      signs[place] = (static_cast<std::uint32_t>(low_) >> place & 1) != 0 ? Real(-1) : Real(1);
    drop(kOctet);
    return signs;
  }

 private:
  __device__ __forceinline__ void drop(int bits) {
    low_ = low_ >> bits | high_ << (64 - bits);
    high_ >>= bits;
  }

  std::uint64_t low_;
  std::uint64_t high_;
};

template <class Real>
struct PresentReader {
  __device__ __forceinline__ Array<Real, kOctet> next() { return {{1, 1, 1, 1, 1, 1, 1, 1}}; }
};

template <class Real>
__device__ __forceinline__ NormalReader<Real> open(const Normals& normals, const LaneStreams& streams,
                                                   int octet, int& end) {
  return {normals, streams, octet, end};
}

template <class Real>
__device__ __forceinline__ SignReader<Real> open(const Signs& signs, const LaneStreams& streams, int octet,
                                                 int& end) {
  return {signs, streams, octet, end};
}

template <class Real>
__device__ __forceinline__ PresentReader<Real> open(Present /*source*/, const LaneStreams& /*streams*/,
                                                    int /*octet*/, int& /*end*/) {
  return {};
}

}  // namespace thermolearn::gpu

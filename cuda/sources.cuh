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
      : stream_{streams.source, normals.purpose},
        lane_(streams.lane),
        to_second_half_(normals.joinable && streams.source.joins_steps ? streams.layout.octets * kDraws : 0) {
    const std::uint64_t index = to_second_half_ > 0 ? 2 * normals.index : normals.index;
    const std::uint64_t draw = (index * streams.layout.octets + octet) * kDraws;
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
    for (int i = 0; i < kDraws; ++i) {
      Real* const drawn = &numbers[i * kNormalsPerDraw<Real>];
      const std::uint64_t draw = high_ | low_++;
      draw_normals(stream_, lane_, draw, drawn);
      if (to_second_half_ == 0) continue;
      Real second[kNormalsPerDraw<Real>];
      draw_normals(stream_, lane_, draw + to_second_half_, second);
      THERMOLEARN_UNROLL
      for (int j = 0; j < kNormalsPerDraw<Real>; ++j) drawn[j] = joined(drawn[j], second[j]);
    }
    return numbers;
  }

 private:
  static constexpr int kDraws = kOctet / kNormalsPerDraw<Real>;
  Stream stream_;
  std::uint64_t lane_;
  unsigned to_second_half_;  // in draws; 0 unless steps are joined
  std::uint64_t high_;
  std::uint32_t low_;
};

/// The most octets that a reader of signs serves.
inline constexpr int kSignRun = 8;

/// The signs that a thread drew last for one source of a pass. The next pass often wants them again.
struct DrawnSigns {
  std::uint64_t tag = ~std::uint64_t{0};
  std::uint64_t bits = 0;
};

template <class Real>
class SignReader {
 public:
  /// `drawn` is this source's, and is followed by that of the next source.
  __device__ __forceinline__ SignReader(const Signs& signs, const LaneStreams& streams, int octet,
                                        int octets_left, DrawnSigns* drawn) {
    const std::uint64_t byte = signs.example * streams.layout.sign_bytes() + octet;
    const std::uint64_t tag = static_cast<std::uint64_t>(signs.purpose) << 56 | byte;
    if (drawn[1].tag == tag) {
      drawn[0] = drawn[1];
    } else if (drawn[0].tag != tag) {
      drawn[0] = {tag, draw({streams.source, signs.purpose}, streams.lane, byte, octets_left)};
    }
    low_ = static_cast<std::uint32_t>(drawn[0].bits);
    high_ = static_cast<std::uint32_t>(drawn[0].bits >> 32);
  }

  __device__ __forceinline__ Array<Real, kOctet> next() {
    Array<Real, kOctet> signs;
    THERMOLEARN_UNROLL
    for (int place = 0; place < kOctet; ++place) signs[place] = (low_ >> place & 1) != 0 ? Real(-1) : Real(1);
    low_ = low_ >> kOctet | high_ << (32 - kOctet);
    high_ >>= kOctet;
    return signs;
  }

 private:
  __device__ __forceinline__ static std::uint64_t draw(const Stream& stream, std::uint64_t lane,
                                                       std::uint64_t byte, int octets_left) {
    const auto wide = [](const auto& words, int i) { return std::uint64_t{words[i + 1]} << 32 | words[i]; };
    const auto words = draw_words(stream, lane, byte / kOctetsPerSignDraw);
    const auto skipped = static_cast<int>(byte % kOctetsPerSignDraw);
    const std::uint64_t low = skipped < kSignRun ? wide(words, 0) : wide(words, 2);
    std::uint64_t high = wide(words, 2);
    if (skipped > kSignRun && skipped + octets_left > kOctetsPerSignDraw)
      high = wide(draw_words(stream, lane, byte / kOctetsPerSignDraw + 1), 0);
    const int shift = skipped % kSignRun * kOctet;
    return low >> shift | high << 1 << (63 - shift);
  }

  std::uint32_t low_;
  std::uint32_t high_;
};

template <class Real>
struct PresentReader {
  __device__ __forceinline__ Array<Real, kOctet> next() { return {{1, 1, 1, 1, 1, 1, 1, 1}}; }
};

/// Where a reader starts. All readers of a pass lower the same `end`.
struct Opening {
  const LaneStreams& streams;
  int octet;
  int octets_left;
  int& end;
};

template <class Real>
__device__ __forceinline__ NormalReader<Real> open(const Normals& normals, const Opening& at,
                                                   DrawnSigns* /*drawn*/) {
  return {normals, at.streams, at.octet, at.end};
}

template <class Real>
__device__ __forceinline__ SignReader<Real> open(const Signs& signs, const Opening& at, DrawnSigns* drawn) {
  if (at.octet + kSignRun < at.end) at.end = at.octet + kSignRun;
  return {signs, at.streams, at.octet, at.octets_left, drawn};
}

template <class Real>
__device__ __forceinline__ PresentReader<Real> open(Present /*source*/, const Opening& /*at*/,
                                                    DrawnSigns* /*drawn*/) {
  return {};
}

}  // namespace thermolearn::gpu

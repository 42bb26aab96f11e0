// The CPU's teams for physics/large_system.hpp.
#pragma once

#include "cpu/bundle.hpp"
#include "cpu/coarse.hpp"
#include "cpu/column_draw.hpp"
#include "cpu/sources.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// What the teams share. `Stride` is how many of an array's places a body handles.
template <class Real, int Stride>
class Loops : public SharedTables<Real> {
 public:
  using Lane = Pack<Real>;
  /// Of `multiply`, so that a tile's sums stay in registers.
  static constexpr int kTileColumns = kRegisterBytes == 64 ? 8 : 4;
  /// Rows of a matrix that are still in the cache when they are read a second time.
  static constexpr int kRowsAtOnce = 24;

  explicit Loops(const Block& block) : block_(block) {}

  [[nodiscard]] THERMOLEARN_INLINE bool leads() const { return true; }
  THERMOLEARN_INLINE void spend(std::int64_t work) const { block_.watch.spend(work); }

  template <class Body>
  THERMOLEARN_INLINE void once(const Body body) const {
    body();
  }

  template <class Body>
  THERMOLEARN_INLINE void each(int count, const Body body) const {
    for (int i = 0; i < count; i += Stride) body(i);
  }

  template <class Body>
  THERMOLEARN_INLINE void each_pair(int outer, int inner, const Body body) const {
    for (int i = 0; i < outer; ++i) {
      for (int j = 0; j < inner; ++j) body(i, j);
    }
  }

  /// Into the second-level cache.
  template <class Number>
  THERMOLEARN_INLINE static void prefetch(const Number& number) {
    if constexpr (sizeof number > sizeof(Real)) __builtin_prefetch(&number, 0, 2);
  }

 protected:
  /// Short partial sums keep the rounding of a long array small, and two of them hide an addition's latency.
  template <int Sums, class Body>
  THERMOLEARN_INLINE static void add_part(Array<Lane, Sums>& sums, int from, int to, const Body& body) {
    Array<Lane, Sums> even{};
    Array<Lane, Sums> odd{};
    for (; from + Stride < to; from += 2 * Stride) {
      body(from, even);
      body(from + Stride, odd);
    }
    if (from < to) body(from, even);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) sums[i] = sums[i] + (even[i] + odd[i]);
  }

  template <int Sums, class Body>
  [[nodiscard]] THERMOLEARN_INLINE Array<Lane, Sums> sum_by_lane(int count, const Body& body) const {
    constexpr int kPart = 256 * Stride;
    spend(count);
    Array<Lane, Sums> sums{};
    for (int from = 0; from < count; from += kPart)
      add_part(sums, from, from + kPart < count ? from + kPart : count, body);
    return sums;
  }

  [[nodiscard]] THERMOLEARN_INLINE const Block& block() const { return block_; }

 private:
  const Block& block_;
};

/// A register holds one number of several replicas.
template <class Real>
class LargeTeam : public Loops<Real, 1> {
 public:
  using Lane = Pack<Real>;
  using Number = Lane;
  using Numbers = Lane*;
  static constexpr int kReplicas = Lane::kLanes;

  using Loops<Real, 1>::Loops;

  THERMOLEARN_INLINE void move_to(int position) {
    first_replica_ = this->block().first_trajectory + position;
    memory_ =
        reinterpret_cast<Lane*>(static_cast<Real*>(this->block().fields) + this->block().numbers * position);
    cache_.reset(this->block().noise, first_replica_);
  }

  [[nodiscard]] THERMOLEARN_INLINE Lane* array(double offset) const { return memory_ + whole(offset); }

  template <int Sums, class Body>
  [[nodiscard]] THERMOLEARN_INLINE Array<Lane, Sums> sum(int count, const Body body) const {
    return this->template sum_by_lane<Sums>(count, body);
  }

  template <int Sums, class Body>
  THERMOLEARN_INLINE Array<Lane, Sums> normals(int count, const Normals& source, const Body body) {
    const NetworkLayout layout(count, 1);
    this->spend(count);
    Array<Lane, Sums> sums{};
    for (int octet = 0, end = 0; octet < layout.octets; octet = end) {
      end = layout.octets;
      const Lane* drawn = cache_.open(source, layout, octet, end).numbers;
      const int first = octet * kOctet;
      this->add_part(sums, first, end * kOctet < count ? end * kOctet : count,
                     [=](int i, auto& part) THERMOLEARN_BODY { body(i, drawn[i - first], part); });
    }
    return sums;
  }

  [[nodiscard]] THERMOLEARN_INLINE Array<Lane, kUniformsAtOnce> uniforms(Purpose purpose,
                                                                         std::uint64_t draw) const {
    return four_uniforms<Real>({this->block().noise, purpose}, first_replica_, draw, Bits<Real>{});
  }

 private:
  SourceCache<Real> cache_;
  std::uint64_t first_replica_ = 0;
  Lane* memory_ = nullptr;
};

/// The same with several registers at once, for physics that draws only uniform numbers and sums no arrays.
template <class Real, int Parts>
class BundledTeam : public Loops<Real, 1> {
 public:
  using Lane = Bundle<Real, Parts>;
  using Number = Lane;
  static constexpr int kReplicas = Lane::kLanes;

  using Loops<Real, 1>::Loops;

  THERMOLEARN_INLINE void move_to(int position) { position_ = position; }

  [[nodiscard]] THERMOLEARN_INLINE Lane* array(double offset) const {
    return reinterpret_cast<Lane*>(static_cast<Real*>(this->block().fields) +
                                   this->block().numbers * position_) +
           whole(offset);
  }

  [[nodiscard]] THERMOLEARN_INLINE auto uniforms(Purpose purpose, std::uint64_t draw) const {
    return Lane::template several_made_by<kUniformsAtOnce>([&](int part) THERMOLEARN_BODY {
      return four_uniforms<Real>({this->block().noise, purpose}, first_lane(part), draw, Bits<Real>{});
    });
  }

  [[nodiscard]] THERMOLEARN_INLINE Array<Choice<Lane>, 2> choices(Purpose purpose, const Lane& high,
                                                                  const Lane& low, int bits) const {
    const Stream stream{this->block().noise, purpose};
    const auto drawn =
        Lane::template several_made_by<6>([&](int part) THERMOLEARN_BODY -> Array<Pack<Real>, 6> {
          const auto draws = __builtin_convertvector(
              (to_index(high.parts[part]) << 16) + to_index(low.parts[part]), Bits<Real>);
          if constexpr (kSingle<Real>) {
            Words words[4];
            draw_words_inline<Real>(stream, first_lane(part), 0, draws, words);
            const auto column = [&](int i) THERMOLEARN_BODY {
              return __builtin_convertvector(bits_as<SignedWords>(words[i] >> (32 - bits)), Floats);
            };
            return {{column(0), uniform(words[0] << bits), uniform(words[1]), column(2),
                     uniform(words[2] << bits), uniform(words[3])}};
          } else {
            const auto u = four_uniforms<Real>(stream, first_lane(part), 0, draws);
            const auto first = choice_from(u[0], u[1], bits);
            const auto second = choice_from(u[2], u[3], bits);
            return {{first.column, first.within, first.spare, second.column, second.within, second.spare}};
          }
        });
    return {{{drawn[0], drawn[1], drawn[2]}, {drawn[3], drawn[4], drawn[5]}}};
  }

 private:
  [[nodiscard]] THERMOLEARN_INLINE std::uint64_t first_lane(int part) const {
    return this->block().first_trajectory + position_ + part * Pack<Real>::kLanes;
  }

  int position_ = 0;
};

/// A register holds neighbouring numbers of one replica.
template <class Real>
class SpreadTeam : public Loops<Real, Pack<Real>::kLanes> {
 public:
  using Lane = Pack<Real>;
  using Number = Real;
  static constexpr int kReplicas = 1;

  using Loops<Real, Lane::kLanes>::Loops;

  THERMOLEARN_INLINE void move_to(int position) {
    first_lane_ = (this->block().first_trajectory + position) * kSpread;
    memory_ = static_cast<Real*>(this->block().fields) + this->block().numbers * position;
  }

  [[nodiscard]] THERMOLEARN_INLINE Real* array(double offset) const { return memory_ + whole(offset); }

  template <int Sums, class Body>
  [[nodiscard]] THERMOLEARN_INLINE Array<Real, Sums> sum(int count, const Body body) const {
    const Array<Lane, Sums> by_lane = this->template sum_by_lane<Sums>(count, body);
    Array<Real, Sums> sums;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) sums[i] = across_lanes(by_lane[i]).lanes[0];
    return sums;
  }

  /// A short `b` stays in registers, for which each length has its own code.
  template <int Length = kCoarseSpread, class Body>
  THERMOLEARN_INLINE static int comparing_with(const Coarse* b, int count, const Body body) {
    if constexpr (Length > kMostHeld) {
      return body([=](const Coarse* a) THERMOLEARN_BODY { return count_above(a, b, count); });
    } else {
      if (count > Length) return comparing_with<Length + kCoarseSpread>(b, count, body);
      const HeldCoarse<Length> held(b);
      return body([&](const Coarse* a) THERMOLEARN_BODY { return held.count_above(a); });
    }
  }

  /// Coarsens what body(i, sum) returns, and returns the sum.
  template <class Body>
  THERMOLEARN_INLINE Real coarsen(Coarse* coarse, int count, float scale, const Body body) const {
    constexpr int kFloats = Pack<float>::kLanes;
    Array<Lane, 4> sums{};
    std::int64_t first = 0;
    const auto quarter = [&](int part) THERMOLEARN_BODY {
      Real numbers[kFloats];
      THERMOLEARN_UNROLL
      for (int i = 0; i < kFloats; i += Lane::kLanes)
        body(first + part * kFloats + i, sums[part]).store(numbers + i);
      return Pack<float>::load_converted(numbers);
    };
    do {
      store_vector(coarse + first, coarsened(quarter, scale));
    } while ((first += kRegisterBytes) < count);
    return across_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])).lanes[0];
  }

  THERMOLEARN_INLINE void negate(Coarse* a, int count) const {
    for (int i = 0; i < count; i += kRegisterBytes) store_vector(a + i, -load_vector<Vector<Coarse>>(a + i));
  }

  /// `count` is a multiple of kSpread kOctet.
  void fill_normals(Real* numbers, int count, Purpose purpose) const {
    Lane drawn[kColumnOctets * kOctet];
    for (int first = 0; first < count; first += kColumnOctets * kOctet * kSpread) {
      for (int lane = 0; lane < kSpread; lane += Lane::kLanes) {
        this->spend(kColumnOctets * kOctet);
        fill_column<Real>({this->block().noise, purpose}, first_lane_ + lane, first / (kOctet * kSpread),
                          kColumnOctets, drawn, {});
        for (int row = 0; row < kColumnOctets * kOctet && first + row * kSpread < count; ++row)
          drawn[row].store(numbers + first + row * kSpread + lane);
      }
    }
  }

  /// `count` is a multiple of kUniformGroup.
  void fill_uniforms(Real* numbers, int count, Purpose purpose, std::uint64_t index) const {
    constexpr int kRows = kUniformGroup / kSpread;
    constexpr int kWordsPerNumber = kSingle<Real> ? 1 : 2;
    constexpr int kDraws = kRows * kWordsPerNumber / 4;
    static_assert(kDraws % kDrawGroup == 0);
    Bits<Real> words[4 * kDraws];
    const int groups = count / kUniformGroup;
    for (int group = 0; group < groups; ++group, numbers += kUniformGroup) {
      for (int lane = 0; lane < kSpread; lane += Lane::kLanes) {
        fill_words<Real>({this->block().noise, purpose}, first_lane_ + lane,
                         (index * groups + group) * kDraws, kDraws, words);
        for (int row = 0; row < kRows; ++row) {
          if constexpr (kSingle<Real>) {
            uniform(words[row]).store(numbers + row * kSpread + lane);
          } else {
            uniform(words[2 * row], words[2 * row + 1]).store(numbers + row * kSpread + lane);
          }
        }
      }
    }
  }

 private:
  std::uint64_t first_lane_ = 0;
  Real* memory_ = nullptr;
};

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

// The CPU's team for physics/network.hpp. A register holds either one weight of several narrow replicas, or
// several weights of one wide replica. Only the sums differ: a wide team adds its lanes up.
#pragma once

#include "cpu/sources.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

template <class Real, int Fields>
class Team {
 public:
  using Lane = Pack<Real>;

  /// `weights` is Lane [column][octet][field][place]; `position` is that of the team's first replica in the
  /// block.
  Team(const Block& block, int position, Lane* weights, const KernelHistograms* histograms = nullptr)
      : layout_(block.size),
        source_(block.noise),
        first_replica_(block.first_trajectory + position),
        columns_(layout_.narrow() ? 1 : kWideColumns),
        weights_(weights),
        parallel_for_(block.parallel_for),
        watch_(block.watch),
        histograms_(histograms),
        replicas_(histograms == nullptr ? 0 : histograms->trajectories - position) {
    for (int column = 0; column < columns_; ++column) {
      caches_[column].reset(source_, first_lane(column));
      Lane lanes;
      for (int lane = 0; lane < Lane::kLanes; ++lane)
        lanes.lanes[lane] = static_cast<Real>(column * Lane::kLanes + lane);
      for (int place = 0; place < kOctet; ++place) {
        present_[column][place] = select(
            (layout_.narrow() ? Lane(0) : lanes) < Lane(layout_.lanes_present(place)), Lane(1), Lane(0));
      }
    }
    if (block.inputs != nullptr) read_inputs_from(*block.inputs);
  }

  template <int Sums, unsigned Writes, class Body, class... Sources>
  THERMOLEARN_INLINE Array<Lane, Sums> sum(const Body& body, const Sources&... sources) {
    watch_.spend(layout_.size);
    Array<Lane, Sums> sums = layout_.octets <= kPartOctets
                                 ? sum_part<Sums, Writes>(caches_, 0, layout_.octets, body, sources...)
                                 : sum_in_parts<Sums, Writes>(body, sources...);
    if (layout_.narrow()) return sums;
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) sums[i] = across_lanes(sums[i]);
    return sums;
  }

  /// Stays on one thread, because the hits are gathered in the team.
  template <int Sums, class Body, class... Sources>
  Array<Lane, Sums> survey(const Body& body, const Sources&... sources) {
    const ParallelFor saved = parallel_for_;
    parallel_for_ = nullptr;
    const Array<Lane, Sums> sums = sum<Sums, 0>(body, sources...);
    parallel_for_ = saved;
    return sums;
  }

  [[nodiscard]] Lane normal(Purpose purpose, std::uint64_t index) const {
    return for_replicas(one_normal<Real>({source_, purpose}, first_replica_, index));
  }
  [[nodiscard]] Lane uniform(Purpose purpose, std::uint64_t index) const {
    return for_replicas(one_uniform<Real>({source_, purpose}, first_replica_, index));
  }

  [[nodiscard]] ChosenSigns<Real> choose(std::uint64_t step, std::uint64_t examples) const {
    Bits<Real> words[4];
    draw_words<Real>({source_, Purpose::example_choice}, first_replica_, step, Bits<Real>{}, words);
    const auto first_byte = [&](int lane) {
      return (static_cast<std::uint32_t>(words[0][lane]) * examples >> 32) * layout_.sign_bytes();
    };
    if (!layout_.narrow()) return {first_byte(0), Bits<Real>{}};
    Bits<Real> offsets{};
    for (int lane = 0; lane < Lane::kLanes; ++lane)
      offsets[lane] = static_cast<std::uint32_t>(first_byte(lane) / kOctetsPerSignDraw);
    return {0, offsets};
  }

  [[nodiscard]] bool has_histogram(int histogram) const { return histogram < histograms_->count; }

  void count(int histogram, Lane sample, Lane present) {
    count_lanes(histogram, sample, present, layout_.narrow() ? replicas_ : Lane::kLanes);
  }
  void count_once(int histogram, Lane sample) {
    count_lanes(histogram, sample, 1, layout_.narrow() ? replicas_ : 1);
  }

  void hand_over_counts() {
    for (int histogram = 0; histogram < histograms_->count; ++histogram) {
      histograms_->add(histograms_->context, histogram, hits_[histogram], hit_counts_[histogram]);
      hit_counts_[histogram] = 0;
    }
  }

 private:
  using Cache = SourceCache<Real>;
  static constexpr int kWideColumns = NetworkLayout::kWideLanes / Lane::kLanes;
  /// A large replica is summed in parts of 32,768 weights, whether or not threads share them.
  static constexpr int kPartOctets = 256;
  static constexpr int kBeyondTheCache = 1024;  // octets
  static constexpr int kMostParts = 512;
  static constexpr int kMostHits = 2048;

  [[nodiscard]] std::uint64_t first_lane(int column) const {
    return first_replica_ * layout_.lanes + column * Lane::kLanes;
  }
  [[nodiscard]] THERMOLEARN_INLINE Lane for_replicas(Lane drawn) const {
    return layout_.narrow() ? drawn : Lane(drawn.lanes[0]);
  }

  void read_inputs_from(InputCache& cache) {
    for (int column = 0; column < columns_; ++column) {
      Lane* inputs = static_cast<Lane*>(cache.numbers) + column * cache.octets * kOctet;
      for (std::int64_t octet = 0; octet < cache.octets && !cache.filled; octet += kColumnOctets)
        fill_column({source_, Purpose::inputs}, first_lane(column), octet, kColumnOctets,
                    inputs + octet * kOctet, {});
      caches_[column].stored_inputs = inputs;
    }
    cache.filled = true;
  }

  template <int Sums, unsigned Writes, class Body, class... Sources>
  [[gnu::noinline]] Array<Lane, Sums> sum_in_parts(const Body& body, const Sources&... sources) {
    Array<Lane, Sums> of_part[kMostParts];
    auto take_part = [&](int part) {
      Cache caches[kWideColumns];
      for (int column = 0; column < kWideColumns; ++column) caches[column].reset(source_, first_lane(column));
      const int end = (part + 1) * kPartOctets;
      of_part[part] = sum_part<Sums, Writes>(caches, part * kPartOctets,
                                             end < layout_.octets ? end : layout_.octets, body, sources...);
    };
    const int parts = (layout_.octets + kPartOctets - 1) / kPartOctets;
    if (parallel_for_ != nullptr) {
      parallel_for_(
          parts, [](void* task, int part) { (*static_cast<decltype(take_part)*>(task))(part); }, &take_part);
    } else {
      // What one pass reads last is still in the cache when the next reads it first.
      backwards_ = !backwards_;
      for (int i = 0; i < parts; ++i) take_part(backwards_ ? parts - 1 - i : i);
    }
    Array<Lane, Sums> sums{};
    for (int part = 0; part < parts; ++part) {
      for (int i = 0; i < Sums; ++i) sums[i] = sums[i] + of_part[part][i];
    }
    return sums;
  }

  template <int Sums, unsigned Writes, class Body, class... Sources>
  [[gnu::noinline]] Array<Lane, Sums> sum_part(Cache* caches, int from, int to, const Body& body,
                                               const Sources&... sources) const {
    const int whole = layout_.has_unused_places() && to == layout_.octets ? to - 1 : to;
    Array<Lane, Sums> sums{};
    for (int column = 0; column < columns_; ++column) {
      for (int octet = from, end = 0; octet < to; octet = end) {
        end = to;
        Lane* weights = weights_ + (std::int64_t{column} * layout_.octets + octet) * Fields * kOctet;
        if (layout_.octets >= kBeyondTheCache)
          caches[column].upcoming = {reinterpret_cast<const char*>(weights),
                                     Fields * kOctet * kRegisterBytes / 64};
        [&](const auto... readers) THERMOLEARN_BODY {
          run<Sums, Writes>(sums, weights, (end < whole ? end : whole) - octet,
                            end > whole ? present_[column] : nullptr, body, readers...);
        }(caches[column].open(sources, layout_, octet, end)...);
      }
    }
    return sums;
  }

  /// The hot loop, with no call in it. If `present` is given, one more octet follows that has unused places.
  template <int Sums, unsigned Writes, class Body, class... Readers>
  THERMOLEARN_INLINE static void run(Array<Lane, Sums>& sums, Lane* __restrict weights, int octets,
                                     const Lane* present, const Body body, const Readers... readers) {
    // Separate running sums hide the latency of a multiply-add.
    constexpr int kRunningSums = Sums > 4 && kRegisterBytes < 64 ? 1 : Sums > 2 ? 2 : 4;
    Array<Lane, Sums> running[kRunningSums] = {};
    for (int octet = 0; octet < octets; ++octet, weights += Fields * kOctet) {
      THERMOLEARN_UNROLL
      for (int place = 0; place < kOctet; ++place)
        visit<Writes>(weights + place, running[place % kRunningSums], body, readers.get(octet, place)...);
    }
    if (present != nullptr) {
      THERMOLEARN_UNROLL
      for (int place = 0; place < kOctet; ++place) {
        visit<Writes>(weights + place, running[place % kRunningSums], body,
                      (readers.get(octets, place) * present[place])...);
      }
    }
    THERMOLEARN_UNROLL
    for (int i = 0; i < Sums; ++i) {
      THERMOLEARN_UNROLL
      for (int half = kRunningSums / 2; half > 0; half /= 2) {
        THERMOLEARN_UNROLL
        for (int j = 0; j < half; ++j) running[j][i] = running[j][i] + running[j + half][i];
      }
      sums[i] = sums[i] + running[0][i];
    }
  }

  template <unsigned Writes, class Running, class Body, class... Numbers>
  THERMOLEARN_INLINE static void visit(Lane* stored, Running& running, const Body& body, Numbers... numbers) {
    Array<Lane, Fields> weight;
    THERMOLEARN_UNROLL
    for (int field = 0; field < Fields; ++field) weight[field] = stored[field * kOctet];
    body(weight, running, numbers...);
    THERMOLEARN_UNROLL
    for (int field = 0; field < Fields; ++field) {
      if ((Writes >> field & 1) != 0) stored[field * kOctet] = weight[field];
    }
  }

  [[gnu::noinline]] void count_lanes(int histogram, Lane sample, Lane present, int lanes) {
    if (!has_histogram(histogram)) return;
    const auto cells = to_index(histograms_->binnings[histogram].cell(sample, sample));
    int hits = hit_counts_[histogram];
    for (int lane = 0; lane < Lane::kLanes && lane < lanes; ++lane) {
      hits_[histogram][hits] = cells[lane] * kGroups +
                               static_cast<int>((first_replica_ + (layout_.narrow() ? lane : 0)) % kGroups);
      hits += present.lanes[lane] != 0 ? 1 : 0;
    }
    hit_counts_[histogram] = hits;
    if (hits + Lane::kLanes > kMostHits) hand_over_counts();
  }

  Cache caches_[kWideColumns];
  Lane present_[kWideColumns][kOctet];
  NetworkLayout layout_;
  NoiseSource source_;
  std::uint64_t first_replica_;
  int columns_;
  Lane* weights_;
  ParallelFor parallel_for_;
  Watch watch_;
  bool backwards_ = false;
  const KernelHistograms* histograms_;
  int replicas_;  // from the team's first to the block's last, without padding
  std::int32_t hits_[KernelHistograms::kMost][kMostHits];
  int hit_counts_[KernelHistograms::kMost] = {};
};

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

// Networks: a replica has many weights, which a team of SIMD lanes or GPU threads shares.
//
// A network's physics is written against that team, in passes over the weights:
//
//     sums = team.sum<Sums, Writes>(body, sources...)
//
// calls body(weight, sums, numbers...) for every weight, with that weight's fields, the running sums and one
// number from each source, and returns the sums to the whole team. `Writes` has a bit for each field that the
// body changes. Unused places hold weights of 0 and get numbers of 0, so a linear body can ignore them.
// `survey` is the same for a body that calls team.count(histogram, sample, present).
//
// For a replica as a whole there are team.normal and team.uniform(purpose, index), team.choose(step,
// examples), team.count_once(histogram, sample) and team.has_histogram(histogram). All threads of a GPU block
// must make the same passes with sums; passes without may be skipped.
#pragma once

#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn {

/// Weights come in eights, which one draw of normals and one byte of signs serve.
inline constexpr int kOctet = 8;
inline constexpr int kOctetsPerSignDraw = 16;

/// How a replica's weights map to random streams, alike on every back end. Weight i belongs to lane i mod
/// `lanes`, and lane l of replica r draws as trajectory r * lanes + l would.
struct NetworkLayout {
  static constexpr int kWideLanes = 16;
  /// Up to this size a replica has one lane, so that SIMD can run across replicas.
  static constexpr int kLargestNarrow = 512;

  std::int64_t size;
  int lanes;
  int octets;  // of each lane

  THERMOLEARN_INLINE explicit NetworkLayout(std::int64_t weights)
      : NetworkLayout(weights, weights > kLargestNarrow ? kWideLanes : 1) {}
  THERMOLEARN_INLINE NetworkLayout(std::int64_t weights, int lane_count)
      : size(weights), lanes(lane_count), octets(static_cast<int>((weights - 1) / (kOctet * lanes)) + 1) {}

  [[nodiscard]] THERMOLEARN_INLINE bool narrow() const { return lanes == 1; }
  [[nodiscard]] THERMOLEARN_INLINE bool has_unused_places() const { return size % (kOctet * lanes) != 0; }
  /// At a place of the last octet, the lanes below this hold a weight.
  [[nodiscard]] THERMOLEARN_INLINE int lanes_present(int place) const {
    return static_cast<int>(size) - ((octets - 1) * kOctet + place) * lanes;
  }

  /// Bytes of a lane's signs from one example to the next. Narrow replicas may read different examples side
  /// by side, so theirs start on whole draws.
  [[nodiscard]] THERMOLEARN_INLINE int sign_bytes() const {
    return narrow() ? (octets + kOctetsPerSignDraw - 1) / kOctetsPerSignDraw * kOctetsPerSignDraw : octets;
  }
};

/// Sources are regenerated whenever they are read, so no data set is ever stored. Two sources of one kind in
/// a pass need different caches.
inline constexpr int kSourceCaches = 4;

/// The normal numbers of one step or example. Those up to `end` will be wanted next.
struct Normals {
  Purpose purpose;
  int cache;
  std::uint64_t index;
  std::uint64_t end;
  bool joinable = false;  // follows NoiseSource::joins_steps
};

/// The bath's noise, for a model in which the step size is numerical.
THERMOLEARN_INLINE Normals joinable_noise(std::uint64_t step, std::uint64_t end) {
  return {Purpose::step_normal, 0, step, end, true};
}

/// The +-1 inputs of one example.
struct Signs {
  Purpose purpose;
  int cache;
  std::uint64_t example;
};

/// 1 for a weight, and 0 for an unused place.
struct Present {};

template <int... Fields>
inline constexpr unsigned kWrites = (0U | ... | (1U << Fields));

/// Kahan's sum, for the many examples of a data set.
template <class Lane>
struct CarefulSum {
  Lane sum = Lane(0);
  Lane lost = Lane(0);

  THERMOLEARN_INLINE void add(Lane term) {
    const Lane corrected = term - lost;
    const Lane next = sum + corrected;
    lost = (next - sum) - corrected;
    sum = next;
  }
};

/// The parts of a network's kernels that do not depend on the hardware. Each member of a team holds its own
/// copy of the replica's numbers, at position `at` of `scalars`.
template <class Physics, class Lane>
struct NetworkOperations {
  using Own = LaneOperations<Physics, Lane>;
  using Real = typename Own::Real;

  template <class Team>
  THERMOLEARN_DEVICE static void start(Team& team, const Block& scalars, int at) {
    const typename Own::View view(scalars, 0);
    typename Own::Trajectory replica{};
    Physics::start(team, replica, view.parameters());
    Own::store_first(view, at, replica);
  }

  template <class Team>
  THERMOLEARN_DEVICE static void advance(Team& team, const Block& scalars, int at, std::uint64_t from,
                                         std::uint64_t to) {
    const typename Own::View view(scalars, 0);
    const auto constants = Physics::template constants<Real>(view.parameters());
    typename Own::Trajectory replica{};
    Own::load(view, at, replica);
    for (std::uint64_t step = from; step < to; ++step) {
      Physics::step(team, replica, constants, step, to);
      if ((step + 1) % kFlushSteps == 0) Own::flush(view, at, replica);
    }
    Own::store(view, at, replica);
  }

  template <class Team>
  THERMOLEARN_DEVICE static Array<Lane, Physics::kSizes.values> observe(Team& team, const Block& scalars,
                                                                        int at, std::uint64_t step,
                                                                        const double* record) {
    const typename Own::View view(scalars, 0);
    return Physics::observe(team, Own::load_whole(view, at), view.parameters(), static_cast<double>(step),
                            *reinterpret_cast<const typename Physics::Record*>(record));
  }
};

}  // namespace thermolearn

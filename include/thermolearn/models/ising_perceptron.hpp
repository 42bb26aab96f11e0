// Two ways to sample a perceptron with weights of +-1: Metropolis moves, and visiting every student.
#pragma once

#include "thermolearn/models/ising_perceptron/perceptron.hpp"

namespace thermolearn::ising_perceptron {

enum Value {
  kOverlap,
  kTrainingError,
  kGeneralizationError,
  kPerfect,
  kHeat,
  kLogZ,
  kEntropy,
  kAcceptance,
  kValueCount
};

/// A step is a sweep.
struct Metropolis : LargeSystem {
  using Parameters = ising_perceptron::Parameters;
  static constexpr Form kForm = Form::spread;

  enum Moving { kErrors, kWrong, kLastFlips };
  enum Fixed { kFirstErrors };
  enum Sum { kAccepted };
  static constexpr Sizes kSizes{.moving = 3, .fixed = 1, .sums = 1, .values = kValueCount};
  static constexpr int kSweepsBetweenRecounts = 256;
  /// With fewer examples for each flip of a sweep, looking a bound up costs more than it saves.
  static constexpr int kExamplesPerFlipToRemember = 256;

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    const Perceptron perceptron(team, given);
    if (given.has_data == 0) perceptron.draw_examples();
    auto* uniforms = team.array(given.uniforms);
    team.fill_uniforms(uniforms, whole(given.uniform_count), Purpose::start_uniform, 0);
    perceptron.set_weights(
        [&](int i) THERMOLEARN_BODY { return given.starts_at_teacher == 0 && uniforms[i] < 0.5; });
    for (int i = 0; i < whole(given.size); ++i) replica.moving[kWrong] += perceptron.weight(i) < 0 ? 1 : 0;
    perceptron.coarsen_terms();
    perceptron.forget_bounds();
    replica.fixed[kFirstErrors] = replica.moving[kErrors] = perceptron.recount();
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    using Access = LaneAccess<Lane>;
    Perceptron perceptron(team, given);
    const int half = whole(given.uniform_count) / 2;
    auto* places = team.array(given.uniforms);
    auto* allowances = places + half;
    team.fill_uniforms(places, 2 * half, Purpose::step_uniform, step);
    const Lane size(given.size);
    const Lane examples(given.examples);
    const Lane cooling(-given.temperature);
    team.each(whole(given.size), [=](int at) THERMOLEARN_BODY {
      Access::store(places + at, packed_count(at_most(Access::load(places + at) * size, size - Lane(1))));
      Access::store(allowances + at,
                    packed_count(at_most(cooling * quick_log(Access::load(allowances + at)), examples)));
    });
    const bool recounts = (step + 1) % kSweepsBetweenRecounts == 0;
    if (recounts) replica.moving[kErrors] = perceptron.recount();
    const bool remembers = replica.moving[kLastFlips] * kExamplesPerFlipToRemember < given.examples;
    if (recounts || !remembers) perceptron.forget_bounds();
    perceptron.coarsen_fields();
    team.spend(static_cast<std::int64_t>(given.size * given.padded_examples) / kCoarseSpread);
    if (remembers) {
      sweep<true>(perceptron, replica, places, allowances, whole(given.size));
    } else {
      sweep<false>(perceptron, replica, places, allowances, whole(given.size));
    }
    perceptron.put_fields_back();
  }

  template <bool Remembers, class Team, class Replica, class Real>
  THERMOLEARN_DEVICE static void sweep(Perceptron<Team>& perceptron, Replica& replica, const Real* places,
                                       const Real* allowances, int moves) {
    auto errors = static_cast<int>(replica.moving[kErrors]);
    int flips = 0;
    const auto most_errors = [&](std::int64_t move)
                                 THERMOLEARN_BODY { return errors + count_in(allowances[move]); };
    const auto next_hopeful = [&](int from) THERMOLEARN_BODY {
      return perceptron.screening([&](auto fewest_errors_after_flip) THERMOLEARN_BODY {
        std::int64_t move = from;
        for (; move < moves; ++move) {
          const int i = count_in(places[move]);
          if (Remembers && perceptron.known_bound(i) > most_errors(move)) continue;
          const int fewest = fewest_errors_after_flip(i);
          if (fewest <= most_errors(move)) break;
          if constexpr (Remembers) perceptron.remember_bound(i, fewest);
        }
        return static_cast<int>(move);
      });
    };
    for (int move = 0; (move = next_hopeful(move)) < moves; ++move) {
      const int i = count_in(places[move]);
      const auto after = static_cast<int>(perceptron.try_flip(i));
      if (after > most_errors(move)) {
        if constexpr (Remembers) perceptron.remember_bound(i, after);
        continue;
      }
      errors = after;
      replica.moving[kWrong] += perceptron.flip(i);
      if constexpr (Remembers) perceptron.forget_bounds();
      ++flips;
    }
    replica.moving[kErrors] = static_cast<Real>(errors);
    replica.sums[kAccepted] += replica.moving[kLastFlips] = static_cast<Real>(flips);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& given,
                                         double step, const Record& /*record*/) {
    using Real = typename Team::Number;
    const Real wrong = replica.moving[kWrong];
    Array<Real, kValueCount> values{};
    values[kOverlap] = Real(1 - 2 * wrong / given.size);
    values[kTrainingError] = Real(replica.moving[kErrors] / given.examples);
    values[kGeneralizationError] = Perceptron(team, given).generalization_error(wrong);
    values[kPerfect] = wrong == 0 ? 1 : 0;
    values[kHeat] = Real((replica.fixed[kFirstErrors] - replica.moving[kErrors]) / given.size);
    values[kAcceptance] = Real(step > 0 ? replica.sums[kAccepted] / (step * given.size) : 0);
    return values;
  }
};

/// The start visits all weights in the order of a Gray code. The steps do nothing.
struct Enumeration : LargeSystem {
  using Parameters = ising_perceptron::Parameters;
  static constexpr Form kForm = Form::spread;
  static constexpr Sizes kSizes{.fixed = kValueCount, .values = kValueCount};
  static constexpr int kFlipsBetweenRecounts = 512;

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    using Real = typename Team::Number;
    Perceptron perceptron(team, given);
    if (given.has_data == 0) perceptron.draw_examples();
    perceptron.set_weights([](int /*i*/) THERMOLEARN_BODY { return false; });
    const Real* boltzmann = team.table(given, given.boltzmann);
    double least = given.examples;  // the weights count from the fewest errors so far
    double total = 0;
    Array<double, kPerfect + 1> sums{};
    Real wrong = 0;
    Real errors = 0;
    for (int visited = 0; visited < 1 << whole(given.size); ++visited) {
      if (visited > 0) {
        int i = 0;
        while ((visited >> i & 1) == 0) ++i;
        errors = perceptron.move_fields(i);
        wrong += perceptron.turn(i);
      }
      if (visited % kFlipsBetweenRecounts == 0) errors = perceptron.recount();
      if (errors < least) {
        const double factor = boltzmann[whole(least - errors)];
        least = errors;
        total *= factor;
        THERMOLEARN_UNROLL
        for (int i = 0; i <= kPerfect; ++i) sums[i] *= factor;
      }
      const double weight = boltzmann[whole(errors - least)];
      if (weight == 0) continue;
      total += weight;
      sums[kOverlap] += weight * (1 - 2 * wrong / given.size);
      sums[kTrainingError] += weight * errors / given.examples;
      sums[kGeneralizationError] += weight * perceptron.generalization_error(wrong);
      sums[kPerfect] += wrong == 0 ? weight : 0;
    }
    THERMOLEARN_UNROLL
    for (int i = 0; i <= kPerfect; ++i) replica.fixed[i] = Real(sums[i] / total);
    const double beta =
        given.temperature > 0 ? 1 / given.temperature : 0;  // then only the fewest errors count
    replica.fixed[kLogZ] = Real((log(total) - beta * least) / given.size);
    replica.fixed[kEntropy] =
        Real((log(total) + beta * (sums[kTrainingError] / total * given.examples - least)) / given.size);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& /*team*/, Replica& /*replica*/, const Parameters& /*given*/,
                                      std::uint64_t /*step*/) {}

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& /*team*/, const Replica& replica, const Parameters& /*given*/,
                                         double /*step*/, const Record& /*record*/) {
    return replica.fixed;
  }
};

struct LargeSystems : Variants<Metropolis, Enumeration> {};

}  // namespace thermolearn::ising_perceptron

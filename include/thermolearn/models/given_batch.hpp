// Batch learning of the user's own examples, for random-labels and teacher-student. The labels are absorbed
// into the inputs, and in units of k = T = 1 the potential is |w|^2 / 2 + rate(t) times the sum of
// U(stability).
#pragma once

#include "thermolearn/physics/large_system.hpp"
#include "thermolearn/physics/learning_rules.hpp"
#include "thermolearn/physics/piecewise.hpp"

namespace thermolearn::given_batch {

/// Rows of inputs, over the root of the size.
struct Examples {
  double count;
  double table;
};

struct Parameters {
  double size;
  double rule;  // a RuleName
  double gain;
  Ramp rate;
  LangevinStep langevin;
  Examples training;
  Examples pushing;  // the same, or for the Hebbian rule their sum
  Examples test;
  // Where typed functions follow; 0 for those that do not.
  double push_at;
  double potential_at;
  double schedule_at;

  [[nodiscard]] THERMOLEARN_INLINE const Piecewise& function(double at) const {
    return *reinterpret_cast<const Piecewise*>(SharedTables<double>::table(*this, at));
  }
  /// The rate is held at its value in the middle of the step, and is 0 before the first.
  [[nodiscard]] THERMOLEARN_INLINE double rate_in(double step) const {
    if (step < 0 || schedule_at == 0) return rate.at(step + 0.5);
    return rate.full * function(schedule_at)((step + 0.5) * langevin.dt);
  }
};

/// The arrays, in multiples of the size. The stabilities follow them.
enum Row { kWeights, kForce, kIncrement, kFirstForce, kRows };

enum Value { kNorm, kStability, kTrainingError, kReadoutRight, kTestError, kHeat, kWork, kValueCount };

struct Physics : LargeSystem {
  using Parameters = given_batch::Parameters;

  enum Fixed { kFirstSquare };
  enum Sum { kSwitchWork };
  static constexpr Sizes kSizes{.fixed = 1, .sums = 1, .values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(kWeights);
    team.template normals<0>(whole(given.size), normals_for(Purpose::start_normal, 0),
                             [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY { weights[i] = z; });
    replica.fixed[kFirstSquare] = dot(team, whole(given.size), weights, weights);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const auto weights = team.array(kWeights);
    const auto force = team.array(kForce * whole(given.size));
    const auto pushes = team.array(kRows * whole(given.size));
    const auto* inputs = team.table(given, given.pushing.table);
    const Lane rate(given.rate_in(static_cast<double>(step)));
    Lane switched = rate - Lane(given.rate_in(static_cast<double>(step) - 1));
    replica.sums[kSwitchWork] = Lane(0);
    const auto find_force = [&]() THERMOLEARN_BODY {
      find_stabilities(team, given, given.pushing);
      const Lane potential =
          team.template sum<1>(whole(given.pushing.count), [&](int example, auto& sums) THERMOLEARN_BODY {
            sums[0] = sums[0] + potential_at(given, pushes[example]);
            pushes[example] = given.push_at > 0
                                  ? rate * given.function(given.push_at)(pushes[example])
                                  : push_of(static_cast<RuleName>(whole(given.rule)), rate, pushes[example]);
          })[0];
      replica.sums[kSwitchWork] = fma(switched, potential, replica.sums[kSwitchWork]);
      switched = Lane(0);
      multiply<8, 1>(
          team, size, 1, whole(given.pushing.count),
          [=](int i, int example) THERMOLEARN_BODY { return Lane(inputs[example * size + i]); },
          [=](int example, int /*column*/) THERMOLEARN_BODY { return pushes[example]; },
          [=](int i, int /*column*/, Lane sum) THERMOLEARN_BODY { force[i] = sum - weights[i]; });
    };
    given.langevin.take(team, step, size, weights, force, team.array(kIncrement * whole(given.size)),
                        team.array(kFirstForce * whole(given.size)), find_force);
  }

  /// `rate` is that of this very moment.
  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& given,
                                         double step, const Record& rate) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(kWeights);
    const auto stabilities = team.array(kRows * whole(given.size));
    const Lane square = dot(team, whole(given.size), weights, weights);
    const double held_rate = given.rate_in(step - 1);
    Array<Lane, kValueCount> values{{square * Lane(1 / given.size)}};
    THERMOLEARN_ROLLED
    for (int set = 0; set < (given.test.count > 0 ? 2 : 1); ++set) {
      const Examples& examples = set == 0 ? given.training : given.test;
      find_stabilities(team, given, examples);
      const auto sums =
          team.template sum<4>(whole(examples.count), [&](int example, auto& running) THERMOLEARN_BODY {
            const Lane u = stabilities[example];
            running[0] = running[0] + u;
            running[1] = running[1] + select(u > Lane(0), Lane(0), Lane(1));
            running[2] = running[2] + readout_error(Lane(given.gain) * u);
            running[3] = running[3] + potential_at(given, u);
          });
      const Lane share(1 / examples.count);
      values[kTestError] = sums[1] * share;
      if (set > 0) continue;
      values[kStability] = sums[0] * share;
      values[kTrainingError] = sums[1] * share;
      values[kReadoutRight] = Lane(1) - sums[2] * share;
      const Lane energy_change =
          fma(Lane(held_rate), sums[3], Lane(0.5) * (square - replica.fixed[kFirstSquare]));
      values[kHeat] = (replica.sums[kSwitchWork] - energy_change) * Lane(1 / given.size);
      values[kWork] = fma(Lane(rate - held_rate), sums[3], replica.sums[kSwitchWork]) * Lane(1 / given.size);
    }
    return values;
  }

 private:
  template <class Lane>
  THERMOLEARN_INLINE static Lane potential_at(const Parameters& given, Lane stability) {
    return given.potential_at > 0 ? given.function(given.potential_at)(stability)
                                  : potential_of(static_cast<RuleName>(whole(given.rule)), stability);
  }

  template <class Team>
  THERMOLEARN_DEVICE static void find_stabilities(Team& team, const Parameters& given,
                                                  const Examples& examples) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const auto weights = team.array(kWeights);
    const auto stabilities = team.array(kRows * whole(given.size));
    const auto* inputs = team.table(given, examples.table);
    multiply<8, 1>(
        team, whole(examples.count), 1, size,
        [=](int example, int i) THERMOLEARN_BODY { return Lane(inputs[example * size + i]); },
        [=](int i, int /*column*/) THERMOLEARN_BODY { return weights[i]; },
        [=](int example, int /*column*/, Lane sum) THERMOLEARN_BODY { stabilities[example] = sum; });
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::given_batch

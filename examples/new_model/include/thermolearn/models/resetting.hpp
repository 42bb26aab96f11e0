// A weight that a constant force drives, and that is now and then reset to 0.
#pragma once

#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn::resetting {

/// All for one step.
struct Parameters {
  double force;
  double shift;
  double kick;
  double reset_probability;
};

enum Value { kWeight, kWeightSquare, kHeat, kValueCount };

struct Physics {
  using Parameters = resetting::Parameters;
  using Record = double;
  static constexpr Sizes kSizes{.moving = 1, .sums = 1, .values = kValueCount};

  template <class Lane>
  using StartNoise = Noise<Lane, 1, 0>;
  template <class Lane>
  using StepNoise = Noise<Lane, 1, 1>;
  template <class Real>
  struct Constants {
    Real shift, kick, reset_probability;
  };
  template <class Real>
  struct Control {};

  template <class Real>
  THERMOLEARN_DEVICE static Constants<Real> constants(const Parameters& given) {
    return {Real(given.shift), Real(given.kick), Real(given.reset_probability)};
  }

  template <class Real>
  THERMOLEARN_DEVICE static Control<Real> control(const Parameters& /*given*/, double /*step*/) {
    return {};
  }

  template <class Lane, class Numbers>
  THERMOLEARN_DEVICE static void start(TrajectoryState<Lane, 1, 0, 1>& state, const Parameters& /*given*/,
                                       const Numbers& /*noise*/) {
    state.moving[0] = Lane(0);
  }

  template <class Lane, class Real, class Numbers>
  THERMOLEARN_DEVICE static void step(TrajectoryState<Lane, 1, 0, 1>& state, const Constants<Real>& constants,
                                      const Control<Real>& /*control*/, const Numbers& noise) {
    const Lane move = fma(Lane(constants.kick), noise.normal[0], Lane(constants.shift));
    state.sums[0] = state.sums[0] + move;
    state.moving[0] =
        select(noise.uniform[0] < Lane(constants.reset_probability), Lane(0), state.moving[0] + move);
  }

  template <class Lane>
  THERMOLEARN_DEVICE static Array<Lane, kValueCount> observe(const TrajectoryState<Lane, 1, 0, 1>& state,
                                                             const Parameters& given, double /*step*/,
                                                             const Record& /*record*/) {
    const Lane weight = state.moving[0];
    return {{weight, weight * weight, Lane(given.force) * state.sums[0]}};
  }
};

struct SmallSystems : Variants<Physics> {};

}  // namespace thermolearn::resetting

// A chain of Metropolis-adjusted Langevin steps, in three phases. It tunes its step at the center; starts
// again from the prior and is cooled, with the work giving the free energy; and samples.
#pragma once

#include "formula/program.hpp"
#include "models/learning_coefficient/potential.hpp"

namespace thermolearn::learning_coefficient {

struct Phases {
  explicit Phases(const Settings& settings)
      : end(settings.amount("steps")),
        cooling(std::floor(end / 10)),
        sampling(std::floor(end / 2)),
        second_half(std::floor(end * 3 / 4)) {}

  double end;
  // The first step of each.
  double cooling;
  double sampling;
  double second_half;
};

/// What tells whether a quantity has mixed: its means over each half of the samples, and more.
enum Mixing { kFirstHalf, kSecondHalf, kHalvesSquared, kHalvesMultiplied, kMeanSquare, kMixingValues };

/// After these come exp(kWorkSpacing i - work) for some i, of which the host takes the one nearest to 1.
enum Value {
  kCoefficient,
  kAcceptance,
  kStep,
  kWork,
  kWorkSquare,
  kOfPotential,
  kOfDistance = kOfPotential + static_cast<int>(kMixingValues),
  kFirstTerm = kOfDistance + static_cast<int>(kMixingValues)
};

inline constexpr double kWorkSpacing = 50;
inline int work_terms(int dimension) { return 2 + dimension / 3; }

TypedPhysics physics_of(const Potential& potential, const Settings& settings);

}  // namespace thermolearn::learning_coefficient

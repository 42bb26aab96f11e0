// What a point's coupled ensemble says about its step. docs/step-size.md has the method.
#pragma once

#include <vector>

#include "run/plan.hpp"

namespace thermolearn {

inline constexpr int kMostHalvings = 4;

struct CoupledTallies {
  const PointTally& at_step;
  const PointTally& at_half_step;
};

/// Whether a step that has been halved so often should be halved again.
bool wants_shorter_step(const Model& model, const Point& point, int halvings, const CoupledTallies& tallies);

/// For each of the model's means, the bias at each of the timeline's records, in the user's units.
std::vector<std::vector<Estimate>> step_biases(const Model& model, const Point& point,
                                               const CoupledTallies& tallies);

}  // namespace thermolearn

// A weight in a trap that follows a drifting teacher, with a Kalman filter for each trajectory.
#pragma once

#include "formula/program.hpp"
#include "models/linear_tracker/theory.hpp"

namespace thermolearn::linear_tracker {

/// A record's one datum is the exact mean of `learned`, to which a trajectory adds its fluctuation.
enum Value { kTeacherSquare, kProduct, kWeightSquare, kFilterError, kHeat, kLearned, kTransferEntropy };

TypedPhysics physics_of(const Tracker& tracker, double dt);

}  // namespace thermolearn::linear_tracker

#pragma once

#include "backend/backend.hpp"
#include "theory/linear_algebra.hpp"

namespace thermolearn {

/// Of an irreducible Markov chain with these rates or probabilities from row to column; the diagonal is
/// ignored. Grassmann, Taksar and Heyman's elimination never subtracts, so even the rarest states come out
/// accurately.
Vector stationary_distribution(SquareMatrix rates, const Heartbeat& heartbeat);

}  // namespace thermolearn

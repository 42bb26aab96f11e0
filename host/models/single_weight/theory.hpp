// The exact state of the single weight in continuous time, in natural units.
#pragma once

#include <span>
#include <valarray>
#include <vector>

#include "backend/backend.hpp"
#include "models/single_weight/problem.hpp"

namespace thermolearn::single_weight {

/// Everything else follows from these.
enum Exact {
  kExactAligned,
  kExactHeat,
  kExactWork,
  kExactEntropyChange,
  kExactInformation,
  kExactCorrect,
  kExactError,
  kExactFlipHeat,
  kExactCount
};

struct ExactState {
  std::valarray<double> values = std::valarray<double>(kExactCount);  // NaN where the solver did not converge
  std::vector<double> log_density;  // of the stability; see theory/density_table.hpp
};

ExactState equilibrium_state(const Problem& problem);

/// For an even push: closed forms and quadrature, without the prediction process.
std::vector<ExactState> gaussian_states(const Problem& problem, std::span<const Moment> moments,
                                        const Heartbeat& heartbeat);

/// Any rule and schedule, with or without the prediction process, at rising times.
std::vector<ExactState> solve_fokker_planck(const Problem& problem, std::span<const Moment> moments,
                                            const Heartbeat& heartbeat);

}  // namespace thermolearn::single_weight

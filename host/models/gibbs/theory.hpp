// The equilibrium of Gibbs learning: at large size in three approximations, and for a given training set.
#pragma once

#include "models/data_set.hpp"
#include "models/plain_model.hpp"

namespace thermolearn::gibbs {

struct Ensemble {
  bool is_erf;
  double alpha;
  double beta;
  double prior_variance;
  double label_noise;
};

/// Per weight or per example. NaN where a solution was not found.
struct Equilibrium {
  double training_error = kNaN;
  double generalization_error = kNaN;
  double log_z = kNaN;
  double overlap = kNaN;
  double norm = kNaN;
};

Equilibrium high_temperature(const Ensemble& ensemble);
Equilibrium annealed(const Ensemble& ensemble);
Equilibrium replica(const Ensemble& ensemble, const Heartbeat& heartbeat);

/// For a linear student of up to 400 weights: the exact equilibrium, then the steady state of Euler's steps
/// of dt.
std::array<Equilibrium, 2> on_data(const Ensemble& ensemble, const DataSet& data, double dt,
                                   const Heartbeat& heartbeat);

}  // namespace thermolearn::gibbs

// The Metropolis-adjusted Langevin algorithm, for an equilibrium that cannot be drawn from directly.
#pragma once

#include "models/langevin/start.hpp"

namespace thermolearn::langevin {

struct MalaTuning {
  double step = 1;
  int rounds = 0;
  double r_hat = 1;  // the worst of the coordinates' and the energy's, in the trial
};

/// One round, from the normals at `first_normal` on and one uniform number.
std::vector<Expr> mala_round(const Problem& problem, const Start& start, const std::vector<Expr>& position,
                             const Expr& step, int first_normal, int uniform);

/// Runs trial chains, from where the kernels' will begin, until they agree. Throws InputError if they never
/// do.
MalaTuning tune_mala(const Problem& problem, const Start& start, const Settings& settings,
                     const Heartbeat& heartbeat);

}  // namespace thermolearn::langevin

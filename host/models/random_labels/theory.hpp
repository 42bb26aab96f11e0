// Storing random labels, in natural units and exactly at any size.
#pragma once

#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "models/vocabulary.hpp"
#include "theory/ramped_trap.hpp"

namespace thermolearn::random_labels {

struct Problem : RampedTrap {
  explicit Problem(const Settings& settings);

  [[nodiscard]] double alpha() const { return examples / size; }

  Units units;
  bool online;
  bool heun;
  double size;
  double examples;
  double gain;
};

/// Per weight or per example, averaged over data sets. NaN where there is no theory.
struct ExactState {
  double weight_square = kNaN;
  double stability = kNaN;
  double stability_variance = kNaN;
  double readout_wrong = kNaN;
  double entropy_change = kNaN;
  double stochastic_entropy_change = kNaN;
  double heat = kNaN;
  double work = kNaN;
  std::vector<double> log_density;  // of a weight; online, the Gaussian of the same variance
};

/// In continuous time.
ExactState batch_state(const Problem& problem, double time);

/// For the discrete update, after rising numbers of steps.
std::vector<ExactState> online_states(const Problem& problem, double dt, std::span<const std::uint64_t> steps,
                                      const Heartbeat& heartbeat);

}  // namespace thermolearn::random_labels

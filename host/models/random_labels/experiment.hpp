#pragma once

#include <memory>

#include "models/random_labels/theory.hpp"

namespace thermolearn::random_labels {

/// In the order of the declaration in model.cpp.
enum class Reported {
  weight_second_moment,
  stability_mean,
  stability_variance,
  p_correct,
  label_information,
  entropy_change,
  stochastic_entropy_change,
  heat,
  heat_rate,
  efficiency,
  work,
  count
};

std::unique_ptr<Experiment> make_experiment(const Problem& problem, const Timeline& timeline,
                                            std::uint64_t trajectories, const Heartbeat& heartbeat);

}  // namespace thermolearn::random_labels

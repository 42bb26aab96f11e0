#pragma once

#include <memory>

#include "models/teacher_student/theory.hpp"

namespace thermolearn::teacher_student {

/// In the order of the declaration in model.cpp. Those from heat_rate_over_n on belong to online learning.
enum class Reported {
  Q,
  R,
  generalization_error,
  sign_information,
  mutual_information,
  entropy_change,
  stochastic_entropy_change,
  heat,
  efficiency_sign,
  work,
  heat_rate_over_n,
  excess_heat,
  efficiency_excess,
  growth_rate,
  critical_rate,
  count
};

std::unique_ptr<Experiment> make_experiment(const Problem& problem, const Timeline& timeline,
                                            const Heartbeat& heartbeat);

}  // namespace thermolearn::teacher_student

// The order-parameter equations of Saad and Solla, with label noise, weight decay and thermal noise.
#pragma once

#include "models/plain_model.hpp"

namespace thermolearn::committee {

struct Machine {
  explicit Machine(const Settings& settings);

  int hidden;
  int teachers;
  double learning_rate;
  double weight_decay;
  double temperature;
  double label_noise;
  double batch_size;
  double first_norm;
  double first_overlap;
};

/// V / N at the start.
double first_energy(const Machine& machine);

std::vector<Numbers> flow_theory(const Machine& machine, const Timeline& timeline,
                                 const Heartbeat& heartbeat);

}  // namespace thermolearn::committee

// A small restricted Boltzmann machine, from the joint table of all its states.
#pragma once

#include "models/plain_model.hpp"
#include "theory/linear_algebra.hpp"

namespace thermolearn::rbm {

/// Weights are [hidden][visible], and the teacher's pattern is all +1.
struct Machine {
  int visible;
  int hidden;
  int sweeps;
  double flip_probability;
  double learning_rate;
  double weight_decay;
  double temperature;
  double batch_size;
};

/// The data's probability of each visible pattern.
Vector teacher_shares(int visible, double flip_probability);
double teacher_entropy(int visible, double flip_probability);

double log_likelihood(const Machine& machine, const Vector& weights);
/// The mean of s(v) - s(v').
Vector mean_update(const Machine& machine, const Vector& weights);

/// Without noise, its flow. With exact model samples and very few weights, its equilibrium once that is
/// reached.
std::vector<Numbers> solve(const Machine& machine, Vector weights, const Timeline& timeline,
                           const Heartbeat& heartbeat);

}  // namespace thermolearn::rbm

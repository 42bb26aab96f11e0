// The causal network's probabilities, and its exact averages.
#pragma once

#include "models/plain_model.hpp"
#include "theory/linear_algebra.hpp"

namespace thermolearn::causal_network {

inline constexpr std::array kTheoremNames{"ift_printed", "ift_data", "ift_ito_sagawa", "ift_na_printed",
                                          "ift_na"};

/// Teacher, data and outputs are counts of +1, as in the physics.
struct Network {
  explicit Network(const Settings& settings);

  [[nodiscard]] double weight(int level) const { return -1 + 2.0 * level / (levels - 1); }
  [[nodiscard]] double data_share(int teacher, int data) const;
  [[nodiscard]] double likelihood(int previous, int output, int level) const;
  [[nodiscard]] double field(int data, int output) const;
  /// The probability that an update draws this level.
  [[nodiscard]] double drawn(int data, int output, int level) const;
  /// What the weight relaxes under: the teacher online, and the data in a batch.
  [[nodiscard]] int conditions() const { return online ? 2 : samples + 1; }

  bool online;
  int levels;
  int samples;
  double label_noise;
  double coupling;
  double feedback;
  double readout;
  double memory;
  double drift;
  double update;
};

/// Of the weight's level at one step. The conditional ones, [condition][level], are for a batch.
struct Distributions {
  Vector marginal;
  Vector given_teacher;
  Vector given_data;
};

struct Solution {
  Vector log_stationary;  // [condition][level]
  std::map<std::uint64_t, Distributions> by_step;
  std::vector<Numbers> by_record;
};

/// The steps up to which every history is visited.
int enumerated_steps(const Network& network);

Solution solve(const Network& network, const Timeline& timeline, const Heartbeat& heartbeat);

}  // namespace thermolearn::causal_network

// The spiked learner at large size, and its equilibrium at any size.
#pragma once

#include "models/plain_model.hpp"

namespace thermolearn::spiked {

struct Learner {
  explicit Learner(const Settings& settings);

  /// Under the mean force, with a bath.
  [[nodiscard]] bool has_equilibrium() const {
    return batch_size == 0 && temperature > 0 && learning_rate > 0;
  }
  /// The equilibrium weights a direction by exp(concentration Q cos^2).
  [[nodiscard]] double concentration() const { return learning_rate * snr * size / (2 * temperature); }
  /// Beyond the equilibrium's reach.
  [[nodiscard]] double largest_norm() const;

  double size;
  double snr;
  double learning_rate;
  double temperature;
  double batch_size;
  double first_norm;
  double first_overlap;
};

struct Directions {
  double log_normalizer;  // ln 1F1(1/2; N/2; x)
  double alignment;
};

/// Of unit vectors weighted by exp(x cos^2), for each x.
std::vector<Directions> directions_at(const std::vector<double>& concentrations, double size,
                                      const Heartbeat& heartbeat);

std::vector<Numbers> solve(const Learner& learner, const Timeline& timeline, const Heartbeat& heartbeat);

}  // namespace thermolearn::spiked

// The potential K whose singularity is measured, and what is known of it exactly.
#pragma once

#include "models/plain_model.hpp"

namespace thermolearn::learning_coefficient {

inline constexpr int kMostCoordinates = 128;

/// n beta, the factor on K.
double sharpness_of(const Settings& settings);

struct Potential {
  /// Throws InputError.
  explicit Potential(const Settings& settings);

  [[nodiscard]] int dimension() const { return static_cast<int>(centre.size()); }

  /// Of Source::variable: the coordinates, and then as many numbers of a random data set if it has one.
  Expr formula;
  std::vector<Expr> centre;
  bool has_data = false;
};

/// lambda and multiplicity, and llc and free_energy where they are known.
Numbers exact_values(const Settings& settings, const Heartbeat& heartbeat);

}  // namespace thermolearn::learning_coefficient

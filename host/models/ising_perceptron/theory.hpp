// The Ising perceptron at large size. Perfect generalization is always a state, with ln Z = 0; these describe
// the other.
#pragma once

#include "analysis/jackknife.hpp"

namespace thermolearn::ising_perceptron {

enum class Approximation { replica, annealed, high_temperature };

/// Per weight or per example.
struct State {
  double alpha = kNaN;
  double overlap = kNaN;
  double replica_overlap = kNaN;
  double training_error = kNaN;
  double log_z = kNaN;
  double entropy = kNaN;
};

/// The states of poor generalization, from no examples to the spinodal. They are labelled by the teacher's
/// field on a weight, along which alpha first rises and then falls.
class Branch {
 public:
  Branch(Approximation approximation, double temperature);

  /// Where the branch ends.
  [[nodiscard]] const State& spinodal() const { return spinodal_; }
  /// Where the perfect state takes over in equilibrium.
  [[nodiscard]] const State& transition() const { return transition_; }
  /// Up to the spinodal.
  [[nodiscard]] State at_alpha(double alpha) const;

 private:
  [[nodiscard]] State at_field(double field) const;
  [[nodiscard]] State replica_symmetric(double field) const;

  Approximation approximation_;
  double temperature_;
  double last_field_;
  State spinodal_;
  State transition_;
};

double error_of(double overlap);

/// Of the mean of Z over Gaussian training sets, per weight. It is exact at any size.
double log_mean_partition(double size, double examples, double temperature);

}  // namespace thermolearn::ising_perceptron

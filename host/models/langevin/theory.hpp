// The exact evolution in continuous time: by moments if the system is linear, by Fokker-Planck in one
// dimension.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "analysis/jackknife.hpp"
#include "models/langevin/setup.hpp"

namespace thermolearn::langevin {

/// NaN where there is no theory.
struct ExactState {
  /// Of the layout's values, with squares and products about the means, and then the entropy.
  Eigen::ArrayXd means;
  std::vector<double> log_density;  // as the kernels read it; empty if there is none

  explicit ExactState(const Layout& layout) : means(Eigen::ArrayXd::Constant(layout.values() + 1, kNaN)) {}
  [[nodiscard]] double& entropy() { return means[means.size() - 1]; }
  [[nodiscard]] double entropy() const { return means[means.size() - 1]; }
};

/// Both take rising times, of which the first is 0.
std::vector<ExactState> solve_moments(const Setup& setup, std::span<const double> times,
                                      const Heartbeat& heartbeat);
std::vector<ExactState> solve_fokker_planck(const Setup& setup, std::span<const double> times,
                                            const Heartbeat& heartbeat);

/// F = offset - matrix x
struct LinearForce {
  Eigen::VectorXd offset;
  Eigen::MatrixXd matrix;
};
LinearForce linear_force(const Problem& problem, double time);

/// These give Setup::stationary, or nothing if there is no stationary state.
std::vector<double> stationary_gaussian(const Problem& problem);
std::vector<double> stationary_on_a_ring(const Problem& problem);

/// A theory's state, moved by switching the control and then relaxing under it.
class Evolution {
 public:
  using State = std::vector<double>;

  virtual ~Evolution() = default;
  virtual void switch_control(State& state, double from, double to) = 0;
  /// One implicit Euler step.
  virtual void relax(State& state, double time, double h) = 0;
  [[nodiscard]] virtual ExactState read(const State& state, double time) = 0;
};

/// Steps between the control's jumps and kinks, and takes each jump as one switch.
std::vector<ExactState> evolve(const Setup& setup, Evolution& evolution, Evolution::State state,
                               std::span<const double> times, double tolerance, const Heartbeat& heartbeat);

}  // namespace thermolearn::langevin

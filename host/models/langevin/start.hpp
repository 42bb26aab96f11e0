// The distribution that trajectories start from, and how kernels draw from it.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "backend/backend.hpp"
#include "models/langevin/problem.hpp"

namespace thermolearn::langevin {

struct Start {
  enum class Kind {
    gaussian,   // given by the user, or the equilibrium of a quadratic potential
    tabulated,  // an equilibrium in one dimension
    sampled,    // any other equilibrium, by MALA
  };

  /// Throws InputError if there is no such distribution.
  static Start of(const Problem& problem, const Settings& settings);
  /// Nothing if the potential confines nothing at that time.
  static std::optional<Start> equilibrium(const Problem& problem, double time);

  [[nodiscard]] bool has_density() const {
    return kind == Kind::tabulated || (kind == Kind::gaussian && covariance.diagonal().minCoeff() > 0);
  }
  /// A position for each set of standard normal numbers. For a sampled start it is only where the chain
  /// begins.
  [[nodiscard]] Eigen::VectorXd position_for(const Problem& problem, const Eigen::VectorXd& normals) const;

  /// The same in a kernel, from the normals at `first_normal` on. It may append to the point's table.
  [[nodiscard]] std::vector<Expr> draw(const Problem& problem, int first_normal,
                                       std::vector<double>& table) const;
  [[nodiscard]] Expr log_density(const Problem& problem, const std::vector<Expr>& position) const;

  Kind kind = Kind::gaussian;
  bool in_equilibrium = false;
  double time = 0;
  double free_energy = 0;  // of an equilibrium that is not sampled

  Eigen::VectorXd mean{};
  Eigen::MatrixXd covariance{};

  double low = 0;
  double high = 0;
  std::vector<double> scores{};  // the normal quantile of the mass below each node of an even grid
};

/// ln p for a Gaussian, from the numbers of gaussian_numbers, which `number(i)` fetches.
Expr gaussian_log_density(const std::vector<Expr>& position, const std::function<Expr(int)>& number);
std::vector<double> gaussian_numbers(const Eigen::VectorXd& mean, const Eigen::MatrixXd& covariance);

/// Into the period around 0, if the coordinate has one.
Expr wrapped(const Problem& problem, int index, const Expr& position, const Expr& move = 0);

}  // namespace thermolearn::langevin

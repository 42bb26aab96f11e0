// A problem with its start, and what follows from the two: which theory there is, and what can be measured.
#pragma once

#include "models/langevin/layout.hpp"
#include "models/langevin/start.hpp"

namespace thermolearn::langevin {

enum class Theory { none, moments, fokker_planck };

struct Setup {
  Setup(const Settings& point_settings, const Declared& declared);

  /// -ln p along a trajectory needs the theory's density, from the start on.
  [[nodiscard]] bool has_stochastic_entropy() const { return theory != Theory::none && start.has_density(); }
  /// The ensemble's entropy, from a histogram or from Gaussian moments.
  [[nodiscard]] bool has_entropy() const {
    return problem.dimension() <= (theory == Theory::moments ? kMostForCovariances : 2);
  }
  [[nodiscard]] bool has_entropy_change() const {
    return has_entropy() && (start.has_density() || start.kind == Start::Kind::sampled);
  }
  [[nodiscard]] bool has_informations() const {
    return problem.dimension() <= (theory == Theory::moments ? kMostForCovariances : kMostForPairHistograms);
  }
  [[nodiscard]] bool has_free_energy() const {
    return start.in_equilibrium && problem.is_isothermal() && !problem.is_driven();
  }
  [[nodiscard]] bool has_excess() const { return problem.is_balanced() || !stationary.empty(); }
  /// What is left out, and why; or nothing.
  [[nodiscard]] std::string omissions() const;

  /// ln of the stationary density, where `stationary` describes one. A table is read through `entry`.
  [[nodiscard]] Expr log_stationary(const std::vector<Expr>& position,
                                    const std::function<Expr(const Expr&)>& entry) const;

  Settings settings;
  Problem problem;
  Layout layout;
  Start start;
  Theory theory;
  /// For a state with currents and no control: gaussian_numbers, or for a ring a LogDensity with its table.
  std::vector<double> stationary;
};

/// As LogDensity does for a table, whose header `number(i)` and whose numbers `entry(index)` fetch.
Expr tabulated_log_density(const Expr& x, const std::function<Expr(int)>& number,
                           const std::function<Expr(const Expr&)>& entry);

}  // namespace thermolearn::langevin

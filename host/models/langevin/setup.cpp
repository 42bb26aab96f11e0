#include "models/langevin/setup.hpp"

#include <fmt/format.h>

#include "models/langevin/theory.hpp"
#include "thermolearn/physics/log_density.hpp"

namespace thermolearn::langevin {

Setup::Setup(const Settings& point_settings, const Declared& declared)
    : settings(point_settings),
      problem(settings, declared),
      layout(declared),
      start(Start::of(problem, settings)),
      theory(problem.is_linear()        ? Theory::moments
             : problem.dimension() == 1 ? Theory::fokker_planck
                                        : Theory::none) {
  if (theory != Theory::none && !problem.is_balanced() && problem.is_autonomous())
    stationary = theory == Theory::moments ? stationary_gaussian(problem) : stationary_on_a_ring(problem);
  if (problem.reversed && !has_free_energy()) {
    settings.refuse("reversed",
                    "a reversed run gives a free energy only from an equilibrium start, with one constant "
                    "temperature and no force",
                    "Set reversed = false.");
  }
}

std::string Setup::omissions() const {
  std::vector<std::string> reasons;
  const int dimension = problem.dimension();
  if (theory == Theory::none) {
    reasons.push_back(
        fmt::format("a nonlinear system of {} coordinates has no theory, and so no stochastic entropy, ift "
                    "or information flow",
                    dimension));
  } else if (!start.has_density()) {
    reasons.emplace_back(
        "a start from a point has no finite entropy, and so no entropy change, entropy production or ift");
  }
  if (!has_entropy())
    reasons.push_back(
        fmt::format("the entropy of the ensemble cannot be estimated honestly in {} dimensions", dimension));
  if (!has_informations())
    reasons.emplace_back("there are too many pairs of coordinates for their informations");
  if (!has_excess())
    reasons.emplace_back("the stationary density is not known, and so neither is the adiabatic part");
  return reasons.empty() ? "" : fmt::format("left out: {}", fmt::join(reasons, "; "));
}

Expr Setup::log_stationary(const std::vector<Expr>& position,
                           const std::function<Expr(const Expr&)>& entry) const {
  const auto number = [this](int i) {
    return Expr::parameter(fmt::format("stationary {}", i), stationary[i]);
  };
  return theory == Theory::moments ? gaussian_log_density(position, number)
                                   : tabulated_log_density(position.front(), number, entry);
}

Expr tabulated_log_density(const Expr& x, const std::function<Expr(int)>& number,
                           const std::function<Expr(const Expr&)>& entry) {
  constexpr int kHeader = sizeof(LogDensity) / sizeof(double);
  const LogDensityOf<Expr> density{number(0), number(1), number(2), number(3)};
  return density.tabulated(
      x, [&](const Expr& interval, int further) { return entry(interval + (kHeader + further)); });
}

}  // namespace thermolearn::langevin

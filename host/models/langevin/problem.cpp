#include "models/langevin/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/vocabulary.hpp"

namespace thermolearn::langevin {
namespace {

/// A force or a period of 0 is none, and leaves no trace in the kernels.
Expr unless_zero(const Settings& settings, const std::string& key, const Names& names) {
  return settings.value(key) == Value(0.0) ? Expr(0) : settings.formula(key, names);
}

void require_periodic(const Problem& problem, const Settings& settings, int index) {
  for (const double sample : {0.137, 0.61, -0.29}) {
    const double period = problem.periods[index]->value;
    std::vector<double> here(problem.dimension(), sample);
    here[index] *= period;
    std::vector<double> there = here;
    there[index] += period;
    const auto differs = [&](const Expr& term) {
      const double value = value_of(term, problem.at(here, std::abs(sample)));
      return std::abs(value_of(term, problem.at(there, std::abs(sample))) - value) >
             1e-5 * (1 + std::abs(value));
    };
    if (!differs(problem.potential) && std::ranges::none_of(problem.drives, differs)) continue;
    settings.refuse(
        key_of(settings, "period", problem.names[index]),
        fmt::format("the {} does not repeat when {} goes once round its period of {:.6g}",
                    differs(problem.potential) ? "potential" : "force", problem.names[index], period),
        "Write a tilt as a force, and a period of 2 pi as \"2*pi\".");
  }
}

}  // namespace

std::string key_of(const Settings& settings, const std::string& property, const std::string& name) {
  return settings.declares(property) ? property : property + '.' + name;
}

Problem::Problem(const Settings& settings, const Declared& declared)
    : names(declared.coordinates),
      observable_names(declared.observables),
      heun(takes_heun_steps(settings)),
      reversed(settings.flag("reversed")) {
  const Names time{{"t", Expr::input(Source::time)},
                   {"duration", Expr::parameter("duration", duration_of(settings))}};
  Names all = time;
  for (int n = 0; n < dimension(); ++n) all.emplace(names[n], Expr::input(Source::variable, n));
  potential = unless_zero(settings, "potential", all);
  for (int n = 0; n < dimension(); ++n) {
    drives.push_back(unless_zero(settings, key_of(settings, "force", names[n]), all));
    forces.push_back(drives.back() - derivative(potential, coordinate(n)));
    temperatures.push_back(settings.formula(key_of(settings, "temperature", names[n]), time));
    const std::string period = key_of(settings, "period", names[n]);
    periods.push_back(unless_zero(settings, period, {}));
    if (periods.back()->value < 0)
      settings.refuse(period, fmt::format("{} is negative", period), "Give a length, or 0 for a line.");
  }
  for (const std::string& name : observable_names)
    observables.push_back(settings.formula("observables." + name, all));
  for (int n = 0; n < dimension(); ++n) {
    if (on_ring(n)) require_periodic(*this, settings, n);
  }
}

bool Problem::has_ring() const {
  return std::ranges::any_of(periods, [](const Expr& period) { return period->value > 0; });
}

bool Problem::is_driven() const {
  return std::ranges::any_of(drives,
                             [](const Expr& drive) { return !drive.is_constant() || drive->value != 0; });
}

bool Problem::has_one_bath() const {
  const Expr& first = temperatures.front();
  return std::ranges::all_of(temperatures, [&](const Expr& other) {
    return other.same_as(first) ||
           (other.is_constant() && first.is_constant() && other->value == first->value);
  });
}

std::vector<Expr> Problem::all_terms() const {
  std::vector<Expr> terms{potential};
  for (const auto* more : {&forces, &temperatures}) terms.insert(terms.end(), more->begin(), more->end());
  return terms;
}

bool Problem::is_autonomous() const {
  return std::ranges::none_of(all_terms(), [](const Expr& term) { return term.reads(Source::time); });
}

bool Problem::is_linear() const {
  return !has_ring() && degree_in(potential, Source::variable) <= 2 &&
         std::ranges::all_of(drives,
                             [](const Expr& drive) { return degree_in(drive, Source::variable) <= 1; });
}

Substitution Problem::at(const std::vector<Expr>& position, const Expr& time) const {
  Substitution inputs{{kTime, time}};
  for (int n = 0; n < std::ssize(position); ++n) inputs.emplace(coordinate(n), position[n]);
  return inputs;
}

std::map<Input, double> Problem::at(std::span<const double> position, double time) const {
  std::map<Input, double> inputs{{kTime, time}};
  for (int n = 0; n < dimension(); ++n) inputs.emplace(coordinate(n), position[n]);
  return inputs;
}

std::string Problem::fault(std::span<const double> position, double time) const {
  if (!std::ranges::all_of(position.first(dimension()), [](double x) { return std::isfinite(x); })) return "";
  const auto inputs = at(position, time);
  std::vector<std::pair<std::string, const Expr*>> terms{{"potential", &potential}};
  for (int n = 0; n < dimension(); ++n) {
    terms.emplace_back("the force on " + names[n], &drives[n]);
    terms.emplace_back("the potential's derivative by " + names[n], &forces[n]);
  }
  for (std::size_t i = 0; i < observables.size(); ++i)
    terms.emplace_back("observables." + observable_names[i], &observables[i]);
  for (const auto& [key, term] : terms) {
    if (std::isfinite(value_of(*term, inputs))) continue;
    std::vector<std::string> place(dimension());
    for (int n = 0; n < dimension(); ++n) place[n] = fmt::format("{} = {:.6g}", names[n], position[n]);
    const std::string written = failing_term(*term, inputs);
    return fmt::format("{}{} is not finite at {}", written.empty() ? "" : "'" + written + "' in ", key,
                       fmt::join(place, ", "));
  }
  return "";
}

}  // namespace thermolearn::langevin

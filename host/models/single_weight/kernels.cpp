#include "models/single_weight/kernels.hpp"

#include <cmath>

#include "models/single_weight/typed_physics.hpp"

namespace thermolearn::single_weight {
namespace {

Parameters parameters_for(const Problem& problem, double dt) {
  constexpr double kAtOnce = 1e15;  // a finite stand-in for instant flips
  const double kick = std::sqrt(2 * dt);
  return {.decay = dt,
          .kick = kick,
          .drive = problem.in_steps(dt, problem.rate * dt * std::pow(kick, problem.degree() - 2)),
          .gain = problem.gain,
          .flips = std::min(kAtOnce, problem.flip_rate * dt)};
}

std::optional<Kernels> scheduled_kernels(const Problem& problem, Parameters parameters) {
  const std::optional<ShiftedRule> rule =
      problem.heun || problem.predicts() ? std::nullopt : problem.typed->as_shifted();
  if (!rule) return std::nullopt;
  const std::vector<double> schedule = problem.schedule.fit().numbers();
  parameters.drive.full *= rule->scale * std::pow(parameters.kick, degree_of(rule->name) - 1);
  std::vector<double> numbers = as_numbers(parameters);
  numbers.push_back(rule->margin / parameters.kick);
  numbers.insert(numbers.end(), schedule.begin(), schedule.end());
  constexpr std::size_t kNumbers = sizeof(ScheduledParameters) / sizeof(double);
  if (numbers.size() > kNumbers) return std::nullopt;
  numbers.resize(kNumbers);
  const KernelChoice choice{kernels_of<SmallSystems>, kFirstScheduledVariant + static_cast<int>(rule->name)};
  return Kernels{choice, numbers};
}

}  // namespace

Kernels kernels_for(const Problem& problem, double dt) {
  const Parameters parameters = parameters_for(problem, dt / problem.units.time);
  if (!problem.typed) {
    const int variant =
        static_cast<int>(problem.rule) + (problem.predicts() ? 3 : 0) + (problem.heun ? 6 : 0);
    return {{kernels_of<SmallSystems>, variant}, as_numbers(parameters)};
  }
  if (std::optional<Kernels> scheduled = scheduled_kernels(problem, parameters)) return *scheduled;
  Compiled compiled = compile_typed(problem, parameters);
  return {{.program = compiled.program}, std::move(compiled.numbers)};
}

std::vector<double> record_data(const Problem& problem, double factor, std::vector<double> log_density) {
  if (!problem.typed) return log_density;
  log_density.insert(log_density.begin(), factor);
  log_density.push_back(
      0);  // a program looks up a Gaussian's table too, as far as here, and drops the result
  return log_density;
}

}  // namespace thermolearn::single_weight

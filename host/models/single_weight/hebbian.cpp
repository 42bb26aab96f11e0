// The Hebbian weight is Gaussian given its label, with unit variance and a mean m that obeys m' = nu(t) - m.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/single_weight/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::single_weight {
namespace {

/// The integral of (1 - e^-s)^power from 0 to t, divided by scale^power. Its closed form cancels for small t,
/// where the series in a = 1 - e^-t does not.
double ramp_integral(int power, double time, double scale) {
  if (time == 0) return 0;
  const double a = -std::expm1(-time);
  if (a > 0.25) return (time - a - (power == 2 ? a * a / 2 : 0)) / std::pow(scale, power);
  double sum = 0;
  for (int order = 40; order > power; --order) sum = (sum + 1.0 / order) * a;
  return sum * std::pow(a / scale, power);
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

/// How far the mean, as a share of its final value, is from that value when the ramp ends.
double lag_after_ramp(const Problem& problem) {
  return problem.ramp_time > 0 ? -std::expm1(-problem.ramp_time) / problem.ramp_time : 1;
}

/// The integral of m'^2.
double hebbian_heat(const Problem& problem, double time) {
  const double on_ramp = std::min(time, problem.ramp_time);
  const double relaxing = std::pow(lag_after_ramp(problem), 2) * -std::expm1(-2 * (time - on_ramp)) / 2;
  return problem.rate * problem.rate * (ramp_integral(2, on_ramp, problem.ramp_time) + relaxing);
}

}  // namespace

double hebbian_mean(const Problem& problem, double time) {
  const double on_ramp = std::min(time, problem.ramp_time);
  return problem.rate * (ramp_integral(1, on_ramp, problem.ramp_time) -
                         lag_after_ramp(problem) * std::expm1(on_ramp - time));
}

ExactState hebbian_state(const Problem& problem, double time) {
  const double mean = hebbian_mean(problem, time);
  const auto uncertainty = [mean](double u) { return softplus(-2 * mean * u); };  // -ln p(label | w)
  const auto wrong = [gain = problem.gain](double u) { return 1 / (1 + std::exp(gain * u)); };

  ExactState state;
  state.values[kExactAligned] = mean;
  state.values[kExactHeat] = hebbian_heat(problem, time);
  state.values[kExactWork] = state.values[kExactHeat] + mean * (mean / 2 - problem.rate_at(time));
  state.values[kExactInformation] = mean > 0 ? std::numbers::ln2 - gaussian_mean(uncertainty, mean) : 0;
  state.values[kExactEntropyChange] = state.values[kExactInformation];
  state.values[kExactCorrect] = mean > 0 ? 1 - gaussian_mean(wrong, mean) : 0.5;
  state.values[kExactError] = std::erfc(mean / std::numbers::sqrt2) / 2;
  state.log_density = gaussian_log_density(mean, 1);
  return state;
}

Moments hebbian_chain(const Problem& problem, double dt, double steps) {
  const auto forgotten = [dt](double n) {  // 1 - (1 - dt)^n
    return dt < 1 ? -std::expm1(n * std::log1p(-dt)) : 1 - std::pow(1 - dt, n);
  };
  const double on_ramp = std::clamp(std::ceil(problem.ramp_time / dt - 0.5), 0.0, steps);
  const double after_ramp =
      on_ramp > 0 ? problem.rate / problem.ramp_time * (on_ramp * dt - (1 - dt / 2) * forgotten(on_ramp)) : 0;
  return {after_ramp + (problem.rate - after_ramp) * forgotten(steps - on_ramp),
          1 + dt / (2 - dt) * forgotten(2 * steps)};
}

}  // namespace thermolearn::single_weight

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/single_weight/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::single_weight {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

ExactState hebbian_state(const Problem& problem, double time) {
  const double mean = problem.mean(time);
  const auto uncertainty = [mean](double u) { return softplus(-2 * mean * u); };  // -ln p(label | w)
  const auto wrong = [gain = problem.gain](double u) { return 1 / (1 + std::exp(gain * u)); };

  ExactState state;
  state.values[kExactAligned] = mean;
  state.values[kExactHeat] = problem.heat(time);
  state.values[kExactWork] = problem.work(time);
  state.values[kExactInformation] = mean > 0 ? std::numbers::ln2 - gaussian_mean(uncertainty, mean) : 0;
  state.values[kExactEntropyChange] = state.values[kExactInformation];
  state.values[kExactCorrect] = mean > 0 ? 1 - gaussian_mean(wrong, mean) : 0.5;
  state.values[kExactError] = std::erfc(mean / std::numbers::sqrt2) / 2;
  state.log_density = gaussian_log_density(mean, 1);
  return state;
}

}  // namespace thermolearn::single_weight

#include "analysis/step_bias.hpp"

#include <algorithm>
#include <bit>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace thermolearn {

// A pair costs about four trajectories, so one in 256 adds under 2%. A network averages over its own weights.
std::uint64_t coupled_size(std::uint64_t trajectories, std::int64_t weights) {
  const std::uint64_t fewest = weights == 1 ? 128 : std::clamp<std::uint64_t>(trajectories / 16, 2, 16);
  return std::min(trajectories,
                  std::clamp<std::uint64_t>(std::bit_floor(trajectories / 256), fewest, 1 << 14));
}

Estimate step_bias(const Jackknife& at_step, const Jackknife& at_half_step, int order, double least_error) {
  const double factor = 1 / (1 - std::ldexp(1, -order));
  return ((at_step - at_half_step) * factor).estimate(least_error * factor);
}

bool bias_matters(double bias, double bias_error, std::uint64_t coupled, double standard_error) {
  constexpr double kBeyondThreeSigma = 0.00135;
  // Rounding alone can make two sums differ, where no step has acted on either.
  if (coupled < 2 || !(std::abs(bias) > standard_error) || standard_error == 0) return false;
  const boost::math::students_t distribution(
      static_cast<double>(std::min<std::uint64_t>(coupled, kGroups) - 1));
  return bias_error == 0 || cdf(distribution, -std::abs(bias) / bias_error) < kBeyondThreeSigma;
}

}  // namespace thermolearn

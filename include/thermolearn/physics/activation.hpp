// The sigmoid for which averages over Gaussian inputs have closed forms: erf(x / sqrt 2).
#pragma once

#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn {

template <class Lane>
THERMOLEARN_INLINE Lane activation_slope(Lane field) {
  return Lane(0.7978845608028654) * bounded_exp(Lane(-0.5) * field * field);
}

/// Single precision takes Abramowitz and Stegun's 26.2.17, which is good to 2e-7 and shares its exponential
/// with the slope. The library's erf would take half of a training step.
template <class Lane>
THERMOLEARN_INLINE Lane activation(Lane field) {
  if constexpr (sizeof(typename LaneAccess<Lane>::Real) == sizeof(double)) {
    return erf(field * Lane(0.7071067811865476));
  } else {
    const Lane t = Lane(1) / fma(Lane(0.2316419), abs(field), Lane(1));
    Lane series = fma(fma(Lane(1.330274429), t, Lane(-1.821255978)), t, Lane(1.781477937));
    series = fma(fma(series, t, Lane(-0.356563782)), t, Lane(0.319381530));
    const Lane size = fma(-t * series, activation_slope(field), Lane(1));
    return select(field < Lane(0), -size, size);
  }
}

/// The mean product of two units' outputs, for fields of these variances and this covariance.
template <class Lane>
THERMOLEARN_INLINE Lane mean_activation_product(Lane variance, Lane other_variance, Lane covariance) {
  const Lane sine = covariance / sqrt((Lane(1) + variance) * (Lane(1) + other_variance));
  return Lane(0.6366197723675814) * asin(clamp(sine, Lane(-1), Lane(1)));
}

/// Half the mean squared difference of two linear or two erf units.
template <class Lane>
THERMOLEARN_INLINE Lane mean_squared_error(bool is_erf, Lane variance, Lane other_variance, Lane covariance) {
  if (!is_erf) return Lane(0.5) * (variance + other_variance) - covariance;
  return Lane(0.5) * (mean_activation_product(variance, variance, variance) +
                      mean_activation_product(other_variance, other_variance, other_variance)) -
         mean_activation_product(variance, other_variance, covariance);
}

}  // namespace thermolearn

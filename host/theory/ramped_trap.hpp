// A unit harmonic well, at unit temperature, whose centre is pulled along a ramp: the Hebbian weight. It
// stays Gaussian, with unit variance and a mean m that obeys m' = rate(t) - m.
#pragma once

#include <algorithm>

#include "thermolearn/physics/learning_rules.hpp"

namespace thermolearn {

struct Moments {
  double mean;
  double variance;
};

struct RampedTrap {
  double rate;
  double ramp_time;

  [[nodiscard]] double rate_at(double time) const {
    return time > 0 ? rate * std::min(1.0, time / ramp_time) : 0;
  }
  [[nodiscard]] double mean(double time) const;
  /// The integral of m'^2.
  [[nodiscard]] double heat(double time) const;
  [[nodiscard]] double work(double time) const {
    return heat(time) + mean(time) * (mean(time) / 2 - rate_at(time));
  }

  /// The exact Gaussian that `steps` Euler-Maruyama steps of length dt lead to.
  [[nodiscard]] Moments chain(double dt, double steps) const;
  /// The ramp as a kernel reads it, ending at `full`.
  [[nodiscard]] Ramp in_steps(double dt, double full) const { return {full, std::min(1e15, dt / ramp_time)}; }
};

}  // namespace thermolearn

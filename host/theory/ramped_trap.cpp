#include "theory/ramped_trap.hpp"

#include <algorithm>
#include <cmath>

namespace thermolearn {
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

/// How far the mean, as a share of its final value, is from that value when the ramp ends.
double lag_after_ramp(double ramp_time) { return ramp_time > 0 ? -std::expm1(-ramp_time) / ramp_time : 1; }

}  // namespace

double RampedTrap::heat(double time) const {
  const double on_ramp = std::min(time, ramp_time);
  const double relaxing = std::pow(lag_after_ramp(ramp_time), 2) * -std::expm1(-2 * (time - on_ramp)) / 2;
  return rate * rate * (ramp_integral(2, on_ramp, ramp_time) + relaxing);
}

double RampedTrap::mean(double time) const {
  const double on_ramp = std::min(time, ramp_time);
  return rate *
         (ramp_integral(1, on_ramp, ramp_time) - lag_after_ramp(ramp_time) * std::expm1(on_ramp - time));
}

Moments RampedTrap::chain(double dt, double steps) const {
  const auto forgotten = [dt](double n) {  // 1 - (1 - dt)^n
    return dt < 1 ? -std::expm1(n * std::log1p(-dt)) : 1 - std::pow(1 - dt, n);
  };
  const double on_ramp = std::clamp(std::ceil(ramp_time / dt - 0.5), 0.0, steps);
  const double after_ramp =
      on_ramp > 0 ? rate / ramp_time * (on_ramp * dt - (1 - dt / 2) * forgotten(on_ramp)) : 0;
  return {after_ramp + (rate - after_ramp) * forgotten(steps - on_ramp),
          1 + dt / (2 - dt) * forgotten(2 * steps)};
}

}  // namespace thermolearn

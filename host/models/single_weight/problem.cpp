#include "models/single_weight/problem.hpp"

#include <cmath>

namespace thermolearn::single_weight {
namespace {

/// How far a weight gets that starts at `edge`, if in place of the noise a force holds it there against the
/// spring. Paths in one dimension keep their order, so it stays ahead of all but the rarest.
double farthest(const Problem& problem, const std::vector<Moment>& samples, double edge) {
  const double outwards = edge > 0 ? 1 : -1;
  double distance = std::abs(edge);
  double before = 0;
  for (const Moment& moment : samples) {
    const double x = outwards * distance;
    const double speed = outwards * (edge - x + problem.rate * moment.factor * problem.typed->push()(x));
    if (speed > 0) distance -= speed * std::expm1(before - moment.time);
    before = moment.time;
  }
  return outwards * distance;
}

}  // namespace

Problem::Problem(const Settings& settings)
    : RampedTrap{},
      units(settings),
      schedule(settings, units),
      rule(schedule.is_ramp() ? rule_of(settings) : RuleName::typed),
      heun(takes_heun_steps(settings)),
      gain(Units::natural(settings, "readout_gain", units.energy / units.length)),
      flip_rate(settings.number("flip_rate") * units.time) {
  rate = units.natural_rate(settings, rule);
  ramp_time = Units::natural(settings, "ramp_time", units.time);
  if (rule != RuleName::typed) return;
  typed = std::make_shared<const TypedRule>(settings, units);
  const std::vector<Moment> samples = schedule.samples();
  // The second guess allows for a rule that piles weights up just short of the first.
  lowest = std::min(farthest(*this, samples, -8), farthest(*this, samples, -3) - 5);
  highest = std::max(farthest(*this, samples, 8), farthest(*this, samples, 3) + 5);
  // A grid or a histogram that followed those would resolve none of the others.
  constexpr double kRunaway = 1e4;
  may_run_away = !pushes_evenly() && !(reach() < kRunaway);
  for (double* edge : {&lowest, &highest}) {
    if (may_run_away && !(std::abs(*edge) < kRunaway)) *edge = std::copysign(16, *edge);
  }
}

double Problem::curvature() const {
  if (typed) return 1 + rate * schedule.peak() * typed->curvature();
  return rule == RuleName::adatron ? 1 + rate : 1;
}

}  // namespace thermolearn::single_weight

#include "models/linear_tracker/theory.hpp"

#include "theory/ode.hpp"

namespace thermolearn::linear_tracker {
namespace {

struct Rates {
  double heat;
  double information;
  double transfer;
};

Moments first_moments(const Tracker& tracker) {
  return {tracker.teacher_variance, 0, tracker.temperature / tracker.stiffness, tracker.teacher_variance};
}

/// What the weight's move adds to the moments, per time.
Moments drift_of(const Moments& now, const Tracker& tracker, double dt) {
  const auto& [rate, variance, stiffness, gain, temperature] = tracker;
  const double lag = now.weight - 2 * gain * now.covariance + gain * gain * now.teacher;
  return {
      0, -stiffness * (now.covariance - gain * now.teacher),
      2 * (temperature - stiffness * (now.weight - gain * now.covariance)) + dt * stiffness * stiffness * lag,
      0};
}

/// Written so that dt = 0 gives the limit.
Rates rates_of(const Moments& now, double filter_variance, const Tracker& tracker, double dt) {
  const auto log_growth = [dt](double rate) { return dt > 0 ? std::log1p(rate * dt) / dt : rate; };
  const Moments drift = drift_of(now, tracker, dt);
  const double determinant = now.teacher * now.weight - now.covariance * now.covariance;
  const double determinant_drift =
      now.teacher * drift.weight - drift.covariance * (2 * now.covariance + dt * drift.covariance);
  const double signal = std::pow(tracker.stiffness * tracker.gain, 2) / (2 * tracker.temperature);
  return {-tracker.stiffness * (drift.weight / 2 - tracker.gain * drift.covariance),
          (log_growth(drift.weight / now.weight) - log_growth(determinant_drift / determinant)) / 2,
          (log_growth(signal * filter_variance) +
           signal * (now.filter_error - filter_variance) / (1 + dt * signal * filter_variance)) /
              2};
}

Numbers with_totals(Numbers numbers, const Rates& totals) {
  numbers.insert(
      {{"heat", totals.heat}, {"learned", totals.information}, {"transfer_entropy", totals.transfer}});
  return numbers;
}

}  // namespace

Tracker::Tracker(const Settings& settings)
    : teacher_rate(settings.number("teacher_rate")),
      teacher_variance(settings.number("teacher_variance")),
      stiffness(settings.number("stiffness")),
      gain(settings.number("gain")),
      temperature(settings.number("temperature")) {}

double information(const Moments& moments) {
  return -std::log1p(-moments.covariance * moments.covariance / (moments.teacher * moments.weight)) / 2;
}

Numbers implied_by(const Moments& moments, double filter_variance, const Tracker& tracker, double dt) {
  const Rates rates = rates_of(moments, filter_variance, tracker, dt);
  return {{"var_teacher", moments.teacher},
          {"covariance", moments.covariance},
          {"var_weight", moments.weight},
          {"mutual_information", information(moments)},
          {"entropy_change", std::log(moments.weight / first_moments(tracker).weight) / 2},
          {"heat_rate", rates.heat},
          {"information_flow", rates.information},
          {"transfer_entropy_rate", rates.transfer},
          {"efficiency", tracker.gain == 0 ? kNaN : tracker.temperature * rates.information / rates.heat},
          {"sensory_capacity", tracker.gain == 0 ? kNaN : rates.information / rates.transfer}};
}

std::vector<Exact> chain_theory(const Tracker& tracker, const Timeline& timeline,
                                const Heartbeat& heartbeat) {
  const double dt = timeline.dt();
  const double kept = 1 - tracker.teacher_rate * dt;
  const double renewed = 2 * tracker.teacher_rate * tracker.teacher_variance * dt;
  const double signal = std::pow(tracker.stiffness * tracker.gain, 2) * dt / (2 * tracker.temperature);
  Moments now = first_moments(tracker);
  Rates totals{};
  std::vector<Exact> exact;
  for (std::uint64_t step = 0; exact.size() < timeline.records();) {
    for (const std::uint64_t end = timeline.step(exact.size()); step < end; ++step) {
      if (step % 65536 == 0) heartbeat(0);
      const Rates rates = rates_of(now, now.filter_error, tracker, dt);
      totals = {totals.heat + dt * rates.heat, totals.information + dt * rates.information,
                totals.transfer + dt * rates.transfer};
      const Moments drift = drift_of(now, tracker, dt);
      now = {kept * kept * now.teacher + renewed, kept * (now.covariance + dt * drift.covariance),
             now.weight + dt * drift.weight,
             kept * kept * now.filter_error / (1 + signal * now.filter_error) + renewed};
    }
    exact.push_back({with_totals(implied_by(now, now.filter_error, tracker, dt), totals), now.filter_error});
  }
  return exact;
}

std::vector<Numbers> continuum_theory(const Tracker& tracker, const Timeline& timeline,
                                      const Heartbeat& heartbeat) {
  // In units of the first moments, so that one tolerance suits them all.
  const Moments unit = first_moments(tracker);
  const double unit_covariance = std::sqrt(unit.teacher * unit.weight);
  const auto moments = [&](const OdeState& state) {
    return Moments{unit.teacher, state[0] * unit_covariance, state[1] * unit.weight, state[2] * unit.teacher};
  };
  const auto equations = [&](const OdeState& state, double /*time*/) {
    const Moments now = moments(state);
    const Moments drift = drift_of(now, tracker, 0);
    const Rates rates = rates_of(now, now.filter_error, tracker, 0);
    return OdeState{drift.covariance / unit_covariance - tracker.teacher_rate * state[0],
                    drift.weight / unit.weight,
                    2 * tracker.teacher_rate * (1 - state[2]) - 2 * rates.transfer * state[2],
                    rates.heat / tracker.temperature,
                    rates.information,
                    rates.transfer};
  };
  OdeState state{0, 1, 1, 0, 0, 0};
  std::vector<Numbers> exact;
  for (std::size_t record = 0; record < timeline.records(); ++record) {
    const double time = timeline.time_reached(record);
    integrate_ode(equations, state, time - timeline.interval_before(record), time, 1e-11, heartbeat);
    const Moments now = moments(state);
    exact.push_back(with_totals(implied_by(now, now.filter_error, tracker, 0),
                                {state[3] * tracker.temperature, state[4], state[5]}));
  }
  return exact;
}

}  // namespace thermolearn::linear_tracker

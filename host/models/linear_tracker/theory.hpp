// The linear tracker's exact moments: of the discrete chain, and in continuous time.
#pragma once

#include "models/plain_model.hpp"

namespace thermolearn::linear_tracker {

struct Tracker {
  explicit Tracker(const Settings& settings);

  double teacher_rate;
  double teacher_variance;
  double stiffness;
  double gain;
  double temperature;
};

/// Second moments. `filter_error` is that of the teacher less its best estimate from the weight's path.
struct Moments {
  double teacher;
  double covariance;
  double weight;
  double filter_error;
};

double information(const Moments& moments);

/// What follows from the moments at one time, by name. The rates are those of the next step; the Kalman
/// filter takes its error to be `filter_variance`.
Numbers implied_by(const Moments& moments, double filter_variance, const Tracker& tracker, double dt);

struct Exact {
  Numbers numbers;
  double filter_variance;
};

std::vector<Exact> chain_theory(const Tracker& tracker, const Timeline& timeline, const Heartbeat& heartbeat);
std::vector<Numbers> continuum_theory(const Tracker& tracker, const Timeline& timeline,
                                      const Heartbeat& heartbeat);

}  // namespace thermolearn::linear_tracker

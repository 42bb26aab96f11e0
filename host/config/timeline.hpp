// The clock of a run. Time is a whole number of steps, never a running sum.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "config/sweep.hpp"

namespace thermolearn {

/// A model's choice of time step.
struct StepRule {
  enum class Kind {
    numerical,  // approximates continuous time, and so has a bias
    modelled,   // the user's to choose, but the theory is that of the discrete update
    fixed,      // by other keys: never rounded or shortened, so the run ends on the nearest step
  };
  double dt;
  Kind kind = Kind::numerical;
  double duration = 0;  // for a model whose duration may be "auto"
};

/// `ramp_end` is where relax_time starts. Throws InputError.
double duration_of(const Settings& settings, double ramp_end = 0);

class Timeline {
 public:
  /// Throws InputError.
  Timeline(const Settings& settings, double ramp_end, const StepRule& rule);

  [[nodiscard]] double duration() const { return duration_; }
  /// What the user or the model asked for.
  [[nodiscard]] double requested_dt() const { return requested_dt_; }
  /// The same, shortened if the run would not end on its duration.
  [[nodiscard]] double dt() const { return std::ldexp(dt_, -halvings_); }
  /// The same records at the same times, with the step halved so many more times.
  [[nodiscard]] Timeline halved(int times) const;

  [[nodiscard]] std::size_t records() const { return records_; }
  [[nodiscard]] double time_requested(std::size_t record) const;
  /// The whole step nearest to the requested time.
  [[nodiscard]] std::uint64_t step(std::size_t record) const;
  [[nodiscard]] double time_reached(std::size_t record) const;
  /// The time since the record before, or since the start.
  [[nodiscard]] double interval_before(std::size_t record) const {
    return time_reached(record) - (record > 0 ? time_reached(record - 1) : 0);
  }
  /// Nothing after the last record needs simulating.
  [[nodiscard]] std::uint64_t last_step() const { return step(records_ - 1); }

 private:
  double duration_;
  bool counts_steps_;
  double requested_dt_;
  double dt_ = 0;
  std::uint64_t steps_ = 0;
  int halvings_ = 0;
  const std::vector<double>* listed_times_;  // in the sweep; null for evenly spaced records
  std::size_t records_;
};

}  // namespace thermolearn

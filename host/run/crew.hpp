// Works on jobs for a while, on this process's back end and on those of any other ranks.
#pragma once

#include <string>

#include "backend/ensemble.hpp"
#include "run/plan.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

/// Told of weight-steps done, from any thread. Returns false to stop the work.
using Pulse = std::function<bool(double weight_steps)>;

/// Why a shift ended early, if it did. Either way the progress is whole, and can be saved.
struct ShiftEnd {
  bool interrupted = false;
  std::string failure;  // of a rank, whose share is back in the backlog
};

class Crew {
 public:
  Crew(const Plan& plan, const Options& options, Backend& backend)
      : plan_(plan), options_(options), backend_(backend) {}

  /// Until the backlogs are empty, a trajectory overflows, or `seconds` have passed. A process that works
  /// alone throws its failures.
  ShiftEnd work(std::span<const Job> jobs, std::vector<JobProgress>& progress, double seconds,
                const Pulse& pulse);

 private:
  const Plan& plan_;
  const Options& options_;
  Backend& backend_;
};

}  // namespace thermolearn

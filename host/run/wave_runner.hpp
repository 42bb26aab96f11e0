// The stages that a wave of points goes through: theory, pilot, simulation, analysis.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "run/memory.hpp"
#include "run/result_builder.hpp"

namespace thermolearn {

class WaveRunner {
 public:
  /// Solves the theory and draws up the jobs.
  WaveRunner(const Plan& plan, const Wave& wave, const Heartbeat& heartbeat);

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }

  /// Runs a small ensemble on its own random numbers, and adds the stored histograms with ranges to fit it.
  void run_pilot(Backend& backend);
  void simulate(Backend& backend);
  void analyse(ResultBuilder& builder) const;

 private:
  /// A point's place in the jobs.
  struct Member {
    std::size_t point;
    std::size_t job;
    std::size_t position;
    std::unique_ptr<Experiment> experiment;
  };

  /// Throws RunError if a trajectory overflowed.
  [[nodiscard]] std::vector<JobTally> run_checked(Backend& backend, const std::vector<Job>& jobs,
                                                  const Heartbeat& heartbeat) const;

  const Plan& plan_;
  const Heartbeat& heartbeat_;
  std::vector<Member> members_;
  std::vector<Job> jobs_;
  std::vector<JobTally> tallies_;
};

}  // namespace thermolearn

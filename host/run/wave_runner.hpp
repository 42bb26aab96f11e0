// The stages that a wave of points goes through. Each is a set of jobs, which the caller works off.
#pragma once

#include <memory>
#include <vector>

#include "backend/ensemble.hpp"
#include "run/memory.hpp"
#include "run/result_builder.hpp"

namespace thermolearn {

enum class Stage {
  step_bias,  // a small ensemble at the step and at half of it; repeated for the points whose step is then
              // halved
  pilot,      // a small ensemble that gives the stored histograms their ranges
  main,
  finished
};

/// What the early stages decided for a point.
struct PointChoices {
  int halvings = 0;
  bool step_settled = false;
  std::vector<std::vector<Binning>> histograms;  // of each record
};

/// With the plan, all that is needed to go on.
struct WaveState {
  Stage stage = Stage::step_bias;
  std::uint64_t trajectories = 0;  // of the first point, when the stage began
  std::vector<PointChoices> points;
  std::vector<JobProgress> progress;

  /// For a run with more trajectories, which starts over with the same steps.
  [[nodiscard]] WaveState steps_only() const;
};

class WaveRunner {
 public:
  /// Solves the theory, and draws up the jobs of the stage that the state has reached.
  WaveRunner(const Plan& plan, const Wave& wave, WaveState state, Backend& backend,
             const Heartbeat& heartbeat);

  [[nodiscard]] const WaveState& state() const { return state_; }
  [[nodiscard]] bool finished() const { return state_.stage == Stage::finished; }
  [[nodiscard]] const std::vector<Job>& jobs() const { return stage_.jobs; }
  [[nodiscard]] std::vector<JobProgress>& progress() { return state_.progress; }

  /// Those of the main stage, with the choices made so far.
  [[nodiscard]] std::vector<Job> main_jobs() const { return draw_up_main().jobs; }
  [[nodiscard]] double main_cost() const;
  /// Of this stage and the main one.
  [[nodiscard]] double weight_steps_left() const;

  /// Moves on to the next stage if this one's work is done. Throws RunError if a trajectory overflowed.
  /// Without a builder, it only decides.
  void conclude_shift(ResultBuilder* builder);
  /// Adds what is known so far.
  void analyse(ResultBuilder& builder) const;

 private:
  struct Member {
    std::size_t index;  // in the sweep
    std::size_t batch;
    std::unique_ptr<Experiment> experiment;
  };

  struct Place {
    std::size_t member;
    std::size_t job;
    std::size_t position;
  };

  struct Jobs {
    std::vector<Job> jobs;
    std::vector<Place> places;
  };

  [[nodiscard]] const Point& point_of(std::size_t member) const {
    return plan_.points()[members_[member].index];
  }
  [[nodiscard]] Timeline steps_of(std::size_t member) const;
  [[nodiscard]] double main_steps(std::size_t member) const;

  /// A job for each batch, of the members that `takes` accepts, with plans that are still empty.
  template <class Takes>
  [[nodiscard]] Jobs gather(Takes takes) const;
  [[nodiscard]] Jobs draw_up_step_bias() const;
  [[nodiscard]] Jobs draw_up_pilot() const;
  [[nodiscard]] Jobs draw_up_main() const;
  [[nodiscard]] PointPlan main_plan(std::size_t member) const;

  void begin(Stage stage);
  void require_finite() const;
  void choose_steps(ResultBuilder* builder);
  void choose_histograms();

  const Plan& plan_;
  Backend& backend_;
  std::vector<Member> members_;
  WaveState state_;
  Jobs stage_;
};

}  // namespace thermolearn

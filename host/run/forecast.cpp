// Estimates a run's time from brief trials of the real kernels on a few of its batches.
#include <algorithm>

#include "run/machine.hpp"
#include "run/progress_meter.hpp"
#include "run/wave_runner.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {
namespace {

constexpr std::size_t kTrials = 6;
constexpr std::uint64_t kTrialSteps = 2048;
constexpr double kTrialCost = 2e9;
constexpr std::size_t kTrialRecords = 64;

/// Shrinks a job's ensemble and its timeline alike, so that steps and records keep their proportion.
Job trial_of(Job job, const Backend& backend) {
  job.trajectories = std::min(job.trajectories, backend.saturating_ensemble(job));
  const auto& longest = job.points.front().records;
  const auto affordable =
      static_cast<std::uint64_t>(kTrialCost / (job.workload.cost * static_cast<double>(job.trajectories)));
  const std::uint64_t steps = std::max<std::uint64_t>(
      1, std::min({kTrialSteps, affordable, longest[std::min(kTrialRecords, longest.size() - 1)].step}));
  const double share =
      static_cast<double>(steps) / static_cast<double>(std::max(steps, job.points.front().steps()));
  for (PointPlan& point : job.points) {
    const auto end = static_cast<std::uint64_t>(share * static_cast<double>(point.steps()));
    const auto last = std::ranges::lower_bound(point.records, end, {}, &RecordPlan::step);
    last->step = end;
    point.records.erase(last + 1, point.records.end());
    point.keep = 0;
  }
  return job;
}

double weight_steps_of(const Job& job) {
  double steps = 0;
  for (const PointPlan& point : job.points) steps += static_cast<double>(point.steps());
  return steps * static_cast<double>(job.trajectories) * static_cast<double>(job.workload.weights);
}

double weight_steps_of(const Plan& plan, const Batch& batch) {
  double sum = 0;
  for (const std::size_t point : batch) sum += plan.points()[point].weight_steps();
  return sum;
}

}  // namespace

Forecast forecast(const Config& config, const Options& options) {
  const Plan plan(config, Task::simulate);
  const std::vector<Wave> waves = waves_of(plan);
  std::vector<Batch> batches;
  for (const Wave& wave : waves) batches.insert(batches.end(), wave.begin(), wave.end());

  return Threads(options).execute([&] {
    const auto [backend, bytes] = admit(plan, waves, options);
    Forecast result{backend->name(), backend->device(), plan.points().size(), plan.weight_steps(), bytes, 0};
    ProgressMeter meter(options, 0);
    const Heartbeat heartbeat = [&meter](double /*weight_steps*/) { meter.add(0); };
    // Each trial stands for the batches around it, which are sorted by kind.
    const std::size_t trials = std::min(kTrials, batches.size());
    for (std::size_t trial = 0; trial < trials; ++trial) {
      const std::size_t first = trial * batches.size() / trials;
      const std::size_t end = (trial + 1) * batches.size() / trials;
      const Stopwatch preparing;
      const WaveRunner runner(plan, {batches[(first + end) / 2]}, heartbeat);
      const double seconds_per_batch = preparing.seconds();

      const Job job = trial_of(runner.jobs().front(), *backend);
      double fastest = std::numeric_limits<double>::infinity();
      for (int repeat = 0; repeat < 2; ++repeat) {  // the first also wakes the threads or the GPU
        const Stopwatch running;
        static_cast<void>(backend->run({&job, 1}, heartbeat));
        fastest = std::min(fastest, running.seconds());
      }
      for (std::size_t batch = first; batch < end; ++batch) {
        result.seconds += seconds_per_batch + fastest * weight_steps_of(plan, batches[batch]) /
                                                  std::max(1.0, weight_steps_of(job));
      }
    }
    return result;
  });
}

Forecast forecast_theory(const Config& config, const Options& options) {
  const Plan plan(config, Task::theory_only);
  const std::size_t points = plan.points().size();
  const double bytes = require_memory(plan, {}, nullptr);
  const std::size_t threads =
      Threads(options).execute([] { return tbb::this_task_arena::max_concurrency(); });
  const std::size_t trials = std::min(kTrials, points);
  ProgressMeter meter(options, 0);
  const Stopwatch stopwatch;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    const Point& point = plan.points()[(2 * trial + 1) * points / (2 * trials)];
    static_cast<void>(point.system->prepare(point.timeline, meter.heartbeat()));
  }
  const std::size_t points_per_thread = (points + threads - 1) / threads;
  return {
      "theory", "none",
      points,   0,
      bytes,    stopwatch.seconds() / static_cast<double>(trials) * static_cast<double>(points_per_thread)};
}

}  // namespace thermolearn

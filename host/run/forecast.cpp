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
constexpr double kChoiceCost = 4e9;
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

/// Halves the steps as the run will, for as long as finding out is quick. Returns false if it was not.
bool choose_steps(WaveRunner& runner, Backend& backend, const Pacer& pacer) {
  while (runner.state().stage == Stage::step_bias) {
    double cost = 0;
    for (std::size_t job = 0; job < runner.jobs().size(); ++job)
      cost += runner.progress()[job].backlog.cost(runner.jobs()[job]);
    if (cost > kChoiceCost) return false;
    work_off(backend, runner.jobs(), runner.progress(), pacer);
    runner.conclude_shift(nullptr);
  }
  return true;
}

double seconds_for(const Job& job, Backend& backend, const Pacer& pacer) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < 2; ++repeat) {  // the first also wakes the threads or the GPU
    const Stopwatch running;
    JobProgress progress;
    progress.extend(job, backend);
    work_off(backend, {&job, 1}, {&progress, 1}, pacer);
    fastest = std::min(fastest, running.seconds());
  }
  return fastest;
}

}  // namespace

Forecast forecast(const Config& config, const Options& options) {
  const Plan plan(config, Task::simulate);
  const std::vector<Wave> waves = waves_of(plan);
  std::vector<Batch> batches;
  for (const Wave& wave : waves) batches.insert(batches.end(), wave.begin(), wave.end());

  return Threads(options).execute([&] {
    const auto [backend, bytes] = admit(plan, waves, options);
    Forecast result{backend->name(), describe_devices(*backend, options), plan.points().size(), 0, bytes, 0};
    ProgressMeter meter(options);
    const Pacer pacer = [heartbeat = meter.heartbeat()](double /*weight_steps*/) {
      heartbeat(0);
      return Pace::go_on;
    };
    bool steps_known = true;
    // Each trial stands for the batches around it, which are sorted by kind.
    const std::size_t trials = std::min(kTrials, batches.size());
    for (std::size_t trial = 0; trial < trials; ++trial) {
      const std::size_t first = trial * batches.size() / trials;
      const std::size_t end = (trial + 1) * batches.size() / trials;
      const Batch& tried = batches[(first + end) / 2];
      const Stopwatch preparing;
      WaveRunner runner(plan, {tried}, {}, *backend, meter.heartbeat());
      const double seconds_per_batch = preparing.seconds();
      const double with_small_ensembles =
          runner.weight_steps_left() / std::max(1.0, plan.weight_steps(tried));
      const bool may_halve =
          std::ranges::any_of(tried, [&](std::size_t point) { return plan.points()[point].chooses_step; });
      if (may_halve) steps_known &= choose_steps(runner, *backend, pacer);

      const Job whole = runner.main_jobs().front();
      const double halving_factor =
          std::max(1.0, weight_steps_of(whole) / std::max(1.0, plan.weight_steps(tried)));
      const Job job = trial_of(whole, *backend);
      const double seconds_per_weight_step = seconds_for(job, *backend, pacer) /
                                             std::max(1.0, weight_steps_of(job)) /
                                             (options.ranks == nullptr ? 1 : options.ranks->count());
      for (std::size_t batch = first; batch < end; ++batch) {
        const double weight_steps = halving_factor * plan.weight_steps(batches[batch]);
        result.weight_steps += weight_steps;
        result.seconds += seconds_per_batch + seconds_per_weight_step * weight_steps * with_small_ensembles;
      }
    }
    if (!steps_known && options.on_note)
      options.on_note("the run may halve dt further, four times in all, which this estimate leaves out");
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
  ProgressMeter meter(options);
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

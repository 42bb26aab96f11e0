#include "run/wave_runner.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <numeric>

#include "analysis/density.hpp"
#include "analysis/step_bias.hpp"
#include "run/post_mortem.hpp"
#include "run/step_choice.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

std::vector<Sample> ranged_by_pilot(const Model& model) {
  std::vector<Sample> samples;
  std::ranges::copy_if(model.samples, std::back_inserter(samples),
                       [](const Sample& sample) { return sample.histogram && !sample.pooled; });
  return samples;
}

PointPlan without_histograms(PointPlan plan) {
  for (RecordPlan& record : plan.records) record.histograms.clear();
  return plan;
}

/// The last records of a plan, which store histograms.
std::span<RecordPlan> with_stored_histograms(PointPlan& plan, const Point& point) {
  return std::span(plan.records).last(point.timeline.records() - point.first_histogram());
}

bool awaits_pilot(const Binning& binning) {
  return binning.width == Binning::kFromPilot || binning.label_width == Binning::kFromPilot;
}

/// The last records of a plan, from the first that has a histogram for the pilot to range.
std::ptrdiff_t records_for_pilot(PointPlan& plan, const Point& point) {
  const auto first = std::ranges::find_if(plan.records, [](const RecordPlan& record) {
    return std::ranges::any_of(record.histograms, awaits_pilot);
  });
  return std::max(plan.records.end() - first, std::ssize(with_stored_histograms(plan, point)));
}

}  // namespace

WaveState WaveState::steps_only() const {
  WaveState state{Stage::pilot, 0, {}, {}};
  for (const PointChoices& point : points) state.points.push_back({point.halvings, true, {}});
  return state;
}

WaveRunner::WaveRunner(const Plan& plan, const Wave& wave, WaveState state, Backend& backend,
                       const Heartbeat& heartbeat)
    : plan_(plan), backend_(backend), state_(std::move(state)) {
  for (std::size_t batch = 0; batch < wave.size(); ++batch) {
    for (const std::size_t index : wave[batch]) members_.push_back({index, batch, nullptr});
  }
  tbb::parallel_for_each(members_, [&](Member& member) {
    heartbeat(0);
    const Point& point = plan.points().at(member.index);
    member.experiment = point.system->prepare(point.timeline, heartbeat);
  });
  state_.points.resize(members_.size());
  // The small ensembles' sizes follow the main one's.
  if (state_.stage < Stage::main && state_.trajectories != point_of(0).trajectories) state_.progress.clear();
  begin(std::min(state_.stage, Stage::main));
}

Timeline WaveRunner::steps_of(std::size_t member) const {
  return point_of(member).timeline.halved(state_.points[member].halvings);
}

double WaveRunner::main_steps(std::size_t member) const {
  return static_cast<double>(point_of(member).trajectories) *
         static_cast<double>(steps_of(member).last_step());
}

double WaveRunner::main_cost() const {
  double cost = 0;
  for (std::size_t member = 0; member < members_.size(); ++member)
    cost += main_steps(member) * point_of(member).system->workload().cost;
  return cost;
}

double WaveRunner::weight_steps_left() const {
  double sum = 0;
  for (std::size_t job = 0; job < jobs().size(); ++job) {
    const Workload& workload = jobs()[job].workload;
    sum += state_.progress[job].backlog.cost(jobs()[job]) / workload.cost *
           static_cast<double>(workload.weights);
  }
  for (std::size_t member = 0; member < members_.size() && state_.stage < Stage::main; ++member)
    sum += main_steps(member) * static_cast<double>(point_of(member).system->workload().weights);
  return sum;
}

template <class Takes>
WaveRunner::Jobs WaveRunner::gather(Takes takes) const {
  std::vector<std::size_t> order(members_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t member) { return !takes(member); });
  std::ranges::stable_sort(order, {}, [this](std::size_t member) {
    return std::pair(members_[member].batch, ~steps_of(member).last_step());  // the longest first
  });
  Jobs gathered;
  for (const std::size_t member : order) {
    if (gathered.places.empty() || members_[gathered.places.back().member].batch != members_[member].batch)
      gathered.jobs.push_back(plan_.job_for({members_[member].index}));
    else
      gathered.jobs.back().points.emplace_back();
    gathered.places.push_back({member, gathered.jobs.size() - 1, gathered.jobs.back().points.size() - 1});
  }
  return gathered;
}

/// The jobs at half the step follow those at the whole, in the same order.
WaveRunner::Jobs WaveRunner::draw_up_step_bias() const {
  Jobs coupled = gather([this](std::size_t member) {
    return point_of(member).estimates_step_bias && !state_.points[member].step_settled;
  });
  for (Job& job : coupled.jobs) {
    job.noise.ensemble = Ensemble::pilot;
    job.trajectories = coupled_size(job.trajectories, job.workload.weights);
  }
  std::vector<Job> halves = coupled.jobs;
  for (const auto& [member, job, position] : coupled.places) {
    const Experiment& experiment = *members_[member].experiment;
    coupled.jobs[job].noise.joins_steps = true;
    coupled.jobs[job].points[position] = without_histograms(experiment.plan(steps_of(member)));
    halves[job].points[position] = without_histograms(experiment.plan(steps_of(member).halved(1)));
  }
  std::ranges::move(halves, std::back_inserter(coupled.jobs));
  return coupled;
}

WaveRunner::Jobs WaveRunner::draw_up_pilot() const {
  const std::vector<Sample> samples = ranged_by_pilot(plan_.model());
  Jobs pilots = gather([&](std::size_t /*member*/) { return !samples.empty(); });
  for (Job& job : pilots.jobs) {
    job.noise.ensemble = Ensemble::pilot;
    job.trajectories = pilot_size(job.trajectories);
  }
  for (const auto& [member, job, position] : pilots.places) {
    PointPlan& pilot = pilots.jobs[job].points[position] =
        members_[member].experiment->plan(steps_of(member));
    pilot.records.erase(pilot.records.begin(),
                        pilot.records.end() - records_for_pilot(pilot, point_of(member)));
    pilot = without_histograms(std::move(pilot));
    pilot.keep = pilots.jobs[job].trajectories;
    for (const Sample& sample : samples) pilot.kept_values.push_back(sample.value);
  }
  return pilots;
}

WaveRunner::Jobs WaveRunner::draw_up_main() const {
  Jobs all = gather([](std::size_t /*member*/) { return true; });
  for (const auto& [member, job, position] : all.places) all.jobs[job].points[position] = main_plan(member);
  return all;
}

PointPlan WaveRunner::main_plan(std::size_t member) const {
  const Point& point = point_of(member);
  const Experiment& experiment = *members_[member].experiment;
  PointPlan plan = experiment.plan(steps_of(member));
  plan.keep = point.keep;
  for (const Sample& sample : plan_.model().samples) {
    if (!sample.pooled) {
      plan.kept_values.push_back(sample.value);
      continue;
    }
    for (std::size_t record = point.first_histogram();
         RecordPlan & stored : with_stored_histograms(plan, point)) {
      Binning& binning = stored.histograms.emplace_back(experiment.pooled_range(sample.value, record++));
      binning.bins = point.bins;
      binning.width /= point.bins;
      binning.by_group = true;
    }
  }
  const auto& chosen = state_.points[member].histograms;
  for (std::size_t record = 0; record < chosen.size(); ++record)
    plan.records.at(record).histograms = chosen[record];
  return plan;
}

void WaveRunner::begin(Stage stage) {
  state_.stage = stage;
  state_.trajectories = point_of(0).trajectories;
  stage_ = stage == Stage::step_bias ? draw_up_step_bias()
           : stage == Stage::pilot   ? draw_up_pilot()
                                     : draw_up_main();
  if (jobs().empty()) {
    if (stage == Stage::pilot) choose_histograms();
    return begin(stage == Stage::pilot ? Stage::main : Stage::pilot);
  }
  state_.progress.resize(jobs().size());
  for (std::size_t job = 0; job < jobs().size(); ++job) state_.progress[job].extend(jobs()[job], backend_);
}

void WaveRunner::conclude_shift(ResultBuilder* builder) {
  require_finite();
  if (std::ranges::any_of(state_.progress, [](const JobProgress& job) { return job.backlog.blocks() > 0; }))
    return;
  if (state_.stage == Stage::main) {
    if (builder != nullptr) analyse(*builder);
    state_.stage = Stage::finished;
    return;
  }
  state_.stage == Stage::step_bias ? choose_steps(builder) : choose_histograms();
  state_.progress.clear();
  begin(state_.stage == Stage::pilot ? Stage::main : Stage::step_bias);
}

void WaveRunner::choose_steps(ResultBuilder* builder) {
  tbb::parallel_for_each(stage_.places, [&](const Place& place) {
    const Point& point = point_of(place.member);
    const CoupledTallies tallies{state_.progress[place.job].tally[place.position],
                                 state_.progress[place.job + jobs().size() / 2].tally[place.position]};
    PointChoices& choices = state_.points[place.member];
    if (wants_shorter_step(plan_.model(), point, choices.halvings, tallies)) {
      ++choices.halvings;
      return;
    }
    choices.step_settled = true;
    if (builder == nullptr) return;
    builder->add_step_bias(members_[place.member].index, step_biases(plan_.model(), point, tallies),
                           jobs()[place.job].trajectories);
  });
}

void WaveRunner::choose_histograms() {
  std::vector<PointPlan> plans;
  for (std::size_t member = 0; member < members_.size(); ++member) plans.push_back(main_plan(member));

  const std::vector<Sample> samples = ranged_by_pilot(plan_.model());
  for (const auto& [member, job, position] : stage_.places) {
    const std::size_t size = jobs()[job].trajectories;
    const Point& point = point_of(member);
    const Experiment& experiment = *members_[member].experiment;
    const PointTally& tallies = state_.progress[job].tally[position];
    const RecordPlan* first_stored = with_stored_histograms(plans[member], point).data();
    for (auto tally = tallies.begin();
         RecordPlan & record : std::span(plans[member].records).last(tallies.size())) {
      const auto ranged = [&](const Binning& binning) {
        const std::size_t row = std::ranges::find(samples, binning.value, &Sample::value) - samples.begin();
        return covering(binning, std::span(tally->kept).subspan(row * size, size),
                        experiment.lattice(binning.value));
      };
      for (Binning& binning : record.histograms) {
        if (binning.width == Binning::kFromPilot) binning = ranged(binning);
        if (binning.label_width != Binning::kFromPilot) continue;
        const Binning across = ranged({.value = binning.label, .bins = binning.bins});
        binning.label_low = across.low;
        binning.label_width = across.width;
      }
      for (std::size_t i = 0; i < samples.size() && &record >= first_stored; ++i)
        record.histograms.push_back(
            ranged({.value = samples[i].value, .label = samples[i].label, .bins = point.bins}));
      ++tally;
    }
  }
  for (std::size_t member = 0; member < members_.size(); ++member) {
    for (RecordPlan& record : plans[member].records)
      state_.points[member].histograms.push_back(std::move(record.histograms));
  }
}

void WaveRunner::analyse(ResultBuilder& builder) const {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    builder.set_steps(members_[member].index, steps_of(member));
    builder.add_theory(members_[member].index, *members_[member].experiment);
  }
  if (state_.stage != Stage::main) return;
  tbb::parallel_for_each(stage_.places, [&](const Place& place) {
    const Member& member = members_[place.member];
    builder.add_measurements(member.index, *member.experiment, jobs()[place.job].points[place.position],
                             state_.progress[place.job].tally[place.position]);
  });
}

void WaveRunner::require_finite() const {
  for (const auto& [member, first_job, position] : stage_.places) {
    for (int half = 0; half <= (state_.stage == Stage::step_bias ? 1 : 0); ++half) {
      const std::size_t job = first_job + half * jobs().size() / 2;
      const PointTally& tally = state_.progress[job].tally[position];
      const auto overflowed = std::ranges::find(tally, false, &RecordTally::finite);
      if (overflowed == tally.end()) continue;
      const Point& point = point_of(member);
      const std::uint64_t step = jobs()[job].points[position].records[overflowed - tally.begin()].step;
      throw RunError(post_mortem(backend_, point, {jobs()[job], position, overflowed->overflowed_in, step},
                                 steps_of(member).halved(half).dt()));
    }
  }
}

}  // namespace thermolearn

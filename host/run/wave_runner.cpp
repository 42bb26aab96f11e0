#include "run/wave_runner.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <cmath>

#include "analysis/density.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {

WaveRunner::WaveRunner(const Plan& plan, const Wave& wave, const Heartbeat& heartbeat)
    : plan_(plan), heartbeat_(heartbeat) {
  for (const Batch& batch : wave) {
    for (std::size_t position = 0; position < batch.size(); ++position)
      members_.push_back({batch[position], jobs_.size(), position, nullptr});
    jobs_.push_back(plan.job_for(batch));
  }
  tbb::parallel_for_each(members_, [&](Member& member) {
    heartbeat_(0);
    const Point& point = plan.points()[member.point];
    member.experiment = point.system->prepare(point.timeline, heartbeat_);
    PointPlan& point_plan = jobs_[member.job].points[member.position] = member.experiment->plan();
    point_plan.keep = point.keep;
    for (const Sample& sample : plan.model().samples) {
      if (!sample.pooled) point_plan.kept_values.push_back(sample.value);
      for (std::size_t record = point.first_histogram(); sample.pooled && record < point.timeline.records();
           ++record) {
        Binning binning = member.experiment->pooled_range(sample.value, record);
        binning.bins = point.bins;
        binning.width /= point.bins;
        binning.by_group = true;
        (point_plan.records.end() - static_cast<std::ptrdiff_t>(point.timeline.records() - record))
            ->histograms.push_back(binning);
      }
    }
  });
}

void WaveRunner::run_pilot(Backend& backend) {
  std::vector<Sample> binned;
  std::ranges::copy_if(plan_.model().samples, std::back_inserter(binned),
                       [](const Sample& sample) { return sample.histogram && !sample.pooled; });
  if (binned.empty()) return;

  std::vector<Job> pilots = jobs_;
  for (Job& pilot : pilots) {
    pilot.noise.ensemble = Ensemble::pilot;
    pilot.trajectories = pilot_size(pilot.trajectories);
  }
  for (const Member& member : members_) {
    const Point& point = plan_.points()[member.point];
    PointPlan& pilot = pilots[member.job].points[member.position];
    const auto stored = static_cast<std::ptrdiff_t>(point.timeline.records() - point.first_histogram());
    pilot.records.erase(pilot.records.begin(), pilot.records.end() - stored);
    for (RecordPlan& record : pilot.records) record.histograms.clear();
    pilot.keep = pilots[member.job].trajectories;
    pilot.kept_values.clear();
    for (const Sample& sample : binned) pilot.kept_values.push_back(sample.value);
  }

  const std::vector<JobTally> tallies =
      run_checked(backend, pilots, [this](double /*weight_steps*/) { heartbeat_(0); });
  for (const Member& member : members_) {
    const PointTally& pilot = tallies[member.job][member.position];
    const std::size_t size = pilots[member.job].trajectories;
    auto record = jobs_[member.job].points[member.position].records.end() - std::ssize(pilot);
    for (const RecordTally& tally : pilot) {
      for (std::size_t i = 0; i < binned.size(); ++i) {
        const Binning binning{
            .value = binned[i].value, .label = binned[i].label, .bins = plan_.points()[member.point].bins};
        record->histograms.push_back(covering(binning, std::span(tally.kept).subspan(i * size, size)));
      }
      ++record;
    }
  }
}

void WaveRunner::simulate(Backend& backend) { tallies_ = run_checked(backend, jobs_, heartbeat_); }

void WaveRunner::analyse(ResultBuilder& builder) const {
  tbb::parallel_for_each(members_, [&](const Member& member) {
    heartbeat_(0);
    builder.add_theory(member.point, *member.experiment);
    builder.add_measurements(member.point, *member.experiment, jobs_[member.job].points[member.position],
                             tallies_[member.job][member.position]);
  });
}

std::vector<JobTally> WaveRunner::run_checked(Backend& backend, const std::vector<Job>& jobs,
                                              const Heartbeat& heartbeat) const {
  std::vector<JobTally> tallies = backend.run(jobs, heartbeat);
  for (const Member& member : members_) {
    const PointTally& tally = tallies[member.job][member.position];
    for (std::size_t record = 0; record < tally.size(); ++record) {
      if (std::ranges::all_of(tally[record].sums, [](double sum) { return std::isfinite(sum); })) continue;
      const Point& point = plan_.points()[member.point];
      const auto step = static_cast<double>(jobs[member.job].points[member.position].records[record].step);
      throw RunError(
          fmt::format("a trajectory overflowed {} precision by time {:.6g}{}: steps of dt = {:.6g} are too "
                      "long for its forces. Shorten them, or weaken the learning.",
                      point.precision == Precision::float32 ? "single" : "double", step * point.timeline.dt(),
                      point.settings.where(), point.timeline.dt()));
    }
  }
  return tallies;
}

}  // namespace thermolearn

#include "run/result_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/density.hpp"
#include "analysis/step_bias.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {
namespace {

bool is_diagnostic(const Observable& observable) { return observable.role == Observable::Role::diagnostic; }

}  // namespace

void ResultBuilder::start_from(const Result& earlier) {
  for (Variable& variable : result_.variables) {
    // Only jackknife groups can grow, with the trajectories, and then every point is analysed again.
    const Variable* old = earlier.find(variable.name);
    if (old != nullptr && old->size() == variable.size() && old->values.index() == variable.values.index())
      variable.values = old->values;
  }
}

void ResultBuilder::set_steps(std::size_t point, const Timeline& steps) {
  data("step_size")[point] = steps.dt();
  data<std::int64_t>("step_count")[point] = static_cast<std::int64_t>(steps.last_step());
}

void ResultBuilder::add_step_bias(std::size_t point, const std::vector<std::vector<Estimate>>& biases,
                                  std::uint64_t coupled) {
  data<std::int64_t>("step_bias_trajectories")[point] = static_cast<std::int64_t>(coupled);
  const std::size_t first = point * plan_.extents().records;
  for (auto of_mean = biases.begin(); const Mean& mean : plan_.model().means) {
    const std::vector<Estimate>& by_record = *of_mean++;
    if (!positions_.contains(mean.observable)) continue;
    std::ranges::transform(by_record, data(mean.observable + "_step_bias") + first, &Estimate::value);
    std::ranges::transform(by_record, data(mean.observable + "_step_bias_stderr") + first, &Estimate::error);
  }
}

void ResultBuilder::flag_step_bias(std::size_t point, std::size_t records) {
  const std::uint64_t coupled = data<std::int64_t>("step_bias_trajectories")[point];
  const std::size_t first = point * plan_.extents().records;
  for (const Mean& mean : plan_.model().means) {
    if (!positions_.contains(mean.observable)) continue;
    const double* error = data(mean.observable + "_stderr");
    double* bias = data(mean.observable + "_step_bias");
    double* bias_error = data(mean.observable + "_step_bias_stderr");
    auto* status = data<std::int8_t>(mean.observable + "_status");
    for (std::size_t i = first; i < first + records; ++i) {
      if (status[i] == static_cast<std::int8_t>(Status::undefined)) bias[i] = bias_error[i] = kNaN;
      if (status[i] == static_cast<std::int8_t>(Status::ok) &&
          bias_matters(bias[i], bias_error[i], coupled, error[i]))
        status[i] = static_cast<std::int8_t>(Status::step_biased);
    }
  }
}

void ResultBuilder::add_theory(std::size_t point, const Experiment& experiment) {
  std::vector<std::vector<double>> theories;
  for (std::size_t record = 0; record < plan_.points()[point].timeline.records(); ++record)
    theories.push_back(experiment.theory(record));
  for (const std::size_t index : reported_) {
    const Observable& observable = plan_.model().observables[index];
    if (is_diagnostic(observable)) continue;
    double* next = data(observable.theory_name()) + point * plan_.extents().records;
    for (const auto& theory : theories) *next++ = theory[index];
  }
}

void ResultBuilder::add_measurements(std::size_t point, const Experiment& experiment,
                                     const PointPlan& point_plan, const PointTally& tally) {
  auto estimates = experiment.estimates(point_plan, tally);
  const std::size_t unreported = tally.size() - estimates.size();
  while (!estimates.empty() && tally[unreported + estimates.size() - 1].trajectories() == 0)
    estimates.pop_back();
  const std::size_t first = point * plan_.extents().records;
  std::int64_t* const done = data<std::int64_t>("trajectories_done") + first;
  for (std::size_t record = 0; record < estimates.size(); ++record)
    done[record] = static_cast<std::int64_t>(tally[unreported + record].trajectories());

  for (const std::size_t index : reported_) {
    const Observable& observable = plan_.model().observables[index];
    if (!observable.is_measured()) continue;
    double* value = data(observable.name) + first;
    for (const auto& record : estimates) *value++ = record[index].value;
    if (is_diagnostic(observable)) continue;
    double* error = data(observable.name + "_stderr") + first;
    std::int8_t* status = data<std::int8_t>(observable.name + "_status") + first;
    for (const auto& record : estimates) {
      *error++ = record[index].error;
      *status++ = static_cast<std::int8_t>(record[index].status);
    }
    if (const std::size_t groups = plan_.extents().groups; groups > 0) {
      double* without_group = data(observable.name + "_jackknife") + first * groups;
      for (std::size_t record = 0; record < estimates.size(); ++record)
        std::ranges::copy(estimates[record][index].without_group, without_group + record * groups);
    }
    if (!plan_.model().reports_spreads) continue;
    double* spread = data(observable.name + "_spread") + first;
    for (std::size_t record = 0; record < estimates.size(); ++record) {
      const Estimate& estimate = estimates[record][index];
      spread[record] =
          std::isnan(estimate.spread) ? estimate.error * std::sqrt(done[record]) : estimate.spread;
    }
  }
  if (plan_.extents().step_bias) flag_step_bias(point, estimates.size());

  for (std::size_t record = 0; record < estimates.size(); ++record) {
    if (point_plan.keep > 0) add_kept(point, record, experiment, tally[unreported + record]);
    if (record < plan_.points()[point].first_histogram()) continue;
    add_histograms(point, record, experiment, point_plan.records[unreported + record],
                   tally[unreported + record]);
  }
}

void ResultBuilder::add_histograms(std::size_t point, std::size_t record, const Experiment& experiment,
                                   const RecordPlan& record_plan, const RecordTally& tally) {
  const Extents& extents = plan_.extents();
  const auto& samples = plan_.model().samples;
  const std::size_t slot = extents.histograms_at_all_records ? point * extents.records + record : point;
  std::size_t histogram =
      record_plan.histograms.size() - std::ranges::count(samples, true, &Sample::histogram);
  for (const Sample& sample : samples) {
    if (!sample.histogram) continue;
    const Binning& binning = record_plan.histograms[histogram];
    const std::span<const std::uint64_t> counts = tally.counts[histogram++];
    if (!experiment.measures(sample.value, record)) continue;
    const double unit = plan_.points()[point].system->unit(sample.value);
    double* centres = data(sample.name + "_bins") + slot * extents.bins;
    for (int bin = 0; bin < binning.bins; ++bin)
      centres[bin] = (binning.low + (bin + 0.5) * binning.width) * unit;

    const std::size_t cells = binning.cells_per_label();
    for (int label = 0; label < binning.labels(); ++label) {
      const std::size_t row = slot * binning.labels() + label;
      const Density density = binning.by_group
                                  ? density_by_group(counts, binning.width * unit, tally.group_sizes)
                                  : density_of(counts.subspan(label * cells, cells), binning.width * unit);
      data<std::int64_t>(sample.name + "_outside")[row] = static_cast<std::int64_t>(density.outside);
      std::ranges::copy(density.values, data(sample.name + "_density") + row * extents.bins);
      std::ranges::copy(density.errors, data(sample.name + "_density_stderr") + row * extents.bins);
      std::transform(
          centres, centres + binning.bins, data(sample.name + "_density_theory") + row * extents.bins,
          [&](double x) { return experiment.theory_density(sample.value, record, 2 * label - 1, x); });
    }
  }
}

void ResultBuilder::add_kept(std::size_t point, std::size_t record, const Experiment& experiment,
                             const RecordTally& tally) {
  const Point& source = plan_.points()[point];
  const std::size_t first = (point * plan_.extents().records + record) * plan_.extents().keep;
  const double* next = tally.kept.data();
  for (const Sample& sample : plan_.model().samples) {
    if (sample.pooled) continue;
    const double* kept = std::exchange(next, next + source.keep);
    if (!experiment.measures(sample.value, record)) continue;
    const double unit = source.system->unit(sample.value);
    double* stored = data("kept_" + sample.name) + first;
    for (std::size_t i = 0; i < source.keep; ++i) {
      stored[i] =
          sample.void_if >= 0 && tally.kept[sample.void_if * source.keep + i] != 0 ? kNaN : kept[i] * unit;
    }
  }
}

double ResultBuilder::weight_steps_done() {
  double sum = 0;
  for (std::size_t index = 0; index < plan_.points().size() && plan_.task() == Task::simulate; ++index) {
    const Point& point = plan_.points()[index];
    const Timeline& timeline = point.timeline;
    const std::int64_t* done = data<std::int64_t>("trajectories_done") + index * plan_.extents().records;
    const double weight_steps =
        timeline.dt() / data("step_size")[index] * static_cast<double>(point.system->workload().weights);
    for (std::uint64_t record = 0, before = 0; record < timeline.records(); ++record) {
      const std::uint64_t step = timeline.step(record);
      sum += static_cast<double>(done[record]) * static_cast<double>(step - std::exchange(before, step)) *
             weight_steps;
    }
  }
  return sum;
}

void ResultBuilder::conclude() {
  if (plan_.model().across_points != nullptr) plan_.model().across_points(plan_.sweep(), result_);
}

void ResultBuilder::set_attributes(const Attributes& attributes) {
  for (const auto& [name, value] : attributes) result_.attributes[name] = value;
  result_.attributes.merge(plan_.fingerprints());
  result_.attributes["weight_steps"] = weight_steps_done();
  result_.attributes.insert({{"format_version", kFormatVersion},
                             {"thermolearn_version", version()},
                             {"model", plan_.model().name},
                             {"config", plan_.to_toml()}});
}

}  // namespace thermolearn

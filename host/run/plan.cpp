#include "run/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.hpp"

namespace thermolearn {

const Model& find_model(const std::string& name, const std::string& origin) {
  std::vector<std::string> names;
  for (const Model& model : all_models()) {
    if (same_name(model.name, name)) return model;
    names.push_back(model.name);
  }
  refuse(origin, fmt::format("unknown model '{:.60}'. {}", name, suggestion(name, names)));
}

std::vector<Parameter> common_parameters_of(const Model& model) {
  std::vector<Parameter> parameters = common_parameters(model.default_trajectories);
  std::erase_if(parameters, [&](const Parameter& key) {
    return std::ranges::count(model.lacks, key.name) > 0 ||
           std::ranges::any_of(model.parameters,
                               [&](const Parameter& own) { return own.name == key.name && !own.constant; });
  });
  return parameters;
}

std::vector<Parameter> parameters_of(const Model& model) {
  std::vector<Parameter> parameters = model.parameters;
  std::ranges::move(common_parameters_of(model), std::back_inserter(parameters));
  return parameters;
}

namespace {

/// With a key for each of the config's constants.
Model model_for(const Config& config) {
  const Model& found = find_model(config.model(), config.model_origin());
  Model model = found.for_config == nullptr ? found : found.for_config(config);
  for (const Config::Entry& entry : config.entries()) {
    const std::optional<std::string> name = name_under(kConstants, entry.key);
    if (!name) continue;
    const auto hides = [&](const std::string& other) {
      return same_name(*name, other) || name_under(*name, other);
    };
    constexpr std::array kDimensions{"model",  "sweep", "constants",  "time",
                                     "record", "group", "trajectory", "label"};
    if (!is_free_name(*name) || std::ranges::any_of(kDimensions, hides) ||
        std::ranges::any_of(parameters_of(model), hides, &Parameter::name)) {
      refuse(entry.origin,
             fmt::format("a constant cannot be called '{:.60}': that is no plain word, or it hides a "
                         "built-in name. Rename it. A key of the model goes above [constants].",
                         *name));
    }
    Parameter constant{
        .name = *name, .kind = Kind::formula, .default_value = 1.0, .help = *name, .constant = true};
    if (!entry.values.empty()) constant.default_value = constant.checked(entry.values.front(), entry);
    model.parameters.push_back(constant);
  }
  return model;
}

}  // namespace

Point::Point(const Model& model, const Settings& point_settings)
    : settings(point_settings),
      system(model.system(settings)),
      timeline(settings, system->ramp_end(), system->step_rule()),
      precision(system->precision(settings.word("precision") == "single" ? Precision::float32
                                                                         : Precision::float64)),
      trajectories(settings.count("trajectories")),
      keep(settings.count("keep")),
      bins(static_cast<int>(settings.count("bins"))),
      histograms_at_all_records(settings.word("histograms") == "all"),
      estimates_step_bias(system->step_rule().kind == StepRule::Kind::numerical &&
                          settings.flag("step_bias")),
      chooses_step(!settings.is_number("dt")) {
  if (settings.declares("integrator") && settings.word("integrator") != "euler" &&
      system->step_rule().kind != StepRule::Kind::numerical) {
    settings.refuse(
        "integrator",
        "here the discrete update is the model itself, so there is nothing to integrate more finely",
        "Leave integrator at \"euler\".");
  }
}

Plan::Plan(const Config& config, Task task)
    : model_(model_for(config)), sweep_(config, parameters_of(model_)), task_(task) {
  const bool has_limit = std::ranges::any_of(
      sweep_.axes(), [](const Sweep::Key* key) { return key->parameter.limit != Limit::none; });
  points_.reserve(sweep_.points());
  for (std::size_t index = 0; index < sweep_.points(); ++index) {
    const Point& point = points_.emplace_back(model_, sweep_.point(index));
    extents_.records = std::max(extents_.records, point.timeline.records());
    if (task == Task::theory_only) continue;

    point.system->check_numerics(point.timeline, point.precision);
    if (point.keep > point.trajectories) {
      point.settings.refuse(
          "keep", fmt::format("keep = {} is more than the {} trajectories", point.keep, point.trajectories),
          "Lower keep or raise trajectories.");
    }
    extents_.keep = std::max(extents_.keep, point.keep);
    extents_.bins = std::max<std::size_t>(extents_.bins, point.bins);
    extents_.step_bias |= point.estimates_step_bias;
    extents_.histograms_at_all_records |= point.histograms_at_all_records;
    if (has_limit) extents_.groups = std::clamp<std::size_t>(point.trajectories, extents_.groups, kGroups);
  }
}

Job Plan::job_for(const std::vector<std::size_t>& batch) const {
  const Point& first = points_[batch.front()];
  return {first.system->kernels(),
          first.precision,
          {first.settings.noise_key()},
          first.trajectories,
          std::vector<PointPlan>(batch.size()),
          first.system->workload(),
          model_.reports_spreads,
          batch.front()};
}

double Plan::weight_steps() const {
  double sum = 0;
  for (const Point& point : points_) sum += point.weight_steps();
  return task_ == Task::simulate ? sum : 0;
}

double Plan::weight_steps(const std::vector<std::size_t>& batch) const {
  double sum = 0;
  for (const std::size_t point : batch) sum += points_[point].weight_steps();
  return sum;
}

std::string Plan::to_toml() const { return fmt::format("model = \"{}\"\n{}", model_.name, sweep_.to_toml()); }

std::vector<std::string> Plan::notes() const {
  std::vector<std::string> notes;
  const auto noted =
      std::ranges::find_if(points_, [](const Point& point) { return !point.system->note().empty(); });
  if (noted != points_.end()) notes.push_back(noted->system->note() + noted->settings.where());
  const auto shortened = std::ranges::find_if(points_, [](const Point& point) {
    return point.settings.is_number("dt") && point.timeline.dt() != point.timeline.requested_dt();
  });
  if (shortened != points_.end()) {
    const Timeline& timeline = shortened->timeline;
    notes.push_back(fmt::format(
        "dt is shortened from {} to {:.10g}, so that the run ends at {}{}; step_size holds the steps used",
        timeline.requested_dt(), timeline.dt(), timeline.duration(), shortened->settings.where()));
  }
  const auto crowded = std::ranges::find_if(points_, [](const Point& point) {
    for (std::size_t record = 1; record < point.timeline.records(); ++record) {
      if (point.timeline.step(record) == point.timeline.step(record - 1)) return true;
    }
    return false;
  });
  if (crowded != points_.end()) {
    notes.push_back(
        fmt::format("records are closer than dt = {:.10g}{}, so some fall on the same step; see time_reached",
                    crowded->timeline.dt(), crowded->settings.where()));
  }
  return notes;
}

}  // namespace thermolearn

// The half of ResultBuilder that declares a plan's variables, as docs/results.md describes them.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "config/text.hpp"
#include "run/result_builder.hpp"

namespace thermolearn {
namespace {

std::vector<std::int64_t> indices(std::size_t count) {
  std::vector<std::int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Variable::Values coordinate_of(const Sweep::Key& key) {
  const auto all = [&](auto convert) {
    std::vector<decltype(convert(key.values.front()))> values;
    for (const Value& value : key.values) values.push_back(convert(value));
    return values;
  };
  switch (key.parameter.kind) {
    case Kind::number: return all([](const Value& value) { return std::get<double>(value); });
    case Kind::count: return all([](const Value& value) { return std::get<std::int64_t>(value); });
    case Kind::choice: return all([](const Value& value) { return std::get<std::string>(value); });
    case Kind::formula:
      if (std::ranges::all_of(key.values,
                              [](const Value& value) { return std::holds_alternative<double>(value); }))
        return all([](const Value& value) { return std::get<double>(value); });
      return all([](const Value& value) {
        return std::holds_alternative<double>(value) ? to_toml(value) : std::get<std::string>(value);
      });
    default: return all(to_toml);
  }
}

bool same_times(const Timeline& a, const Timeline& b) {
  // Records are either evenly spaced, or one list for all points.
  return a.records() == b.records() && a.time_requested(a.records() - 1) == b.time_requested(b.records() - 1);
}

}  // namespace

ResultBuilder::ResultBuilder(const Plan& plan) : plan_(plan) {
  declare_axes();
  declare_times();
  declare_observables();
  if (plan.extents().step_bias) declare_step_bias();
  if (plan.task() == Task::simulate) declare_samples();
}

void ResultBuilder::add_coordinate(const std::string& name, Variable::Values values,
                                   const std::string& long_name, const std::string& units) {
  if (!positions_.emplace(name, result_.variables.size()).second) return;
  result_.variables.push_back(
      {name, {name}, std::move(values), {{"long_name", long_name}, {"units", units}}});
}

Attributes& ResultBuilder::attributes_of(const std::string& name) {
  return result_.variables[positions_.at(name)].attributes;
}

void ResultBuilder::set_symbol(const std::string& name, const std::string& symbol) {
  if (!symbol.empty() && positions_.contains(name)) attributes_of(name)["symbol"] = symbol;
}

template <class T>
Variable& ResultBuilder::declare(const std::string& name, const Dimensions& inner, T fill,
                                 const std::string& long_name, const std::string& units) {
  Dimensions dimensions = swept_;
  dimensions.insert(dimensions.end(), inner.begin(), inner.end());
  std::size_t size = 1;
  for (const std::string& dimension : dimensions) size *= result_.at(dimension).size();
  Attributes attributes{{"long_name", long_name}, {"units", units}};
  if (name != "time" && std::ranges::count(inner, "record") > 0) attributes["coordinates"] = "time";
  if (!positions_.emplace(name, result_.variables.size()).second)
    refuse("", fmt::format("the result would have two variables called '{}'. Rename your constant, "
                           "coordinate or observable.",
                           name));
  return result_.variables.emplace_back(Variable{name, dimensions, std::vector<T>(size, fill), attributes});
}

void ResultBuilder::declare_axes() {
  for (const Sweep::Key* key : plan_.sweep().axes()) {
    const Parameter& parameter = key->parameter;
    add_coordinate(parameter.name, coordinate_of(*key), parameter.help.substr(0, parameter.help.find(';')),
                   parameter.units);
    set_symbol(parameter.name, parameter.symbol);
    if (parameter.limit != Limit::none)
      attributes_of(parameter.name)["limit"] = parameter.limit == Limit::infinity ? "infinity" : "zero_step";
    swept_.push_back(parameter.name);
  }
}

void ResultBuilder::declare_times() {
  const auto& points = plan_.points();
  const std::size_t records = plan_.extents().records;
  const bool shared = std::ranges::all_of(
      points, [&](const Point& point) { return same_times(point.timeline, points.front().timeline); });
  record_dimension_ = shared ? "time" : "record";
  if (shared) {
    add_coordinate("time", std::vector<double>(records), "time", "time");
  } else {
    add_coordinate("record", indices(records), "record", "1");
    declare("time", {"record"}, kNaN, "time", "time");
  }
  set_symbol("time", "t");
  declare("time_reached", {record_dimension_}, kNaN, "time of the whole step nearest to the record", "time");
  declare("step_size", {}, kNaN, "time step used", "time");
  declare("step_count", {}, std::int64_t{0}, "steps up to the last record", "1");
  if (plan_.task() == Task::simulate)
    declare("trajectories_done", {record_dimension_}, std::int64_t{0},
            "trajectories that have reached the record", "1");

  double* requested = data("time");
  double* reached = data("time_reached");
  for (std::size_t point = 0; point < points.size(); ++point) {
    const Timeline& timeline = points[point].timeline;
    set_steps(point, timeline);
    for (std::size_t record = 0; record < timeline.records(); ++record) {
      requested[(shared ? 0 : point * records) + record] = timeline.time_requested(record);
      reached[point * records + record] = timeline.time_reached(record);
    }
  }
}

void ResultBuilder::declare_observables() {
  const bool simulated = plan_.task() == Task::simulate;
  const Dimensions over_time{record_dimension_};
  std::vector<std::string> names;
  std::vector<std::string> headlines;
  std::vector<std::string> extras;
  for (std::size_t index = 0; index < plan_.model().observables.size(); ++index) {
    if (std::ranges::none_of(plan_.points(),
                             [index](const Point& point) { return point.system->reports(index); }))
      continue;
    reported_.push_back(index);
    const Observable& observable = plan_.model().observables[index];
    const auto& [name, long_name, units, symbol, role, below_table] = observable;
    if (simulated && observable.is_measured()) declare(name, over_time, kNaN, long_name, units);
    set_symbol(name, symbol);
    if (below_table && (simulated || !observable.is_measured()))
      extras.push_back(observable.is_measured() ? name : observable.theory_name());
    if (role == Observable::Role::diagnostic) continue;
    declare(observable.theory_name(), over_time, kNaN, long_name + ", theory", units);
    set_symbol(observable.theory_name(), symbol);
    if (!observable.is_measured()) continue;

    names.push_back(name);
    if (role == Observable::Role::headline) headlines.push_back(name);
    if (!simulated) continue;
    declare(name + "_stderr", over_time, kNaN, long_name + ", standard error", units);
    if (plan_.model().reports_spreads)
      declare(name + "_spread", over_time, kNaN, long_name + ", standard deviation between replicas", units);
    if (plan_.extents().groups > 0) {
      add_coordinate("group", indices(plan_.extents().groups), "jackknife group", "1");
      declare(name + "_jackknife", {record_dimension_, "group"}, kNaN,
              long_name + ", with one group of trajectories left out", units);
    }
    Variable& status = declare(name + "_status", over_time, static_cast<std::int8_t>(Status::undefined),
                               long_name + ", status", "1");
    std::vector<std::int8_t> flags(std::size(kStatusNames));
    std::iota(flags.begin(), flags.end(), 0);
    status.attributes["flag_values"] = flags;
    status.attributes["flag_meanings"] = fmt::format("{}", fmt::join(kStatusNames, " "));
  }
  result_.attributes["observables"] = fmt::format("{}", fmt::join(names, " "));
  result_.attributes["headline_observables"] = fmt::format("{}", fmt::join(headlines, " "));
  if (!extras.empty()) result_.attributes["table_extras"] = fmt::format("{}", fmt::join(extras, " "));
}

void ResultBuilder::declare_step_bias() {
  declare("step_bias_trajectories", {}, std::int64_t{0}, "trajectories that the step bias is estimated from",
          "1");
  for (const Mean& mean : plan_.model().means) {
    if (!positions_.contains(mean.observable)) continue;
    const Observable& observable =
        *std::ranges::find(plan_.model().observables, mean.observable, &Observable::name);
    const std::string long_name = observable.long_name + ", bias of the finite step";
    declare(observable.name + "_step_bias", {record_dimension_}, kNaN, long_name, observable.units);
    declare(observable.name + "_step_bias_stderr", {record_dimension_}, kNaN, long_name + ", standard error",
            observable.units);
  }
}

void ResultBuilder::declare_samples() {
  const Extents& extents = plan_.extents();
  for (const Sample& sample : plan_.model().samples) {
    if (std::ranges::none_of(plan_.points(),
                             [&](const Point& point) { return point.system->reports_value(sample.value); }))
      continue;
    if (extents.keep > 0 && !sample.pooled) {
      add_coordinate("trajectory", indices(extents.keep), "trajectory", "1");
      declare("kept_" + sample.name, {record_dimension_, "trajectory"}, kNaN,
              sample.long_name + ", single trajectories", sample.units);
      set_symbol("kept_" + sample.name, sample.symbol);
    }
    if (!sample.histogram) continue;

    const std::string bin = sample.name + "_bin";
    add_coordinate(bin, indices(extents.bins), sample.long_name + ", bin number", "1");
    Dimensions outer;
    if (extents.histograms_at_all_records) outer.push_back(record_dimension_);
    Dimensions of_bins = outer;
    of_bins.push_back(bin);
    declare(sample.name + "_bins", of_bins, kNaN, sample.long_name + ", bin centre", sample.units);
    set_symbol(sample.name + "_bins", sample.symbol);

    std::string long_name = sample.long_name + ", probability density";
    if (sample.label != Binning::kNoLabel) {
      add_coordinate("label", std::vector<std::int64_t>{-1, 1}, "label", "1");
      outer.emplace_back("label");
      long_name += " given the label";
    }
    declare(sample.name + "_outside", outer, std::int64_t{0}, sample.long_name + ", samples outside the bins",
            "1");
    outer.push_back(bin);
    declare(sample.name + "_density", outer, kNaN, long_name, "1/" + sample.units);
    declare(sample.name + "_density_stderr", outer, kNaN, long_name + ", standard error",
            "1/" + sample.units);
    declare(sample.name + "_density_theory", outer, kNaN, long_name + ", theory", "1/" + sample.units);
  }
}

}  // namespace thermolearn

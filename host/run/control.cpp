#include "run/control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/text.hpp"

namespace thermolearn {
namespace {

constexpr int kProbes = 64;

std::string declared_name(const Sweep& sweep, const std::string& name) {
  std::vector<std::string> candidates;
  for (const Sweep::Key& key : sweep.keys()) {
    if (key.parameter.kind != Kind::formula && !key.parameter.constant) continue;
    if (same_name(key.parameter.name, name_under(kConstants, name).value_or(name))) return key.parameter.name;
    candidates.push_back(key.parameter.name);
  }
  refuse("",
         fmt::format(
             "the control must be a key or a constant that holds a formula of t, and '{:.60}' is none. {}",
             name, candidates.empty() ? "This model has no such key." : suggestion(name, candidates)));
}

std::optional<double> ramp_time_of(const Plan& plan) {
  const auto is_ramp_time = [](const Sweep::Key& key) {
    return key.parameter.name == "ramp_time" && !key.parameter.constant;
  };
  if (std::ranges::none_of(plan.sweep().keys(), is_ramp_time)) return std::nullopt;
  return plan.points().front().settings.number("ramp_time");
}

Expr formula_of(const Plan& plan, const std::string& name) {
  Names names{{"t", Expr::input(Source::time)}};
  if (const auto ramp_time = ramp_time_of(plan)) names.emplace("ramp_time", *ramp_time);
  return plan.points().front().settings.formula(name, names);
}

}  // namespace

Control::Control(const Plan& plan, const std::string& name)
    : name_(declared_name(plan.sweep(), name)), given_(formula_of(plan, name_), {Source::time}) {
  const Point& point = plan.points().front();
  const double last_record = point.timeline.time_requested(point.timeline.records() - 1);
  if (!(last_record > 0))
    point.settings.refuse("times", "the last record is at t = 0, which leaves no time to optimize",
                          "Add a later one.");
  const double ramp_time = ramp_time_of(plan).value_or(0);
  end_ = ramp_time > 0 ? std::min(ramp_time, last_record) : last_record;
  last_ = given_(last_record);

  for (int probe = 1; probe < kProbes && end_ < last_record; ++probe) {
    if (given_(std::lerp(end_, last_record, static_cast<double>(probe) / kProbes)) != last_)
      afterwards_ = point.settings.word(name_);
  }
  std::vector<double> values = given_values(kProbes);
  values.insert(values.end(), {given_(0), last_});
  for (const double value : values) {
    if (!std::isfinite(value))
      point.settings.refuse(name_, fmt::format("the control '{}' is not finite throughout the run", name_),
                            "Give a formula that is.");
    scale_ = std::max(scale_, std::abs(value));
  }
  if (scale_ == 0) scale_ = 1;
}

std::vector<double> Control::node_times(int pieces) const {
  std::vector<double> times(pieces + 1, end_);
  // Rounded, so that the formula reads 0.3 and not 0.30000000000000004.
  for (int node = 0; node < pieces; ++node)
    times[node] = std::stod(fmt::format("{:.12g}", end_ * node / pieces));
  return times;
}

std::vector<double> Control::given_values(int pieces) const {
  std::vector<double> times = node_times(pieces);
  times.front() = end_ * 1e-9;
  times.back() = end_ * (1 - 1e-9);
  return given_.at(times);
}

std::string Control::formula(std::span<const double> values) const {
  const std::vector<double> times = node_times(static_cast<int>(values.size()) - 1);
  std::string table = fmt::format("table(t, 0, {}", given_(0));
  for (std::size_t node = 0; node < values.size(); ++node)
    table += fmt::format(", {}, {:.8g}", times[node], values[node]);
  return afterwards_.empty() ? fmt::format("{}, {}, {})", table, end_, last_)
                             : fmt::format("where(t < {}, {}), {})", end_, table, afterwards_);
}

}  // namespace thermolearn

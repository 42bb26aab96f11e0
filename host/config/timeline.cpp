#include "config/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "thermolearn/physics/random.hpp"

namespace thermolearn {
namespace {

/// Numbers this close, relatively, differ only by rounding: 0.3 / 0.1 is three steps.
constexpr double kRounding = 1e-13;

/// An automatic step gives at least this many, so that records fall close to their times.
constexpr double kFewestAutomaticSteps = 1000;

/// The greatest of 1, 2 or 5 times a power of ten that does not exceed `limit`.
double round_number_below(double limit) {
  const std::string scientific = fmt::format("{:.12e}", limit);
  const char digit = scientific.front() >= '5' ? '5' : scientific.front() >= '2' ? '2' : '1';
  const std::size_t exponent = scientific.find('e');
  return limit > 0 ? std::strtod((digit + scientific.substr(exponent)).c_str(), nullptr) : 0;
}

bool counts_steps(const Settings& settings) {
  return settings.has(settings.clock()) &&
         std::holds_alternative<std::int64_t>(settings.value(settings.clock()));
}

}  // namespace

double duration_of(const Settings& settings, double ramp_end) {
  if (counts_steps(settings)) return settings.amount(settings.clock());
  const char* key = settings.has("duration") ? "duration" : "relax_time";
  const double duration = settings.number(key) + (settings.has("duration") ? 0 : ramp_end);
  if (!(duration > 0 && std::isfinite(duration))) {
    settings.refuse(key, fmt::format("the run would last {}", duration),
                    fmt::format("Give a finite {} above 0.", key));
  }
  return duration;
}

Timeline::Timeline(const Settings& settings, double ramp_end, const StepRule& rule)
    : duration_(rule.duration > 0 && !settings.is_number("duration") ? rule.duration
                                                                     : duration_of(settings, ramp_end)),
      counts_steps_(counts_steps(settings)),
      requested_dt_(rule.kind == StepRule::Kind::fixed ? rule.dt
                    : settings.is_number("dt")
                        ? settings.number("dt")
                        : round_number_below(std::min(duration_ / kFewestAutomaticSteps, rule.dt))),
      listed_times_(settings.has("times") ? &std::get<std::vector<double>>(settings.value("times"))
                                          : nullptr),
      records_(listed_times_ != nullptr ? listed_times_->size() : settings.count("records")) {
  const double exact_steps = duration_ / requested_dt_;
  if (!(exact_steps <= static_cast<double>(kMaxCounterIndex))) {
    settings.refuse(settings.is_number("dt") ? "dt" : settings.clock(),
                    fmt::format("duration = {} takes {:.3g} steps of dt = {}, more than 2^48", duration_,
                                exact_steps, requested_dt_),
                    "Shorten the run or raise dt.");
  }
  const double nearest = std::max(1.0, std::round(exact_steps));
  const bool fits =
      rule.kind == StepRule::Kind::fixed || std::abs(exact_steps - nearest) <= kRounding * nearest;
  const double steps = fits ? nearest : std::max(1.0, std::ceil(exact_steps));
  steps_ = static_cast<std::uint64_t>(steps);
  dt_ = fits ? requested_dt_ : duration_ / steps;

  if (counts_steps_ && listed_times_ == nullptr) records_ = std::min<std::uint64_t>(records_, steps_ + 1);

  if (listed_times_ != nullptr && listed_times_->back() > duration_ * (1 + kRounding)) {
    settings.refuse(
        "times", fmt::format("times go up to {}, but the run ends at {}", listed_times_->back(), duration_),
        "Lengthen the run or drop the later times.");
  }
}

Timeline Timeline::halved(int times) const {
  Timeline finer = *this;
  finer.halvings_ += times;
  return finer;
}

double Timeline::time_requested(std::size_t record) const {
  if (listed_times_ != nullptr) return (*listed_times_)[record];
  if (record + 1 == records_) return duration_;
  const double time = duration_ * static_cast<double>(record) / static_cast<double>(records_ - 1);
  return counts_steps_ ? std::round(time) : time;
}

std::uint64_t Timeline::step(std::size_t record) const {
  return std::min<std::uint64_t>(steps_, std::llround(time_requested(record) / dt_)) << halvings_;
}

double Timeline::time_reached(std::size_t record) const {
  const double reached = static_cast<double>(step(record)) * dt();
  const double requested = time_requested(record);
  return std::abs(reached - requested) <= kRounding * requested ? requested : reached;
}

}  // namespace thermolearn

#include "models/rate_schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "theory/ode.hpp"

namespace thermolearn {
namespace {

constexpr Input kTime{Source::time};

/// Breaks are known far more precisely than this, relatively.
constexpr double kBesideBreak = 1e-10;

Expr formula_of(const Settings& settings, bool is_ramp) {
  const Expr time = Expr::input(Source::time);
  const Expr ramp_time = Expr::parameter("ramp_time", settings.number("ramp_time"));
  return is_ramp ? at_most(time / ramp_time, 1)
                 : settings.formula("schedule", {{"t", time}, {"ramp_time", ramp_time}});
}

}  // namespace

RateSchedule::RateSchedule(const Settings& settings, const Units& units)
    : is_ramp_(settings.value("schedule") == Value(kRampFormula)),
      time_unit_(units.time),
      duration_(duration_of(settings, settings.number("ramp_time")) / units.time),
      typed_(formula_of(settings, is_ramp_)),
      is_quench_(is_ramp_ ? settings.number("ramp_time") == 0 : typed_.is_constant() && typed_->value == 1),
      function_(substituted(typed_,
                            {{kTime, Expr::parameter("time unit", units.time) * Expr::input(Source::time)}}),
                kTime) {
  if (is_ramp_) {
    breaks_ = {settings.number("ramp_time") / units.time};
    return;
  }
  breaks_ = function_.breaks(0, duration_);
  peak_ = 0;
  for (const Moment& moment : samples()) {
    peak_ = std::max(peak_, std::abs(moment.factor));
    if (std::isfinite(moment.factor)) continue;
    const double time = moment.time * time_unit_;
    settings.refuse("schedule",
                    fmt::format("the schedule is not finite at t = {:.6g}, because of the term '{}'", time,
                                failing_term(typed_, {{kTime, time}})),
                    "It must be finite from t = 0 to the end of the run.");
  }
}

bool RateSchedule::jumps() const {
  return !is_ramp_ &&
         std::ranges::any_of(breaks_, [this](double time) { return function_.jumps_at(time, peak_); });
}

PiecewiseFit RateSchedule::fit() const {
  constexpr int kPanels = 16;
  std::vector<double> edges;
  for (int panel = 1; panel <= kPanels; ++panel) edges.push_back(duration_ * panel / kPanels);
  return {function_, {}, edges, peak_ > 0 ? peak_ : 1};
}

std::vector<Moment> RateSchedule::samples() const {
  constexpr int kIntervals = 1024;
  std::vector<double> times{0, duration_ * kBesideBreak, duration_ * (1 - kBesideBreak)};
  for (int i = 1; i < kIntervals; ++i) times.push_back(duration_ * i / kIntervals);
  for (const double time : breaks_) {
    if (time > 0 && time < duration_)
      times.insert(times.end(), {time * (1 - kBesideBreak), time * (1 + kBesideBreak)});
  }
  std::ranges::sort(times);
  std::vector<Moment> samples;
  std::ranges::transform(times, function_.at(times), std::back_inserter(samples),
                         [](double time, double factor) {
                           return Moment{time, factor};
                         });
  return samples;
}

std::vector<Moment> RateSchedule::moments(const Timeline& timeline) const {
  std::vector<double> times;
  for (std::size_t record = 0; record < timeline.records(); ++record)
    times.push_back(timeline.time_reached(record));
  std::vector<Moment> moments;
  std::ranges::transform(times, UnaryFunction(typed_, kTime).at(times), std::back_inserter(moments),
                         [this](double time, double factor) {
                           return Moment{time / time_unit_, time > 0 ? factor : 0};
                         });
  return moments;
}

std::vector<SmoothStretch> RateSchedule::stretches(double from, double to) const {
  std::vector<SmoothStretch> stretches;
  while (from < to) {
    const auto next = std::ranges::upper_bound(breaks_, from);
    const double end = next == breaks_.end() ? to : std::min(to, *next);
    const double margin = std::min(kBesideBreak * end, (end - from) / 2);
    stretches.push_back({from, end, [this, first = from + margin, last = end - margin](double time) {
                           return function_(clamp(time, first, last));
                         }});
    from = end;
  }
  return stretches;
}

std::vector<TrapState> RateSchedule::trap_states(double pull, std::span<const Moment> moments,
                                                 const Heartbeat& heartbeat) const {
  // In units of the largest pull, so that one tolerance suits weak and strong learning.
  const double unit = peak_ > 0 ? peak_ : 1;
  OdeState state(2);
  std::vector<TrapState> states;
  double now = 0;
  for (const Moment& moment : moments) {
    for (const SmoothStretch& stretch : stretches(std::exchange(now, moment.time), moment.time)) {
      const auto equations = [&](const OdeState& at, double time) {
        const double speed = stretch.factor(time) / unit - at[0];
        return OdeState{speed, speed * speed};
      };
      integrate_ode(equations, state, stretch.from, stretch.to, 1e-11, heartbeat);
    }
    const double mean = state[0] * pull * unit;
    const double heat = state[1] * (pull * unit) * (pull * unit);
    states.push_back({mean, heat, heat + mean * (mean / 2 - pull * moment.factor)});
  }
  return states;
}

}  // namespace thermolearn

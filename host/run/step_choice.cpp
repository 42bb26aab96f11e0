#include "run/step_choice.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/step_bias.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

Estimate bias_of(const Mean& mean, const Point& point, const RecordTally& at_step,
                 const RecordTally& at_half_step) {
  const double unit = mean.sign * point.system->unit(mean.value);
  // Few paths differ in an event, and with none that does the groups show no scatter.
  const double least_error = mean.of_events ? 1 / static_cast<double>(at_step.trajectories()) : 0;
  return step_bias(mean_of(at_step, mean.value) * unit, mean_of(at_half_step, mean.value) * unit,
                   point.system->weak_order(), least_error);
}

bool can_step(const Point& point, int halvings) try {
  point.system->check_numerics(point.timeline.halved(halvings), point.precision);
  return point.timeline.last_step() <= kMaxCounterIndex >> (halvings + 1);
} catch (const InputError&) {
  return false;
}

}  // namespace

bool wants_shorter_step(const Model& model, const Point& point, int halvings, const CoupledTallies& tallies) {
  const auto heat = std::ranges::find(model.means, "heat", &Mean::observable);
  if (heat == model.means.end() || !point.chooses_step || halvings == kMostHalvings) return false;
  const RecordTally& last = tallies.at_step.back();
  const Estimate bias = bias_of(*heat, point, last, tallies.at_half_step.back());
  const double expected_error =
      mean_of(last, heat->value).error() * point.system->unit(heat->value) *
      std::sqrt(static_cast<double>(last.trajectories()) / static_cast<double>(point.trajectories));
  return bias_matters(bias.value, bias.error, last.trajectories(), expected_error) &&
         can_step(point, halvings + 1);
}

std::vector<std::vector<Estimate>> step_biases(const Model& model, const Point& point,
                                               const CoupledTallies& tallies) {
  std::vector<std::vector<Estimate>> biases;
  for (const Mean& mean : model.means) {
    std::vector<Estimate>& by_record = biases.emplace_back();
    for (std::size_t i = tallies.at_step.size() - point.timeline.records(); i < tallies.at_step.size(); ++i)
      by_record.push_back(bias_of(mean, point, tallies.at_step[i], tallies.at_half_step[i]));
  }
  return biases;
}

}  // namespace thermolearn

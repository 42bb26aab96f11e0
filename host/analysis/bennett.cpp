#include "analysis/bennett.hpp"

#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <numeric>

namespace thermolearn {
namespace {

constexpr double kLeastOverlap = 50;  // trajectories
constexpr int kNoGroup = -1;

/// How many of a run's trajectories Fermi's function accepts. The sign is -1 for the reversed run.
double accepted(const WorkHistogram& run, double free_energy, double signed_temperature, int left_out) {
  double sum = 0;
  for (int cell = 0; cell < run.binning.cells(); ++cell) {
    const auto by_group = run.counts.subspan(std::size_t{kGroups} * cell, kGroups);
    const std::uint64_t count = std::reduce(by_group.begin(), by_group.end()) - (left_out == kNoGroup ? 0 : by_group[left_out]);
    const double work = run.binning.low + (cell - 0.5) * run.binning.width;
    if (count > 0) sum += static_cast<double>(count) / (1 + std::exp((work - free_energy) / signed_temperature));
  }
  return sum;
}

}  // namespace

Estimate bennett_free_energy(const WorkHistogram& forward, const WorkHistogram& reversed, double temperature, int groups) {
  if (groups < 2) return {};
  const auto end_of = [](const Binning& binning) { return binning.low + (binning.bins + 1) * binning.width; };
  const double low = std::min(forward.binning.low - forward.binning.width, reversed.binning.low - reversed.binning.width) - temperature;
  const double high = std::max(end_of(forward.binning), end_of(reversed.binning)) + temperature;
  const auto solve = [&](int left_out) {
    const auto imbalance = [&](double free_energy) {
      return accepted(forward, free_energy, temperature, left_out) - accepted(reversed, free_energy, -temperature, left_out);
    };
    std::uintmax_t iterations = 100;
    return boost::math::tools::toms748_solve(imbalance, low, high, boost::math::tools::eps_tolerance<double>(40), iterations).first;
  };
  Jackknife free_energy{solve(kNoGroup), {}, groups};
  for (int group = 0; group < groups; ++group) free_energy.without[group] = solve(group);
  // A work is known only to its bin.
  const Estimate estimate = free_energy.estimate(std::max(forward.binning.width, reversed.binning.width) / std::sqrt(12 * accepted(forward, HUGE_VAL, temperature, kNoGroup)));
  const bool overlap = accepted(forward, estimate.value, temperature, kNoGroup) >= kLeastOverlap;
  return overlap ? estimate : Estimate{estimate.value, kNaN, Status::not_converged};
}

}  // namespace thermolearn

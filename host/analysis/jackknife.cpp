#include "analysis/jackknife.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace thermolearn {

double Jackknife::error() const {
  if (groups < 2) return kNaN;
  // Measured from the whole, so that a constant has an error of exactly 0.
  double shift = 0;
  for (int group = 0; group < groups; ++group) shift += (without[group] - whole) / groups;
  double spread = 0;
  for (int group = 0; group < groups; ++group) spread = std::hypot(spread, without[group] - whole - shift);
  return spread * std::sqrt((groups - 1.0) / groups);
}

Estimate Jackknife::estimate(double least_error) const {
  if (!std::isfinite(whole)) return {};
  const double standard_error = std::hypot(error(), least_error);
  return {whole,
          standard_error,
          std::isnan(standard_error) ? Status::no_error_bar : Status::ok,
          kNaN,
          {without.begin(), without.begin() + groups}};
}

Jackknife operator+(const Jackknife& a, const Jackknife& b) { return combine(std::plus<>(), a, b); }
Jackknife operator-(const Jackknife& a, const Jackknife& b) { return combine(std::minus<>(), a, b); }

Jackknife operator+(const Jackknife& a, double shift) {
  return combine([shift](double x) { return x + shift; }, a);
}

Jackknife operator*(const Jackknife& a, double factor) {
  return combine([factor](double x) { return x * factor; }, a);
}

std::uint64_t group_size(std::uint64_t trajectories, int group) {
  return (trajectories + kGroups - 1 - group) / kGroups;
}

Jackknife mean_of(std::span<const double> sums, int value, std::uint64_t trajectories) {
  const auto by_group = sums.subspan(std::size_t{kGroups} * value, kGroups);
  const double total = std::accumulate(by_group.begin(), by_group.end(), 0.0);
  Jackknife mean{total / static_cast<double>(trajectories),
                 {},
                 static_cast<int>(std::min<std::uint64_t>(trajectories, kGroups))};
  for (int group = 0; group < mean.groups; ++group) {
    mean.without[group] =
        (total - by_group[group]) / static_cast<double>(trajectories - group_size(trajectories, group));
  }
  return mean;
}

Estimate mean_with_spread(std::span<const double> sums, int value, std::uint64_t trajectories, double unit) {
  const Jackknife mean = mean_of(sums, value, trajectories);
  const double mean_square = mean_of(sums.subspan(sums.size() / 2), value, trajectories).whole;
  const auto count = static_cast<double>(trajectories);
  Estimate estimate = (mean * unit).estimate();
  if (trajectories > 1)
    estimate.spread =
        unit * std::sqrt(std::max(0.0, mean_square - mean.whole * mean.whole) * count / (count - 1));
  return estimate;
}

Estimate ratio(const Jackknife& numerator, const Jackknife& denominator, double least_error) {
  constexpr double kErrorsToResolve = 5;
  if (!(denominator.whole > (denominator.groups > 1 ? kErrorsToResolve * denominator.error() : 0)))
    return {kNaN, kNaN, Status::not_resolved};
  return combine(std::divides<>(), numerator, denominator).estimate(least_error / denominator.whole);
}

Estimate flagged(Estimate estimate, Status status) {
  if (estimate.status == Status::ok) estimate.status = status;
  return estimate;
}

}  // namespace thermolearn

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
  long double squares = 0;  // in a double they could overflow or vanish
  for (int group = 0; group < groups; ++group) {
    const long double deviation = without[group] - whole - shift;
    squares += deviation * deviation;
  }
  return static_cast<double>(std::sqrt(squares * (groups - 1) / groups));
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

int groups_in(const GroupSizes& sizes) {
  return static_cast<int>(
      sizes.rend() - std::find_if(sizes.rbegin(), sizes.rend(), [](std::uint64_t size) { return size > 0; }));
}

Jackknife mean_of(const std::array<double, kGroups>& sums, const GroupSizes& sizes) {
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  const std::uint64_t trajectories = std::reduce(sizes.begin(), sizes.end());
  Jackknife mean{total / static_cast<double>(trajectories), {}, groups_in(sizes)};
  for (int group = 0; group < kGroups; ++group)
    mean.without[group] = (total - sums[group]) / static_cast<double>(trajectories - sizes[group]);
  return mean;
}

Jackknife mean_of(const RecordTally& tally, int value) {
  std::array<double, kGroups> sums{};
  std::ranges::transform(std::span(tally.sums).subspan(std::size_t{kGroups} * value, kGroups), sums.begin(),
                         &OrderlessSum::value);
  return mean_of(sums, tally.group_sizes);
}

Estimate mean_with_spread(const RecordTally& tally, int value, double unit) {
  const Jackknife mean = mean_of(tally, value);
  const double mean_square = mean_of(tally, value + static_cast<int>(tally.sums.size() / kGroups / 2)).whole;
  const auto count = static_cast<double>(tally.trajectories());
  Estimate estimate = (mean * unit).estimate();
  if (count > 1)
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

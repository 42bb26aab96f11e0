#include "analysis/binned_entropy.hpp"

#include <cmath>
#include <numeric>
#include <vector>

namespace thermolearn {
namespace {

double n_log_n(std::uint64_t count) {
  const auto exact = [](double n) { return n > 0 ? n * std::log(n) : 0; };
  static const std::vector<double> small_counts = [&] {
    std::vector<double> table(4096);
    for (std::size_t n = 0; n < table.size(); ++n) table[n] = exact(static_cast<double>(n));
    return table;
  }();
  return count < small_counts.size() ? small_counts[count] : exact(static_cast<double>(count));
}

/// Bins of width h add a bias in h^2, which twice the width makes four times as large.
double without_binning_bias(double at_h, double at_2h) { return at_h - (at_2h - at_h) / 3; }

}  // namespace

double first_bin_width(double deviation, double samples, int dimensions) {
  return 2 * deviation * std::pow(samples, -1.0 / (2 + 2 * dimensions));
}

void CellEntropy::add(std::span<const std::uint64_t, kGroups> by_group) {
  const std::uint64_t total = std::reduce(by_group.begin(), by_group.end());
  for (int slot = 0; slot <= kGroups; ++slot) {
    const std::uint64_t count = total - (slot < kGroups ? by_group[slot] : 0);
    samples_[slot] += count;
    lone_[slot] += count == 1 ? 1 : 0;
    sum_[slot] += (count > 0 ? 0.5 : 0) - n_log_n(count);
  }
}

template <class OfSlot>
Jackknife CellEntropy::over_slots(int groups, OfSlot of_slot) const {
  const auto at = [&](int slot) { return of_slot(slot, static_cast<double>(samples_[slot])); };
  Jackknife result{at(kGroups), {}, groups};
  for (int group = 0; group < kGroups; ++group) result.without[group] = at(group);
  return result;
}

Jackknife CellEntropy::entropy(int groups) const {
  return over_slots(groups,
                    [this](int slot, double count) { return std::log(count) + (sum_[slot] - 0.5) / count; });
}

Jackknife CellEntropy::lone_share(int groups) const {
  return over_slots(groups,
                    [this](int slot, double count) { return static_cast<double>(lone_[slot]) / count; });
}

Unbinned::Unbinned(const Jackknife& at_h, const Jackknife& at_2h, const Jackknife& at_4h)
    : value(combine(without_binning_bias, at_h, at_2h)),
      drift(value - combine(without_binning_bias, at_2h, at_4h)) {}

}  // namespace thermolearn

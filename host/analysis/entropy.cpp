#include "analysis/entropy.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/binned_entropy.hpp"

namespace thermolearn {
namespace {

struct Cell {
  std::int64_t index;
  std::array<std::uint64_t, kGroups> by_group;
};

using Cells = std::vector<Cell>;  // in rising order

/// Adds to the last cell, or starts a new one.
void append(Cells& cells, std::int64_t index, std::span<const std::uint64_t, kGroups> by_group) {
  if (cells.empty() || cells.back().index != index) cells.push_back({index, {}});
  for (int group = 0; group < kGroups; ++group) cells.back().by_group[group] += by_group[group];
}

/// Zero stays on an edge, where a density is most likely to have a kink.
template <class Bins>
Cells merged(const Bins& bins, std::int64_t factor) {
  Cells cells;
  for (const auto& bin : bins)
    append(cells, (bin.index - (bin.index < 0 ? factor - 1 : 0)) / factor, bin.by_group);
  return cells;
}

Cells pooled(const Cells& first, const Cells& second) {
  Cells both(first.size() + second.size());
  std::ranges::merge(first, second, both.begin(), {}, &Cell::index, &Cell::index);
  return merged(both, 1);
}

Jackknife discrete_entropy(std::initializer_list<const Cells*> parts, int groups) {
  CellEntropy sum;
  for (const Cells* cells : parts) {
    for (const Cell& cell : *cells) sum.add(cell.by_group);
  }
  return sum.entropy(groups);
}

/// The differential entropies S(x) and S(x given the label).
std::array<Jackknife, 2> at_resolution(const LabelledHistogram& histogram, std::int64_t factor) {
  const Cells first = merged(histogram.bins[0], factor);
  const Cells second = merged(histogram.bins[1], factor);
  const Cells both = pooled(first, second);
  const double log_width = std::log(histogram.width * static_cast<double>(factor));
  return {discrete_entropy({&both}, histogram.groups) + log_width,
          discrete_entropy({&first, &second}, histogram.groups) + (log_width - std::numbers::ln2)};
}

struct Spread {
  double samples = 0;
  double within_label = 0;  // standard deviation, in bins
};

Spread spread_of(const LabelledHistogram& histogram) {
  double samples = 0;
  double squares = 0;
  for (const auto& bins : histogram.bins) {
    std::array<double, 3> moments{};
    for (const auto& bin : bins) {
      const auto count = static_cast<double>(std::reduce(bin.by_group.begin(), bin.by_group.end()));
      const auto offset = static_cast<double>(bin.index - bins.front().index);
      moments = {moments[0] + count, moments[1] + count * offset, moments[2] + count * offset * offset};
    }
    samples += moments[0];
    if (moments[0] > 0) squares += moments[2] - moments[1] * moments[1] / moments[0];
  }
  return {samples, std::sqrt(std::max(0.0, squares / samples))};
}

}  // namespace

double bit_information(double probability) {
  const double bias = std::abs(2 * probability - 1);
  if (bias >= 1) return std::numbers::ln2;
  return bias * std::atanh(bias) + std::log1p(-bias) / 2 + std::log1p(bias) / 2;
}

Binning entropy_binning(int value, int label, double low, double high, double scale, double samples) {
  // Finer bins gain nothing once the h^2 bias is removed, and memory would grow with the ensemble.
  const double width =
      std::max(scale * std::max(1.0 / 16, std::pow(samples, -0.25)), (high - low) / (kMostEntropyBins - 2));
  return {.value = value,
          .label = label,
          .bins = static_cast<int>(std::ceil((high - low) / width)) + 1,
          .low = std::floor(low / width) * width,
          .width = width,
          .by_group = true};
}

LabelledHistogram labelled_histogram(const Binning& binning, std::span<const std::uint64_t> counts,
                                     const GroupSizes& sizes) {
  const std::int64_t first_index = std::llround(binning.low / binning.width) - 1;
  LabelledHistogram histogram{{}, binning.width, groups_in(sizes)};
  for (int label = 0; label < binning.labels(); ++label) {
    for (int cell = 0; cell < binning.cells_per_label(); ++cell, counts = counts.subspan(kGroups)) {
      const auto by_group = counts.first<kGroups>();
      const std::uint64_t total = std::reduce(by_group.begin(), by_group.end());
      if (cell == 0 || cell > binning.bins) histogram.outside += total;
      if (total > 0) histogram.bins[label].push_back({first_index + cell, by_group});
    }
  }
  return histogram;
}

Entropies estimate_entropies(const LabelledHistogram& histogram) {
  const auto [samples, deviation] = spread_of(histogram);
  if (samples == 0) return {{kNaN}, {kNaN}, 0, Status::undefined};

  for (std::int64_t factor = std::max(1LL, std::llround(first_bin_width(deviation, samples)));; factor /= 2) {
    const auto fine = at_resolution(histogram, factor);
    const auto doubled = at_resolution(histogram, 2 * factor);
    const auto quadrupled = at_resolution(histogram, 4 * factor);
    const Unbinned marginal(fine[0], doubled[0], quadrupled[0]);
    const Unbinned given_label(fine[1], doubled[1], quadrupled[1]);
    // With few groups the jackknife's own error is too rough a yardstick.
    const double error = histogram.groups < kGroups ? std::sqrt(0.5 / samples) : given_label.value.error();
    const bool settled = marginal.settled(error) && given_label.settled(error);
    if (!settled && factor > 1) continue;

    const bool covered = static_cast<double>(histogram.outside) / samples * std::log(samples) <= error / 2;
    const bool trusted = settled && covered && samples >= kFewestSamples;
    return {marginal.value, marginal.value - given_label.value, kUnseenCounts / samples,
            trusted ? Status::ok : Status::doubtful};
  }
}

}  // namespace thermolearn

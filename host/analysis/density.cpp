#include "analysis/density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thermolearn {

Binning covering(Binning binning, std::span<const double> pilot, double lattice) {
  const auto count = static_cast<double>(pilot.size());
  const double mean = std::accumulate(pilot.begin(), pilot.end(), 0.0) / count;
  double variance = 0;
  for (const double sample : pilot) variance += (sample - mean) * (sample - mean) / count;

  // Five deviations serve a bell; the padded extremes serve a long tail.
  const auto [least, greatest] = std::ranges::minmax(pilot);
  const double padding = greatest > least ? (greatest - least) / 4 : 0.5;
  const double low = std::min(mean - 5 * std::sqrt(variance), least - padding);
  const double high = std::max(mean + 5 * std::sqrt(variance), greatest + padding);
  binning.low = low;
  binning.width = (high - low) / binning.bins;
  if (lattice == 0) return binning;
  binning.width = std::ceil(binning.width / lattice) * lattice;
  binning.low = (std::round((low + high - binning.bins * binning.width) / (2 * lattice)) - 0.5) * lattice;
  return binning;
}

Density density_of(std::span<const std::uint64_t> cells, double width) {
  const auto samples = static_cast<double>(std::reduce(cells.begin(), cells.end()));
  Density density{{}, {}, cells.front() + cells.back()};
  for (const std::uint64_t count : cells.subspan(1, cells.size() - 2)) {
    const double share = static_cast<double>(count) / samples;
    density.values.push_back(share / width);
    // The jackknife over single trajectories, in closed form.
    density.errors.push_back(std::sqrt(share * (1 - share) / (samples - 1)) / width);
  }
  return density;
}

Density density_by_group(std::span<const std::uint64_t> cells, double width, const GroupSizes& sizes) {
  const auto mean_count = [&](std::size_t cell) {
    std::array<double, kGroups> counts{};
    std::ranges::copy(cells.subspan(cell * kGroups, kGroups), counts.begin());
    return mean_of(counts, sizes);
  };
  const int last = static_cast<int>(cells.size() / kGroups) - 1;
  Jackknife all = mean_count(0);
  for (int cell = 1; cell <= last; ++cell) all = all + mean_count(cell);

  Density density;
  for (int group = 0; group < kGroups; ++group)
    density.outside += cells[group] + cells[last * kGroups + group];
  for (int cell = 1; cell < last; ++cell) {
    const Jackknife share = combine(std::divides<>(), mean_count(cell), all);
    density.values.push_back(share.whole / width);
    density.errors.push_back(share.error() / width);
  }
  return density;
}

}  // namespace thermolearn

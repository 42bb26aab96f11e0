#include "analysis/grid_entropy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "analysis/binned_entropy.hpp"

namespace thermolearn {
namespace {

std::uint64_t total_of(const GroupSizes& cell) { return std::reduce(cell.begin(), cell.end()); }

struct Grid {
  int columns;
  int rows;
  std::vector<GroupSizes> cells{static_cast<std::size_t>(columns) * rows};

  void add(int column, int row, std::span<const std::uint64_t, kGroups> by_group) {
    GroupSizes& cell = cells[static_cast<std::size_t>(row) * columns + column];
    GroupSizes sum;  // which aliases neither, so that the loop is vectorised
    for (int group = 0; group < kGroups; ++group) sum[group] = cell[group] + by_group[group];
    cell = sum;
  }

  [[nodiscard]] Grid merged(int along, int across) const {
    Grid coarse{(columns + along - 1) / along, (rows + across - 1) / across};
    auto cell = cells.begin();
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) coarse.add(column / along, row / across, *cell++);
    }
    return coarse;
  }

  [[nodiscard]] Jackknife entropy(int groups) const {
    CellEntropy sum;
    for (const GroupSizes& cell : cells) {
      if (total_of(cell) > 0) sum.add(cell);
    }
    return sum.entropy(groups);
  }

  /// Of a single row or column, in cells.
  [[nodiscard]] double deviation() const {
    std::array<double, 3> moments{};
    for (double place = 0; const GroupSizes& cell : cells) {
      const auto count = static_cast<double>(total_of(cell));
      moments = {moments[0] + count, moments[1] + count * place, moments[2] + count * place * place};
      ++place;
    }
    return std::sqrt(std::max(0.0, moments[2] / moments[0] - std::pow(moments[1] / moments[0], 2)));
  }
};

struct Resolved {
  Jackknife joint;
  Jackknife information;
  double occupied;
};

Resolved at_resolution(const Grid& fine, const Binning& binning, int factor, int groups) {
  const Grid grid = fine.merged(factor, factor);
  const Jackknife joint = grid.entropy(groups);
  const auto occupied = static_cast<double>(std::ranges::count_if(grid.cells, total_of));
  if (fine.rows == 1) return {joint + std::log(binning.width * factor), joint * 0, occupied};
  return {joint + std::log(binning.width * factor * (binning.label_width * factor)),
          grid.merged(1, grid.rows).entropy(groups) + grid.merged(grid.columns, 1).entropy(groups) - joint,
          occupied};
}

}  // namespace

GridEntropies grid_entropies(const Binning& binning, std::span<const std::uint64_t> counts,
                             const GroupSizes& sizes) {
  const auto samples = static_cast<double>(total_of(sizes));
  if (samples < 2) return {};
  const int groups = groups_in(sizes);
  const bool plane = binning.label != Binning::kNoLabel;
  Grid fine{binning.bins, plane ? binning.bins : 1};
  double outside = 0;
  for (int cell = 0; cell < binning.cells(); ++cell, counts = counts.subspan(kGroups)) {
    const int column = cell % binning.cells_per_label() - 1;
    const int row = plane ? cell / binning.cells_per_label() - 1 : 0;
    const auto by_group = counts.first<kGroups>();
    if (std::min(column, row) < 0 || std::max(column, row) == binning.bins)
      outside += static_cast<double>(std::reduce(by_group.begin(), by_group.end()));
    fine.add(std::clamp(column, 0, fine.columns - 1), std::clamp(row, 0, fine.rows - 1), by_group);
  }

  const double deviation =
      plane ? std::min(fine.merged(1, fine.rows).deviation(), fine.merged(fine.columns, 1).deviation())
            : fine.deviation();
  const double first_width =
      std::clamp(first_bin_width(deviation, samples, plane ? 2 : 1), 1.0, binning.bins / 8.0);
  for (auto factor = static_cast<int>(std::bit_floor(static_cast<unsigned>(first_width)));; factor /= 2) {
    const Resolved at_h = at_resolution(fine, binning, factor, groups);
    const Resolved at_2h = at_resolution(fine, binning, 2 * factor, groups);
    const Resolved at_4h = at_resolution(fine, binning, 4 * factor, groups);
    const Unbinned joint(at_h.joint, at_2h.joint, at_4h.joint);
    const Unbinned information(at_h.information, at_2h.information, at_4h.information);
    // For an even density the jackknife sees no error, and what is left is the scatter of a chi-square.
    const double least_error = std::sqrt(at_h.occupied / 2) / samples;
    const double error =
        groups < kGroups ? std::sqrt(0.5 / samples) : std::hypot(joint.value.error(), least_error);
    // The drift falls as the fourth power of the width, so it is fifteen times the bias that is left. Half of
    // that is trusted.
    constexpr double kDriftOverBias = 7;
    const bool settled = joint.settled(kDriftOverBias / 2 * error);
    if (!settled && factor > 1) continue;
    const bool covered = outside / samples * std::log(samples) <= error / 2;
    return {joint.value, information.value,
            settled && covered && samples >= kFewestSamples ? Status::ok : Status::doubtful, least_error};
  }
}

}  // namespace thermolearn

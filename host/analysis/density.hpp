// The histograms that a result stores.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// Sets a binning's range to hold nearly all of the distribution that the pilot samples come from.
Binning covering(Binning binning, std::span<const double> pilot, double lattice = 0);

/// One label's part of a histogram, normalised by all of that label's samples.
struct Density {
  std::vector<double> values;
  std::vector<double> errors;
  std::uint64_t outside = 0;
};

/// `cells` is one label's counts, with the two cells for what lies outside.
Density density_of(std::span<const std::uint64_t> cells, double width);

/// The same from cells[cell][group], for samples that are not independent within a trajectory.
Density density_by_group(std::span<const std::uint64_t> cells, double width, const GroupSizes& sizes);

}  // namespace thermolearn

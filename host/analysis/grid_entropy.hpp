// The entropy of one or two continuous variables, and the information between the two, from a full histogram.
#pragma once

#include "analysis/jackknife.hpp"

namespace thermolearn {

struct GridEntropies {
  Jackknife joint{kNaN};
  Jackknife information{kNaN};
  Status status = Status::undefined;
  double least_information_error = 0;
};

/// The bins of each axis are a power of two, and counted by group.
GridEntropies grid_entropies(const Binning& binning, std::span<const std::uint64_t> counts,
                             const GroupSizes& sizes);

}  // namespace thermolearn

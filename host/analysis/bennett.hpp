// Bennett's acceptance ratio: the free energy at which a forward and a reversed run's works balance.
#pragma once

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// Counted by group, in bins far narrower than the temperature or the work's spread.
struct WorkHistogram {
  const Binning& binning;
  std::span<const std::uint64_t> counts;
};

/// Both runs have the same size. `reversed` holds minus its work. Not converged where they hardly overlap.
Estimate bennett_free_energy(const WorkHistogram& forward, const WorkHistogram& reversed, double temperature,
                             int groups);

}  // namespace thermolearn

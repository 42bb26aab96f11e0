// Shannon entropy and mutual information from histograms. docs/estimators.md derives the corrections.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/jackknife.hpp"

namespace thermolearn {

/// ln 2 - H(p): what a guess that is right, or wrong, with probability p says about a fair bit.
double bit_information(double probability);

/// The width of the bins that the kernels fill, for a density whose narrowest feature has the given scale.
/// The estimator merges them as it sees fit.
double kernel_bin_width(double scale, std::uint64_t samples);

/// Counts of a variable by a fair two-valued label. Bin i covers [i, i + 1) times the width.
struct LabelledHistogram {
  struct Bin {
    std::int64_t index;
    std::span<const std::uint64_t, kGroups> by_group;
  };
  std::array<std::vector<Bin>, 2> bins;  // for each label, in rising order; empty bins may be left out
  double width = 1;
  std::uint64_t outside = 0;  // samples that no bin holds
};

struct Entropies {
  Jackknife marginal;     // S(x)
  Jackknife information;  // I(x : label)
  /// With no sample where the labels overlap, the jackknife sees no error at all.
  double least_information_error = 0;
  /// Doubtful if the samples are too few, the bins too coarse or the range too short.
  Status status = Status::ok;
};

Entropies estimate_entropies(const LabelledHistogram& histogram);

}  // namespace thermolearn

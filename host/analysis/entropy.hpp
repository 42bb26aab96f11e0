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

inline constexpr int kMostEntropyBins = 2048;

/// The fine bins that the kernels fill, by group, for a density on [low, high] whose narrowest feature has
/// the given scale. Zero is on an edge. The estimator merges them as it sees fit.
Binning entropy_binning(int value, int label, double low, double high, double scale, double samples);

/// Counts of a variable by a fair two-valued label, or all under the first. Bin i covers [i, i + 1) times the
/// width.
struct LabelledHistogram {
  struct Bin {
    std::int64_t index;
    std::span<const std::uint64_t, kGroups> by_group;
  };
  std::array<std::vector<Bin>, 2> bins;  // for each label, in rising order; empty bins may be left out
  double width = 1;
  int groups = kGroups;
  std::uint64_t outside = 0;  // samples that no bin holds
};

LabelledHistogram labelled_histogram(const Binning& binning, std::span<const std::uint64_t> counts,
                                     const GroupSizes& sizes);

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

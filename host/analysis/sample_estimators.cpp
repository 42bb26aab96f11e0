// Bins a user's samples, of which nothing is known, in coordinates where any distribution is tame.
#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "analysis/binned_entropy.hpp"
#include "thermolearn/errors.hpp"
#include "thermolearn/estimators.hpp"

namespace thermolearn {
namespace {

using Indices = std::vector<std::uint64_t>;

/// Bins at level L are 2^L times as wide as the finest, and the search starts at this level.
constexpr int kFirstLevel = 16;
constexpr int kGroupBits = 5;
constexpr int kAxisBits = 29;  // of each index in a plane
/// What Miller and Madow's correction misses where a density falls off exponentially: their estimate's bias
/// in a cell with a Poisson count of mean m, integrated over ln m. A tenth of it counts as error.
constexpr double kNatsPerLoneSample = 1.13;
/// With more samples alone in their cells, the corrections for sparse counts cannot be trusted.
constexpr double kLargestLoneShare = 0.1;

void require_usable(const Samples& samples, const char* name) {
  const std::size_t count = samples.values.size();
  if (count < 2) throw InputError(fmt::format("{} must hold at least 2 samples, not {}.", name, count));
  const auto bad = std::ranges::count_if(samples.values, [](double x) { return !std::isfinite(x); });
  if (bad > 0) {
    throw InputError(fmt::format("{} of the {} values in {} are missing, NaN or infinite. Remove them first.",
                                 bad, count, name));
  }
}

/// Even groups, dealt at random: taking turns would stratify sorted samples and alias periodic ones.
struct Groups {
  explicit Groups(std::size_t samples)
      : count(static_cast<int>(std::min<std::size_t>(samples, kGroups))), of(samples) {
    for (std::size_t i = 0; i < samples; ++i) of[i] = i % kGroups;
    std::ranges::shuffle(of, std::mt19937_64());
  }

  [[nodiscard]] Jackknife mean(std::span<const double> values) const {
    std::array<double, kGroups> sums{};
    GroupSizes sizes{};
    for (std::size_t i = 0; i < of.size(); ++i) {
      sums[of[i]] += values[i];
      ++sizes[of[i]];
    }
    return mean_of(sums, sizes);
  }

  int count;
  std::vector<std::uint8_t> of;
};

/// The samples in rising order, in runs of equal values.
struct Ranking {
  explicit Ranking(std::span<const double> values) {
    for (const double value : values) sorted.emplace_back(value, sorted.size());
    boost::sort::pdqsort(sorted.begin(), sorted.end());
    for (std::size_t rank = 0; rank < sorted.size(); ++rank) {
      if (rank == 0 || sorted[rank].first != sorted[rank - 1].first) starts.push_back(rank);
    }
    starts.push_back(sorted.size());
  }

  [[nodiscard]] std::size_t runs() const { return starts.size() - 1; }
  [[nodiscard]] double value(std::size_t run) const { return sorted[starts[run]].first; }

  /// Gives each sample the index `of_run(its run)`.
  template <class OfRun>
  [[nodiscard]] Indices indices(OfRun of_run) const {
    Indices result(sorted.size());
    for (std::size_t run = 0; run < runs(); ++run) {
      const std::uint64_t index = of_run(run);
      for (std::size_t rank = starts[run]; rank < starts[run + 1]; ++rank)
        result[sorted[rank].second] = index;
    }
    return result;
  }

  std::vector<std::pair<double, std::size_t>> sorted;  // with each one's place in the input
  std::vector<std::size_t> starts;                     // of each run, and the end
};

/// An estimate at one bin width.
struct Binned {
  Jackknife value;
  double correction;  // the part of it that is owed to samples alone in their cells
  double lone_share;  // of such samples, in the finest partition used
};

/// The samples' cells, numbered so that dropping `dimensions` bits doubles the width of the bins.
class Partition {
 public:
  Partition(Indices cells, int dimensions, const Groups& groups)
      : keys_(std::move(cells)), dimensions_(dimensions), groups_(groups.count) {
    for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i] = keys_[i] << kGroupBits | groups.of[i];
    boost::sort::pdqsort(keys_.begin(), keys_.end());
  }

  [[nodiscard]] Binned entropy(int level) const {
    const int shift = kGroupBits + dimensions_ * level;
    CellEntropy cells;
    for (auto key = keys_.begin(); key != keys_.end();) {
      std::array<std::uint64_t, kGroups> by_group{};
      for (const std::uint64_t cell = *key >> shift; key != keys_.end() && *key >> shift == cell; ++key)
        ++by_group[*key % kGroups];
      cells.add(by_group);
    }
    const Jackknife lone = cells.lone_share(groups_);
    return {cells.entropy(groups_) + lone * kNatsPerLoneSample, lone.whole * kNatsPerLoneSample, lone.whole};
  }

 private:
  Indices keys_;
  int dimensions_;
  int groups_;
};

/// Halves the bins until `at_level` no longer depends on them, or the samples run out. Where a
/// density jumps, the bias is several times the drift, and a drift can vanish by chance. So it must be
/// negligible, or mere noise, at two levels running.
template <class AtLevel>
Measurement refined(const AtLevel& at_level, double samples) {
  struct Trial {
    Measurement found;
    bool steady;
    bool sparse;
  };
  Jackknife at_2h = at_level(kFirstLevel + 1).value;
  Jackknife at_4h = at_level(kFirstLevel + 2).value;
  const auto try_next = [&](int level) -> Trial {
    const Binned at_h = at_level(level);
    const Unbinned estimate(at_h.value, at_2h, at_4h);
    at_4h = std::exchange(at_2h, at_h.value);
    const double error =
        estimate.value.estimate(std::hypot(kUnseenCounts / samples, at_h.correction / 10)).error;
    const bool steady = std::abs(estimate.drift.whole) <=
                        std::max({error / 4, 2 * estimate.drift.error(), at_h.correction / 4});
    const bool sparse = at_h.lone_share > kLargestLoneShare;
    const bool trusted = (steady || estimate.settled(error)) && !sparse && samples >= kFewestSamples;
    return {{estimate.value.whole, error, trusted ? Status::ok : Status::doubtful}, steady, sparse};
  };
  Trial best = try_next(kFirstLevel);
  for (int level = kFirstLevel - 1; level >= 0; --level) {
    const Trial finer = try_next(level);
    if (finer.sparse || (best.steady && finer.steady)) break;
    best = finer;
  }
  return best.found;
}

/// Zero is on an edge at every level.
std::uint64_t finest_bin(double position, double first_width, int bits) {
  return static_cast<std::int64_t>(std::floor(std::ldexp(position / first_width, kFirstLevel))) +
         (std::int64_t{1} << (bits - 1));
}

Indices categories(const Ranking& ranking) {
  return ranking.indices([](std::size_t run) { return run; });
}

/// Bins of the normal quantile of each sample's rank, which no monotonic map of the samples changes.
Indices normal_score_bins(const Ranking& ranking, int dimensions) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const auto samples = static_cast<double>(ranking.sorted.size());
  const double width = first_bin_width(1, samples, dimensions);
  return ranking.indices([&](std::size_t run) {
    const double rank = static_cast<double>(ranking.starts[run] + ranking.starts[run + 1]) / 2;
    return finest_bin(quantile(boost::math::normal_distribution<double, InDoubles>(), rank / samples), width,
                      kAxisBits);
  });
}

std::uint64_t interleaved(std::uint64_t x, std::uint64_t y) {
  std::uint64_t cell = 0;
  for (int bit = 0; bit < kAxisBits; ++bit)
    cell |= (x >> bit & 1) << (2 * bit) | (y >> bit & 1) << (2 * bit + 1);
  return cell;
}

/// The samples in rising order. Ties are taken for rounding, and scattered up to half way to the next values.
std::vector<long double> untied(const Ranking& ranking) {
  std::mt19937 generator;
  std::uniform_real_distribution offset(-0.5, 0.5);
  std::vector<long double> values;
  for (std::size_t run = 0; run < ranking.runs(); ++run) {
    const long double value = ranking.value(run);
    const long double below = std::abs(value - ranking.value(run > 0 ? run - 1 : 1));
    const long double above = run + 1 < ranking.runs() ? ranking.value(run + 1) - value : below;
    const std::size_t ties = ranking.starts[run + 1] - ranking.starts[run];
    const long double width = ties > 1 ? std::min(below, above) : 0;
    for (std::size_t tie = 0; tie < ties; ++tie) values.push_back(value + width * offset(generator));
    std::sort(values.end() - static_cast<std::ptrdiff_t>(ties), values.end());
  }
  return values;
}

/// A change of variable y(x), with ln dx/dy at each sample, so that S(x) = S(y) + <ln dx/dy>.
struct Tamed {
  std::vector<double> positions;
  std::vector<double> log_stretches;
};

/// asinh pulls heavy tails in, and a logit of the range then turns hard edges into tails.
Tamed tamed(const Ranking& ranking) {
  const std::vector<long double> sorted = untied(ranking);  // long, as a difference of doubles can overflow
  const std::size_t last = sorted.size() - 1;
  const long double scale = sorted[last - last / 4] - sorted[last / 4];
  const auto pulled_in = [&](std::size_t rank) {
    return std::asinh((sorted[rank] - sorted[last / 2]) / scale);
  };
  const long double low = pulled_in(0);
  const long double high = pulled_in(last);
  // The true edges lie about one spacing beyond the extreme samples.
  const long double least_margin = 1e-18L * (high - low);
  const long double margin_below = std::max(least_margin, pulled_in(1) - low);
  const long double margin_above = std::max(least_margin, high - pulled_in(last - 1));
  const long double span = margin_below + (high - low) + margin_above;

  Tamed result{std::vector<double>(sorted.size()), std::vector<double>(sorted.size())};
  for (std::size_t rank = 0; rank <= last; ++rank) {
    const long double pulled = pulled_in(rank);
    const long double below = pulled - low + margin_below;
    const long double above = high - pulled + margin_above;
    const std::size_t place = ranking.sorted[rank].second;
    result.positions[place] = std::log(static_cast<double>(below / above));
    result.log_stretches[place] =
        static_cast<double>(std::log(scale * std::cosh(pulled) * below * above / span));
  }
  return result;
}

Measurement differential_entropy(const Ranking& ranking, const Groups& groups) {
  if (ranking.runs() == 1) return {-std::numeric_limits<double>::infinity(), 0, Status::diverges};
  const auto samples = static_cast<double>(ranking.sorted.size());
  const auto [positions, log_stretches] = tamed(ranking);
  const double centre = groups.mean(positions).whole;
  double variance = 0;
  for (const double position : positions) variance += (position - centre) * (position - centre) / samples;
  const double width = first_bin_width(std::sqrt(variance), samples);

  Indices cells;
  for (const double position : positions)
    cells.push_back(finest_bin(position - centre, width, 2 * kAxisBits));
  const Partition bins(std::move(cells), 1, groups);
  const Jackknife stretch = groups.mean(log_stretches);
  Measurement result = refined(
      [&](int level) {
        Binned found = bins.entropy(level);
        found.value = found.value + stretch + std::log(std::ldexp(width, level - kFirstLevel));
        return found;
      },
      samples);

  // A tie that fills a good part of a bin is an atom, or rounding too coarse to ignore.
  const auto is_large_tie = [&](std::size_t start, std::size_t end) {
    return static_cast<double>(end - start) > samples * first_bin_width(1, samples) / 4;
  };
  if (std::ranges::adjacent_find(ranking.starts, is_large_tie) != ranking.starts.end())
    result.status = Status::doubtful;
  return result;
}

}  // namespace

Measurement entropy(const Samples& samples) {
  require_usable(samples, "the input");
  const Ranking ranking(samples.values);
  const Groups groups(samples.values.size());
  if (!samples.discrete) return differential_entropy(ranking, groups);
  const Partition cells(categories(ranking), 0, groups);
  return refined([&](int level) { return cells.entropy(level); }, static_cast<double>(samples.values.size()));
}

Measurement mutual_information(const Samples& x, const Samples& y) {
  require_usable(x, "x");
  require_usable(y, "y");
  const std::size_t count = x.values.size();
  if (y.values.size() != count)
    throw InputError(
        fmt::format("x and y must be paired, but hold {} and {} samples.", count, y.values.size()));

  const std::array rankings{Ranking(x.values), Ranking(y.values)};
  // A few distinct values need no bins, whatever their type.
  const auto needs_bins = [count](const Samples& samples, const Ranking& ranking) {
    return !samples.discrete && static_cast<double>(ranking.runs()) > std::cbrt(count);
  };
  const std::array binned{needs_bins(x, rankings[0]), needs_bins(y, rankings[1])};
  const auto dimensions = static_cast<int>(std::ranges::count(binned, true));
  std::array<Indices, 2> cells;
  for (const int i : {0, 1})
    cells[i] = binned[i] ? normal_score_bins(rankings[i], dimensions) : categories(rankings[i]);

  Indices pairs(count);
  const int inner = binned[0] ? 0 : 1;
  std::ranges::transform(cells[inner], cells[1 - inner], pairs.begin(),
                         [dimensions](std::uint64_t low, std::uint64_t high) {
                           return dimensions == 2 ? interleaved(low, high) : high << kAxisBits | low;
                         });

  const Groups groups(count);
  const Partition of_x(std::move(cells[0]), binned[0] ? 1 : 0, groups);
  const Partition of_y(std::move(cells[1]), binned[1] ? 1 : 0, groups);
  const Partition joint(std::move(pairs), dimensions, groups);
  return refined(
      [&](int level) {
        const Binned first = of_x.entropy(level);
        const Binned second = of_y.entropy(level);
        const Binned both = joint.entropy(level);
        return Binned{first.value + second.value - both.value,
                      std::abs(first.correction + second.correction - both.correction), both.lone_share};
      },
      static_cast<double>(count));
}

}  // namespace thermolearn

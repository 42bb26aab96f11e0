// The estimators alone, on exactly sampled distributions.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "analysis/entropy.hpp"
#include "analysis/exponential_average.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

/// Entropies of samples x = label * draw(), binned as the kernels would.
template <class Draw>
Entropies entropies_of(int samples, std::mt19937_64& generator, Draw draw) {
  LabelledHistogram histogram;
  histogram.width = entropy_binning(0, 1, -7, 7, 1, samples).width;
  std::array<std::map<std::int64_t, std::array<std::uint64_t, kGroups>>, 2> counts;
  for (int i = 0; i < samples; ++i) {
    const auto label = generator() % 2;
    ++counts[label][static_cast<std::int64_t>(std::floor((label == 1 ? 1 : -1) * draw() / histogram.width))]
            [i % kGroups];
  }
  for (int label = 0; label < 2; ++label) {
    for (const auto& [index, by_group] : counts[label]) histogram.bins[label].push_back({index, by_group});
  }
  return estimate_entropies(histogram);
}

TEST(Entropy, IsUnbiasedAndItsErrorsCover) {
  constexpr int kRepeats = 400;
  const double gaussian_entropy = (1 + std::log(2 * std::numbers::pi)) / 2;
  std::mt19937_64 generator(1);
  for (const auto& [mean_value, information] :
       {std::pair{0.0, 0.0}, {1.0, 0.3368308203}, {4.0, 0.6930536455}}) {
    std::normal_distribution<double> normal(mean_value, 1);
    std::vector<double> entropies;
    std::vector<double> informations;
    int covered = 0;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      const Entropies found = entropies_of(10'000, generator, [&] { return normal(generator); });
      ASSERT_EQ(found.status, Status::ok);
      entropies.push_back(found.marginal.whole);
      const Estimate estimate = found.information.estimate(found.least_information_error);
      informations.push_back(estimate.value);
      covered += std::abs(estimate.value - information) < 2 * estimate.error ? 1 : 0;
    }
    // Uncorrected, both would be off by over 1e-3.
    EXPECT_NEAR(mean(entropies), gaussian_entropy + information,
                4 * deviation(entropies) / std::sqrt(kRepeats) + 3e-4);
    EXPECT_NEAR(mean(informations), information, 4 * deviation(informations) / std::sqrt(kRepeats) + 3e-4);
    EXPECT_GT(covered, 0.9 * kRepeats);
  }
}

TEST(Entropy, IsDoubtfulWhenTheBinsMissAFeature) {
  std::mt19937_64 generator(1);
  std::normal_distribution<double> normal;
  const auto with_spike = [&] { return generator() % 5 == 0 ? 1e-3 * normal(generator) : normal(generator); };
  EXPECT_EQ(entropies_of(100'000, generator, with_spike).status, Status::doubtful);
  EXPECT_EQ(entropies_of(50, generator, [&] { return normal(generator); }).status, Status::doubtful);
}

TEST(Entropy, OfABit) {
  EXPECT_EQ(bit_information(0.5), 0);
  EXPECT_EQ(bit_information(0), std::numbers::ln2);
  EXPECT_NEAR(bit_information(0.1586552539), 0.2557139396, 1e-9);
  EXPECT_NEAR(bit_information(0.5 + 1e-6) / 2e-12, 1, 1e-6);
}

TEST(Jackknife, GivesTheTextbookErrorOfAMean) {
  std::array<double, kGroups> sums{};
  const std::vector<double> samples{1, 4, 2, 8, 5};
  std::ranges::copy(samples, sums.begin());
  const Estimate estimate = mean_of(sums, {1, 1, 1, 1, 1}).estimate();
  EXPECT_DOUBLE_EQ(estimate.value, 4);
  EXPECT_DOUBLE_EQ(estimate.error, deviation(samples) / std::sqrt(5));
}

/// x is Gaussian with mean -dissipation and twice that variance, so that the mean of e^x is 1.
ExponentialAverage average_for(double dissipation, int samples) {
  std::mt19937_64 generator(1);
  std::normal_distribution<double> normal(-dissipation, std::sqrt(2 * dissipation));
  const Binning binning = exponent_binning(0);
  std::vector<std::uint64_t> counts(binning.counters());
  std::array<double, kGroups> sums{};
  GroupSizes sizes{};
  double squares = 0;
  for (int i = 0; i < samples; ++i) {
    const double x = normal(generator);
    ++counts[static_cast<std::size_t>(binning.cell(x, 0.0))];
    sums[i % kGroups] += std::exp(x);
    ++sizes[i % kGroups];
    squares += std::exp(2 * x);
  }
  return exponential_average(mean_of(sums, sizes), squares / samples, counts);
}

TEST(ExponentialAverage, KnowsWhenItHasConverged) {
  const ExponentialAverage gentle = average_for(0.5, 1'000'000);
  EXPECT_EQ(gentle.mean.status, Status::ok);
  EXPECT_NEAR(gentle.tail_index, 0.30, 0.03);
  EXPECT_NEAR(gentle.sample_size, 1e6 / std::numbers::e, 2e4);
  EXPECT_EQ(average_for(2, 1'000'000).mean.status, Status::doubtful);
  for (const double dissipation : {5.0, 20.0, 200.0})
    EXPECT_EQ(average_for(dissipation, 1'000'000).mean.status, Status::not_converged);
}

}  // namespace
}  // namespace thermolearn::testing

#include <gtest/gtest.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <cmath>

#include "backend/backend.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/replay.hpp"
#include "tests/support/simd_probe.hpp"

namespace thermolearn::testing {
namespace {

std::vector<SimdProbe> probes() {
  std::vector<SimdProbe> all;
  for (const Target target : usable_simd_targets()) {
    if (target == Target::baseline) all.push_back(simd_probe<Target::baseline>());
#ifdef __x86_64__
    if (target == Target::avx2) all.push_back(simd_probe<Target::avx2>());
    if (target == Target::avx512) all.push_back(simd_probe<Target::avx512>());
#endif
  }
  return all;
}

TEST(Noise, PhiloxGivesItsPublishedAnswers) {
  for (const auto& [counter, key, words] : replay::kPhiloxAnswers) {
    EXPECT_EQ(replay::philox(counter, key), words);
    for (const SimdProbe& probe : probes()) {
      replay::Words found = counter;
      probe.philox(found.data(), key);
      EXPECT_EQ(found, words);
    }
  }
}

TEST(Simd, QuickFunctionsAreGoodToAFewRoundings) {
  for (const SimdProbe& probe : probes()) {
    for (int step = -80'000; step <= 80'000; ++step) {
      const auto x = static_cast<float>(step * 1.00037e-3);
      const float y = std::exp(x);
      float found[3];
      probe.quick_functions(x, y, found);
      ASSERT_NEAR(found[0] / std::exp(double{x}), 1, 3e-7) << x;
      ASSERT_NEAR(found[1], std::log(double{y}), 3e-7 * std::abs(x)) << x;
      ASSERT_NEAR(found[2], std::erf(x / std::sqrt(2.0)), 7e-7) << x;
    }
  }
}

TEST(Noise, CountersReachBeyond32Bits) {
  const std::uint64_t trajectory = (std::uint64_t{5} << 32) + 1280;
  const std::uint64_t draw = (std::uint64_t{7} << 32) + 3;
  const Stream stream{{0xFEDCBA9876543210}, Purpose::step_normal};
  for (const SimdProbe& probe : probes()) {
    EXPECT_NEAR(probe.normal(stream, trajectory, 11, draw, Precision::float32),
                (replay::Numbers{stream.source.key, trajectory + 11, true}.normal(2, draw * 8)), 1e-5);
    EXPECT_NEAR(probe.normal(stream, trajectory, 11, draw, Precision::float64),
                (replay::Numbers{stream.source.key, trajectory + 11, false}.normal(2, draw * 2)), 1e-13);
  }
}

// An error in the squared radius, which the rounding of u alone causes, grows as the radius shrinks.
TEST(Noise, TransformFollowsBoxMuller) {
  constexpr int kRun = 64;
  std::array<float, kRun> first{};
  std::array<float, kRun> second{};
  for (const SimdProbe& probe : probes()) {
    for (std::uint64_t start = 0; start < std::uint64_t{1} << 32;
         start += std::min<std::uint64_t>(start / 8 + kRun, 999'983)) {
      probe.transform(static_cast<std::uint32_t>(start), kRun, first.data(), second.data());
      for (std::uint32_t i = 0; i < kRun; ++i) {
        const auto [x, y] = replay::normal_pair(static_cast<std::uint32_t>(start) + i);
        const double radius = std::hypot(x, y);
        ASSERT_LT(std::hypot(first[i] - x, second[i] - y), 1.2e-6 * (radius + 1 / radius)) << start + i;
      }
    }
  }
}

// Sums of x, y, x^2, y^2, x y, x^4 and y^4 over all 2^32 words. One value that is not finite would spoil
// them.
TEST(Noise, EveryWordGivesFiniteNormalsWithTheRightMoments) {
  constexpr int kRun = 4096;
  using Sums = std::array<double, 7>;
  for (const SimdProbe& probe : probes()) {
    const auto add_runs = [&probe](const tbb::blocked_range<std::uint32_t>& runs, Sums sums) {
      std::array<float, kRun> first{};
      std::array<float, kRun> second{};
      for (std::uint32_t index = runs.begin(); index < runs.end(); ++index) {
        probe.transform(index * kRun, kRun, first.data(), second.data());
        for (int i = 0; i < kRun; ++i) {
          const double x = first[i];
          const double y = second[i];
          sums = {sums[0] + x,
                  sums[1] + y,
                  sums[2] + x * x,
                  sums[3] + y * y,
                  sums[4] + x * y,
                  sums[5] + x * x * x * x,
                  sums[6] + y * y * y * y};
        }
      }
      return sums;
    };
    const Sums sums = tbb::parallel_deterministic_reduce(tbb::blocked_range<std::uint32_t>(0, 1 << 20, 256),
                                                         Sums{}, add_runs, [](Sums a, const Sums& b) {
                                                           for (std::size_t i = 0; i < a.size(); ++i)
                                                             a[i] += b[i];
                                                           return a;
                                                         });
    const Sums expected{0, 0, 1, 1, 0, 3, 3};
    for (std::size_t i = 0; i < sums.size(); ++i)
      EXPECT_NEAR(sums[i] * 0x1p-32, expected[i], i < 5 ? 3e-7 : 2e-6) << i;
  }
}

TEST(Noise, AdjacentSeedsAndTrajectoriesAreUncorrelated) {
  constexpr int kCount = 200'000;
  const double limit = 4.5 / std::sqrt(kCount);
  for (const std::string precision : {"single", "double"}) {
    // Without learning, dt = 1 makes each weight one fresh normal.
    const Result result =
        run(single_weight(
                "learning_rate = 0\ndt = 1\nduration = 3\nrecords = 4\ntrajectories = 200001\nkeep = 200001\n"
                "precision = '" +
                precision + "'\n[sweep]\nseed = [1, 2]"),
            on_cpu());
    const auto slice = [&](const std::string& name, int seed, int record, int shift) {
      const auto first =
          result.numbers(name).begin() + std::ptrdiff_t{seed * 4 + record} * (kCount + 1) + shift;
      return std::vector<double>(first, first + kCount);
    };
    const auto powers = [&](int power, int seed, int record, int shift) {
      std::vector<double> values = slice("kept_weight", seed, record, shift);
      const std::vector<double> labels = slice("kept_label", seed, record, shift);
      for (int i = 0; i < kCount; ++i) values[i] = std::pow(values[i] * labels[i], power);
      return values;
    };
    for (int record = 0; record < 4; ++record) {
      for (const int power : {1, 2}) {
        const auto base = powers(power, 0, record, 0);
        EXPECT_LT(std::abs(correlation(base, powers(power, 1, record, 0))), limit) << "seeds";
        EXPECT_LT(std::abs(correlation(base, powers(power, 0, record, 1))), limit) << "trajectories";
        EXPECT_LT(std::abs(correlation(powers(power, 0, record, 1), powers(power, 1, record, 0))), limit)
            << "one seed up, one trajectory down";
        EXPECT_LT(std::abs(correlation(base, powers(power, 0, (record + 1) % 4, 0))), limit) << "steps";
        EXPECT_LT(std::abs(correlation(base, slice("kept_label", 0, record, 0))), limit) << "label";
      }
    }
  }
}

}  // namespace
}  // namespace thermolearn::testing

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tests/support/helpers.hpp"
#include "tests/support/replay.hpp"

namespace thermolearn::testing {
namespace {

const std::string all_rules = "\n[sweep]\nrule = ['hebbian', 'perceptron', 'adatron']\n";

TEST(SingleWeight, TheFirstLawHoldsOnEveryTrajectory) {
  constexpr int kCount = 1000;
  for (const auto& [precision, tolerance] : {std::pair{"single", 1e-5}, {"double", 1e-13}}) {
    const Result result =
        run(single_weight(fmt::format("stiffness = 2\ntemperature = 0.5\nlearning_rate = 1.5\nramp_time = "
                                      "2\nduration = 3\nrecords = 4\n"
                                      "trajectories = 1000\nkeep = 1000\nprecision = '{}'{}",
                                      precision, all_rules)),
            on_cpu());
    const auto energy = [&](std::size_t i) {
      const std::size_t rule = i / kCount / 4;
      const double u = result.numbers("kept_weight")[i] * result.numbers("kept_label")[i];
      const double wrong = std::max(-u, 0.0);
      return u * u + 1.5 * std::min(1.0, static_cast<double>(i / kCount % 4) / 2) *
                         (rule == 0   ? -u
                          : rule == 1 ? wrong
                                      : wrong * wrong / 2);
    };
    for (std::size_t i = 0; i < result.numbers("kept_heat").size(); ++i) {
      const std::size_t at_start = i - i / kCount % 4 * kCount;
      ASSERT_NEAR(result.numbers("kept_work")[i] - result.numbers("kept_heat")[i],
                  energy(i) - energy(at_start), tolerance)
          << i;
    }
  }
}

using replay::ChainMeans;
using replay::hebbian_chain;

TEST(SingleWeight, ACoarseStepHasTheChainsExactBias) {
  for (const double dt : {0.1, 0.25, 1.6}) {
    const Result result = run(single_weight("ramp_time = 2.03\nrecords = 2").set("dt", dt), on_cpu());
    const ChainMeans chain = hebbian_chain(3, 2.03, dt, static_cast<int>(std::lround(8 / dt)));
    EXPECT_NEAR(last(result, "heat"), chain.heat, kErrors * last(result, "heat_stderr"));
    EXPECT_NEAR(last(result, "mean_aligned"), chain.aligned, kErrors * last(result, "mean_aligned_stderr"));
    EXPECT_GT(std::abs(chain.heat - last(result, "heat_theory")), 20 * last(result, "heat_stderr"));
    // The kernel's density and the histogram are separate routes to the same entropy.
    const double expected = chain.heat + std::log(chain.variance) / 2;
    EXPECT_NEAR(last(result, "stochastic_entropy_production"), expected,
                kErrors * last(result, "stochastic_entropy_production_stderr"));
    EXPECT_NEAR(last(result, "entropy_production"), expected,
                kErrors * last(result, "entropy_production_stderr"));
  }
}

TEST(SingleWeight, TheDefaultStepsBiasIsBelowTheStandardError) {
  for (const double rate : {3.0, 4.0, 10.0}) {
    const Result result = run(single_weight("").set("learning_rate", rate), on_cpu());
    const double dt = last(result, "step_size");
    for (std::size_t record = 1; record < 41; ++record) {
      const ChainMeans chain =
          hebbian_chain(rate, 2, dt, static_cast<int>(std::lround(result.numbers("time")[record] / dt)));
      // The reported error itself scatters by 13%, so the stability's is taken as the 1e-3 that it is.
      EXPECT_LT(std::abs(chain.heat - result.numbers("heat_theory")[record]),
                result.numbers("heat_stderr")[record]);
      EXPECT_LT(std::abs(chain.aligned - result.numbers("mean_aligned_theory")[record]), 1e-3);
    }
  }
}

// The bias is linear in dt, so sixteen times the default step must stay within sixteen errors.
TEST(LongSingleWeight, TheDefaultStepsBiasIsBelowTheStandardErrorForEveryRule) {
  for (const std::string rule : {"hebbian", "perceptron", "adatron"}) {
    for (const double rate : {1.0, 3.0, 12.0}) {
      Config config = single_weight("duration = 4\nrecords = 11\n[sweep]\nramp_time = [0, 2]")
                          .set("rule", rule)
                          .set("learning_rate", rate);
      const Result result = run(config.set("dt", 16 * last(theory(config), "step_size")), on_cpu());
      for (const std::string& name : result.names("observables")) {
        for (std::size_t i = 0; i < 22; ++i) {
          const Status status = result.status(name, i);
          if ((status != Status::ok && status != Status::step_biased) || i % 11 == 0) continue;
          EXPECT_LT(std::abs(result.numbers(name)[i] - result.numbers(name + "_theory")[i]),
                    (16 + kErrors) * result.numbers(name + "_stderr")[i])
              << rule << ' ' << rate << ' ' << name << ' ' << i;
        }
      }
    }
  }
}

// At this step the trapezoid heat would give 1.013 and the potential heat 1.023.
TEST(SingleWeight, TheFluctuationTheoremHoldsAtAnyStep) {
  const Result result =
      run(single_weight(
              "learning_rate = 0.7\nramp_time = 0\nduration = 1\ndt = 0.25\nrecords = 1\ntrajectories = 4e6" +
              all_rules),
          on_cpu());
  for (std::size_t rule = 0; rule < 3; ++rule) {
    EXPECT_EQ(result.status("ift", rule), Status::ok);
    EXPECT_LT(result.numbers("ift_stderr")[rule], 1e-3);
    EXPECT_NEAR(result.numbers("ift")[rule], 1, kErrors * result.numbers("ift_stderr")[rule]);
  }
}

TEST(SingleWeight, StochasticEntropyMeetsTheTheoryAtEveryRecord) {
  const Result result = run(single_weight("learning_rate = 2\nramp_time = 0\nduration = 1\nrecords = "
                                          "6\ntrajectories = 3e5\nstiffness = 2\ntemperature = 3" +
                                          all_rules),
                            on_cpu());
  for (const std::string name :
       {"stochastic_entropy_change", "stochastic_entropy_production", "entropy_production", "entropy"}) {
    for (std::size_t i = 0; i < 18; ++i) {
      EXPECT_NEAR(result.numbers(name)[i], result.numbers(name + "_theory")[i],
                  kErrors * result.numbers(name + "_stderr")[i] + 1e-9)
          << name << i;
    }
  }
}

TEST(SingleWeight, ScatterOverAHundredSeedsMatchesTheErrors) {
  constexpr std::size_t kSeeds = 100;
  const Result result = run(
      single_weight(
          "learning_rate = 1.5\nramp_time = 1\nduration = 3\ndt = 0.002\nrecords = 1\ntrajectories = 1e4" +
          all_rules + "seed = { from = 1, to = 100, points = 100 }"),
      on_cpu());
  for (const std::string name : {"heat", "mutual_information", "efficiency", "efficiency_sign",
                                 "entropy_change", "entropy_production", "p_correct"}) {
    for (std::size_t rule = 0; rule < 3; ++rule) {
      const auto slice = [&](const std::string& variable) {
        const double* first = &result.numbers(variable)[rule * kSeeds];
        return std::vector<double>(first, first + kSeeds);
      };
      const double scatter = deviation(slice(name));
      // A deviation from 100 samples is itself uncertain by 7.1%.
      EXPECT_NEAR(scatter / mean(slice(name + "_stderr")), 1, 3.5 * 0.071) << name << rule;
      EXPECT_NEAR(mean(slice(name)), slice(name + "_theory").front(), 4 * scatter / 10) << name << rule;
    }
  }
}

TEST(SingleWeight, HistogramsAreNormalisedAndFollowTheirTheory) {
  const Result result = run(single_weight("learning_rate = 1.5\nstiffness = 2\ntemperature = 0.5\nduration = "
                                          "1.5\nrecords = 2\ntrajectories = 2e5" +
                                          all_rules),
                            on_cpu());
  for (const std::string name : {"weight", "heat", "work", "entropy_production"}) {
    const auto& density = result.numbers(name + "_density");
    const auto& exact = result.numbers(name + "_density_theory");
    const auto& outside = std::get<std::vector<std::int64_t>>(result.at(name + "_outside").values);
    for (std::size_t row = 0; row < outside.size(); ++row) {
      const std::size_t rule = row * 3 / outside.size();
      const double width =
          result.numbers(name + "_bins")[128 * rule + 1] - result.numbers(name + "_bins")[128 * rule];
      const double samples = name == "weight" ? 1e5 : 2e5;
      const double missing = static_cast<double>(outside[row]) / samples;
      EXPECT_NEAR(std::accumulate(&density[128 * row], &density[128 * row] + 128, 0.0) * width + missing, 1,
                  1e-6 + 0.01 * missing)
          << name;
      EXPECT_LT(missing, 2e-3) << name;
      if (name == "heat" || (name != "weight" && rule > 0)) continue;

      std::vector<double> distances;
      for (std::size_t i = 128 * row; i < 128 * (row + 1); ++i) {
        if (exact[i] * width * samples > 200)
          distances.push_back((density[i] - exact[i]) / result.numbers(name + "_density_stderr")[i]);
      }
      ASSERT_GT(distances.size(), 25) << name;
      EXPECT_NEAR(std::hypot(mean(distances), deviation(distances)), 1, 0.45) << name << row;
    }
  }
}

TEST(SingleWeight, UnitsOnlyRescaleTheResult) {
  const std::string common = "trajectories = 2000\nrecords = 3\nrule = 'perceptron'\n";
  const Result natural =
      run(single_weight(common + "learning_rate = 2\nramp_time = 1\nduration = 2\ndt = 0.01\nflip_rate = 1"),
          on_cpu());
  // Lengths of 2^-26, energies of 2^-68 and times of 2^16: about those of a bead in a trap, in SI units.
  const Result scaled = run(single_weight(common)
                                .set("temperature", 0x1p-68)
                                .set("stiffness", 0x1p-16)
                                .set("learning_rate", 0x1p-41)
                                .set("ramp_time", 0x1p16)
                                .set("duration", 0x1p17)
                                .set("dt", 0.01 * 0x1p16)
                                .set("flip_rate", 0x1p-16)
                                .set("readout_gain", 0x1p-42),
                            on_cpu());
  for (const auto& [name, unit] : {std::pair{"heat", 0x1p-68},
                                   {"heat_theory", 0x1p-68},
                                   {"work_stderr", 0x1p-68},
                                   {"mean_aligned", 0x1p-26},
                                   {"prediction_heat_rate", 0x1p-84},
                                   {"mutual_information", 1.0},
                                   {"efficiency", 1.0}}) {
    EXPECT_NEAR(last(scaled, name) / unit, last(natural, name), 1e-12) << name;
  }
  EXPECT_NEAR(last(scaled, "entropy"), last(natural, "entropy") + std::log(0x1p-26), 1e-12);
}

TEST(SingleWeight, WhatCannotBeTrustedIsFlagged) {
  const Result result = run(single_weight("trajectories = 1e4\ndt = 0.01\nrecords = 2\nramp_time = "
                                          "0\n[sweep]\nlearning_rate = [0.02, 0.5, 6, 100]"),
                            on_cpu());
  EXPECT_EQ(result.status("efficiency", 0), Status::undefined);
  EXPECT_EQ(result.status("efficiency", 1), Status::not_resolved);
  EXPECT_TRUE(std::isnan(result.numbers("efficiency")[1]));
  EXPECT_EQ(result.status("efficiency", 3), Status::ok);
  EXPECT_EQ(result.status("ift", 3), Status::ok);
  for (const std::size_t strong : {5, 7}) {
    EXPECT_EQ(result.status("ift", strong), Status::not_converged);
    EXPECT_TRUE(std::isnan(result.numbers("ift_stderr")[strong]));
    EXPECT_GT(result.numbers("generalization_error_stderr")[strong], 0);
    EXPECT_NEAR(result.numbers("mutual_information")[strong], std::log(2), 1e-3);
  }

  const Result single = run(single_weight("trajectories = 1\nrecords = 2"), on_cpu());
  EXPECT_EQ(single.status("heat", 1), Status::no_error_bar);
  EXPECT_TRUE(std::isnan(last(single, "heat_stderr")));
  for (const std::string& name : single.names("observables"))
    EXPECT_NE(single.status(name, 1), Status::ok) << name;
}

// After a quench the relaxed state is Boltzmann's, at any strength.
TEST(SingleWeight, TheoryHoldsForVeryWeakAndVeryStrongLearning) {
  for (const double rate : {1e-3, 200.0, 1e4}) {
    const Result result = theory(single_weight("rule = 'adatron'\nramp_time = 0\nduration = 1e5\nrecords = 2")
                                     .set("learning_rate", rate));
    EXPECT_NEAR(last(result, "heat_theory") / (rate / 4), 1, 1e-5) << rate;
    EXPECT_NEAR(last(result, "generalization_error_theory"), 1 / (1 + std::sqrt(1 + rate)), 1e-6) << rate;
  }
  const Result strong =
      theory(single_weight("learning_rate = 200\nramp_time = 0\nduration = 40" + all_rules));
  EXPECT_NEAR(strong.numbers("efficiency_sign_theory")[81], 0.00836, 5e-6);
  EXPECT_NEAR(strong.numbers("efficiency_sign_theory")[122], 0.00901, 5e-6);
}

}  // namespace
}  // namespace thermolearn::testing

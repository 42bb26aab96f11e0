#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

/// Kolmogorov and Smirnov's distance for two samples of equal size, in units in which 1 in 10,000
/// exceeds 2.2.
double distribution_distance(std::vector<double> a, std::vector<double> b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  std::ptrdiff_t largest = 0;
  for (std::ptrdiff_t i = 0; i < std::ssize(a); ++i)
    largest = std::max(largest, std::abs(std::ranges::lower_bound(b, a[i]) - b.begin() - i));
  return static_cast<double>(largest) / std::sqrt(2.0 * static_cast<double>(a.size()));
}

TEST(TeacherStudent, TheReducedChainAndTheFullUpdateAgreeInDistribution) {
  for (const std::string extras :
       {"rule = 'perceptron'", "rule = 'adatron'\nlabel_noise = 0.1\nfield_noise = 0.4\ndrift_rate = 0.3"}) {
    for (const double size : {3, 4, 8, 200}) {
      const double count = size < 100 ? 1e5 : 1e4;
      Config config = teacher_student(
          "inputs = 'gaussian'\nlearning_rate = 1\nduration = 2\nrecords = 1\nbins = 24\n" + extras);
      config.set("size", size).set("trajectories", count).set("keep", count);
      const Result full = run(config, on_cpu());
      const Result reduced = run(config.set("method", "reduced").set("seed", 2.0), on_cpu());
      for (const std::string name : {"kept_Q", "kept_R", "kept_generalization_error", "kept_heat"}) {
        EXPECT_LT(distribution_distance(full.numbers(name), reduced.numbers(name)), 2.2) << name << size;
      }
      for (const std::string name : {"weight_density", "stability_density"}) {
        for (std::size_t bin = 7; bin < 17; ++bin) {
          const double error =
              std::hypot(full.numbers(name + "_stderr")[bin], reduced.numbers(name + "_stderr")[bin]);
          EXPECT_NEAR(full.numbers(name)[bin], reduced.numbers(name)[bin], kErrors * error) << name << size;
        }
      }
    }
  }
}

void expect_precisions_agree(double duration) {
  // Here k dt is 1e-6, and the drive and the decay of a step are both below a float's spacing at the weight.
  Config config =
      teacher_student("size = 1e5\nstiffness = 0.1\nlearning_rate = 3\ntrajectories = 8\nrecords = 1")
          .set("duration", duration);
  const Result single = run(config, on_cpu());
  const Result wide = run(config.set("precision", "double"), on_cpu());
  for (const std::string name : {"R", "entropy_change", "heat", "excess_heat", "generalization_error"}) {
    const double error = std::hypot(last(single, name + "_stderr"), last(wide, name + "_stderr"));
    EXPECT_NEAR(last(single, name), last(wide, name), kErrors * error) << name;
  }
  // A lost decay would shift this by k t, far beyond its error.
  EXPECT_NEAR(last(single, "entropy_change"), last(single, "entropy_change_theory"), 0.1 * duration / 5);
}

TEST(TeacherStudent, SingleAndDoublePrecisionAgreeAtLargeSize) { expect_precisions_agree(0.1); }
TEST(LongTeacherStudent, SingleAndDoublePrecisionAgreeAtLargeSize) { expect_precisions_agree(1); }

// One thread keeps a replica's 3 MB of inputs, and 64 have too little of the cache each.
TEST(TeacherStudent, KeptInputsEqualThoseDrawnAgain) {
  const Config config = teacher_student(
      "mode = 'batch'\ninputs = 'gaussian'\nrule = 'adatron'\nsize = 601\nexamples = 1299\ndt = "
      "0.01\nduration = 0.03\nrecords = 2\nstep_bias = false");
  expect_identical(run(config, on_cpu(1)), run(config, on_cpu(64)));
}

// The heat of order N alone lies over 100 errors away.
TEST(TeacherStudent, TheHebbianHeatsTheoryHasItsTermOfOrderOne) {
  for (const std::string extras : {"",
                                   "label_noise = 0.1\nfield_noise = 0.5\ndrift_rate = 0.3\ndwell = "
                                   "0.5\nstiffness = 2\ntemperature = 0.5\nramp_time = 1"}) {
    const Result result = run(teacher_student("size = 400\ninputs = 'gaussian'\nmethod = 'reduced'\nduration "
                                              "= 3\nrecords = 1\ntrajectories = 8e4\n" +
                                              extras),
                              on_cpu());
    EXPECT_NEAR(last(result, "heat"), last(result, "heat_theory"), kErrors * last(result, "heat_stderr"));
    EXPECT_LT(last(result, "heat_stderr"), 0.05);
  }
}

TEST(TeacherStudent, TheSpreadShowsSelfAveraging) {
  const Result result =
      run(teacher_student("method = 'reduced'\ninputs = 'gaussian'\nduration = 1\nrecords = 2\ntrajectories "
                          "= 4000\nkeep = 4000\n[sweep]\nsize = [100, 10000]"),
          on_cpu());
  EXPECT_NEAR(result.numbers("Q_spread")[0], std::sqrt(2.0 / 100), 0.006);
  EXPECT_NEAR(result.numbers("generalization_error_spread")[1] / last(result, "generalization_error_spread"),
              10, 0.7);
  EXPECT_NEAR(last(result, "heat_spread") /
                  deviation({result.numbers("kept_heat").end() - 4000, result.numbers("kept_heat").end()}),
              1, 1e-8);
  EXPECT_NEAR(result.numbers("mutual_information_spread")[1] / last(result, "mutual_information_spread"), 10,
              6);
}

TEST(TeacherStudent, StationaryHebbianHeatIsExactAtAnySize) {
  const Result result =
      run(teacher_student(
              "size = 20\nlearning_rate = 1\ninputs = 'gaussian'\ntimes = [12, 22]\ntrajectories = 2e4"),
          on_cpu());
  EXPECT_NEAR(20 * last(result, "heat_rate_over_n"), 20 - 2 / std::numbers::pi,
              kErrors * 20 * last(result, "heat_rate_over_n_stderr"));
}

TEST(TeacherStudent, AboveTheCriticalRateTheErrorSurvivesTheOverflowOfQ) {
  std::string notes;
  Options options = on_cpu();
  options.on_note = [&notes](const std::string& note) { notes += note; };
  Config config = teacher_student(
      "rule = 'adatron'\ninputs = 'gaussian'\nlearning_rate = 10\nsize = 2000\ntrajectories = 32\nkeep = "
      "1\ntimes = [0.5, 20, 30]");
  const Result result = run(config, options);
  const Result reduced = run(config.set("method", "reduced"), on_cpu());
  EXPECT_NE(notes.find("Q diverges above AdaTron's critical learning_rate of 4.297"), std::string::npos);
  EXPECT_NEAR(last(result, "generalization_error"), 0.451313642,
              kErrors * last(result, "generalization_error_stderr"));
  EXPECT_NEAR(last(result, "growth_rate"), last(reduced, "growth_rate"),
              kErrors * std::hypot(last(result, "growth_rate_stderr"), last(reduced, "growth_rate_stderr")));
  EXPECT_EQ(result.status("generalization_error", 2), Status::ok);
  EXPECT_EQ(result.status("Q", 0), Status::diverges);
  EXPECT_GT(result.numbers("Q")[0], 1e5);
  EXPECT_TRUE(std::isnan(last(result, "Q")) && std::isnan(last(result, "kept_Q")) &&
              std::isnan(last(result, "efficiency_excess")));
}

TEST(Networks, TinyOnesGiveNumbers) {
  for (const Config& config :
       {teacher_student("learning_rate = 1"),
        teacher_student("rule = 'perceptron'\nmode = 'batch'\nduration = 10"), random_labels("")}) {
    const Result result =
        run(Config(config).set("trajectories", 2e4).set("records", 2.0).parse_sweep("size=1,2,3"), on_cpu());
    for (const std::string& name : result.names("observables")) {
      for (const std::size_t point : {1, 3, 5})
        EXPECT_TRUE(std::isfinite(result.numbers(name)[point] + result.numbers(name + "_stderr")[point]))
            << name << point;
    }
  }
}

TEST(Networks, OneReplicaHasValuesButNoErrorBars) {
  const Result result =
      run(teacher_student("size = 20000\ntrajectories = 1\nduration = 0.5\nrecords = 1"), on_cpu());
  for (const std::string& name : result.names("observables")) {
    EXPECT_EQ(result.status(name, 0), Status::no_error_bar) << name;
    EXPECT_NEAR(last(result, name) / last(result, name + "_theory"), 1, name == "excess_heat" ? 0.5 : 0.2)
        << name;
  }
}

TEST(Networks, HistogramsFollowTheirTheory) {
  const std::string common =
      "size = 2000\nduration = 2\nrecords = 2\nbins = 48\ntrajectories = 64\ntemperature = 0.5\n";
  for (const Config& config : {random_labels(common), teacher_student(common + "label_noise = 0.1")}) {
    const Result result = run(config, on_cpu());
    for (const std::string name : {"weight", "stability"}) {
      const auto& density = result.numbers(name + "_density");
      EXPECT_NEAR(std::reduce(density.begin(), density.end()) *
                      (result.numbers(name + "_bins")[1] - result.numbers(name + "_bins")[0]),
                  1, 1e-4);
      for (std::size_t bin = 17; bin < 31; ++bin) {
        // A bin's mean differs from the value at its centre by up to 0.6%.
        const double exact = result.numbers(name + "_density_theory")[bin];
        EXPECT_NEAR(density[bin], exact,
                    kErrors * result.numbers(name + "_density_stderr")[bin] + 0.006 * exact)
            << name << bin;
      }
    }
  }
}

TEST(Networks, SettingsThatMakeNoSenseAreExplained) {
  for (const auto& [toml, hint] : {std::pair{"dt = 0.01", "config:2: online learning has no free dt"},
                                   {"dt = 0.01", "Set dwell"},
                                   {"size = 1\ndwell = 2", "unstable"},
                                   {"method = 'reduced'", "inputs = \"gaussian\""},
                                   {"method = 'reduced'\ninputs = 'gaussian'\nsize = 2", "at least 3"},
                                   {"method = 'reduced'\nmode = 'batch'", "online learning only"},
                                   {"mode = 'batch'\ndrift_rate = 1", "cannot drift"},
                                   {"mode = 'batch'\nalpha = 1e-9", "0 examples"},
                                   {"mode = 'batch'\nrule = 'adatron'\ndt = 0.5", "unstable"},
                                   {"size = 2e7", "from 1 to 10000000"},
                                   {"label_noise = 0.6", "from 0 to 0.5"}}) {
    try {
      run(teacher_student(toml), on_cpu());
      ADD_FAILURE() << toml;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(hint), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace thermolearn::testing

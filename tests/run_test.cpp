// What the machinery promises for every model: reproducibility, the clock, stopping and saving.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

std::int64_t steps_of(const Result& result) {
  return std::get<std::vector<std::int64_t>>(result.at("step_count").values).front();
}

TEST(Run, ASweepPointEqualsTheSamePointAlone) {
  for (const bool shared : {true, false}) {
    Config common = single_weight("trajectories = 700\nkeep = 5\nrelax_time = 0.9\nrecords = 4\ndt = 0.003")
                        .set("shared_noise", shared);
    const Result sweep = run(Config(common)
                                 .parse_sweep("rule=hebbian,perceptron")
                                 .parse_sweep("ramp_time=0:1:6")
                                 .parse_sweep("learning_rate=0.5,1,5"),
                             on_cpu());
    for (const std::size_t point : {0, 7, 17, 22, 35}) {
      common.set("rule", point < 18 ? "hebbian" : "perceptron");
      common.set("ramp_time", sweep.numbers("ramp_time")[point / 3 % 6])
          .set("learning_rate", sweep.numbers("learning_rate")[point % 3]);
      const Result alone = run(common, on_cpu());
      for (const Variable& variable : alone.variables) {
        if (!std::holds_alternative<std::vector<double>>(variable.values)) continue;
        const double* first = &sweep.numbers(variable.name)[point * variable.size()];
        EXPECT_TRUE(identical(alone.numbers(variable.name), {first, first + variable.size()}))
            << variable.name << point;
      }
    }
  }
}

TEST(Run, SweepPointsShareTheirNoiseUnlessToldNotTo) {
  for (const bool shared : {true, false}) {
    const Result result =
        run(single_weight(
                "trajectories = 1e4\nkeep = 1e4\nrecords = 1\ndt = 0.1\n[sweep]\nlearning_rate = [0, 0.01]")
                .set("shared_noise", shared),
            on_cpu());
    const auto& weights = result.numbers("kept_weight");
    EXPECT_NEAR(
        correlation({weights.begin(), weights.begin() + 10000}, {weights.begin() + 10000, weights.end()}),
        shared ? 1 : 0, 0.045);
  }
}

TEST(Run, ATrajectoryDependsOnNeitherTheEnsembleNorTheRecords) {
  const std::string common = "rule = 'adatron'\nkeep = 200\ndt = 0.004\nduration = 3\n";
  const Result few = run(single_weight(common + "trajectories = 200\nrecords = 1"), on_cpu());
  const Result many = run(single_weight(common + "trajectories = 40000\nrecords = 98"), on_cpu());
  for (const std::string name : {"kept_weight", "kept_heat", "kept_work"}) {
    EXPECT_TRUE(identical(few.numbers(name), {many.numbers(name).end() - 200, many.numbers(name).end()}))
        << name;
  }
}

TEST(Run, TheStoredConfigGivesTheSameResult) {
  const Result first = run(single_weight("trajectories = 300\ntimes = [0.1, 0.30000000000000004]\nflip_rate "
                                         "= inf\nseed = 9223372036854775807\n[sweep]\n"
                                         "temperature = { from = 0.1, to = 3, points = 3, log = true "
                                         "}\nshared_noise = [true, false]\nrule = ['AdaTron']"),
                           on_cpu());
  expect_identical(first,
                   run(Config::from_toml(std::get<std::string>(first.attributes.at("config"))), on_cpu()));
}

TEST(Clock, CountsWholeSteps) {
  for (const auto& [duration, dt, steps] :
       {std::tuple{0.3, 0.1, 3}, {0.7, 0.1, 7}, {1.1, 0.1, 11}, {8.0, 0.002, 4000}, {0.1 + 0.2, 0.1, 3}}) {
    const Result result = theory(single_weight("records = 2").set("duration", duration).set("dt", dt));
    EXPECT_EQ(steps_of(result), steps);
    EXPECT_EQ(last(result, "step_size"), dt);
    EXPECT_EQ(last(result, "time_reached"), duration);
  }
}

TEST(Clock, ShortensTheStepToEndOnTheDurationAndSaysSo) {
  std::string notes;
  Options options = on_cpu();
  options.on_note = [&notes](const std::string& note) { notes += note; };
  const Result result =
      run(single_weight("trajectories = 10\nduration = 1\ndt = 0.3\ntimes = [0.3, 0.4, 1]"), options);
  EXPECT_EQ(steps_of(result), 4);
  EXPECT_EQ(result.numbers("time_reached"), (std::vector{0.25, 0.5, 1.0}));
  EXPECT_NE(notes.find("dt is shortened from 0.3 to 0.25"), std::string::npos);
}

TEST(Clock, TheDefaultStepFollowsTheFastestTimeScale) {
  const auto dt = [](const std::string& toml) {
    return last(theory(single_weight("records = 1\n" + toml)), "step_size");
  };
  EXPECT_EQ(dt(""), 1e-3);
  EXPECT_EQ(dt("stiffness = 100"), 1e-5);
  EXPECT_EQ(dt("rule = 'adatron'\nlearning_rate = 297"), 1e-5);
  EXPECT_EQ(dt("duration = 0.02"), 2e-5);
}

TEST(Run, PointsOfDifferentLengthArePadded) {
  const Result result =
      run(single_weight("trajectories = 100\nduration = 1\n[sweep]\nrecords = [2, 3]"), on_cpu());
  EXPECT_EQ(result.at("time").dimensions, (std::vector<std::string>{"records", "record"}));
  EXPECT_TRUE(std::isnan(result.numbers("heat")[2]));
  EXPECT_EQ(result.status("heat", 2), Status::undefined);
  EXPECT_EQ(result.numbers("heat")[1], result.numbers("heat")[5]);
}

TEST(Run, StopsWhenAskedTo) {
  Options options = on_cpu();
  options.on_progress = [](const Progress& progress) { return progress.weight_steps_done == 0; };
  EXPECT_THROW(run(single_weight("trajectories = 1e13"), options), Interrupted);
}

TEST(Run, AnOverflowFailsTheRunAndNamesThePoint) {
  try {
    run(single_weight("rule = 'perceptron'\ndt = 0.5\nrecords = 2\n[sweep]\nlearning_rate = [1, 1e30]"),
        on_cpu());
    FAIL();
  } catch (const RunError& error) {
    EXPECT_NE(
        std::string(error.what()).find("overflowed single precision by time 8 (at learning_rate = 1e+30)"),
        std::string::npos)
        << error.what();
  }
}

TEST(Files, ComeBackWholeAndAreNeverReplacedUnasked) {
  const ScratchFolder folder;
  const Result result =
      run(single_weight("trajectories = 100\nkeep = 2\nrelax_time = 1\nrecords = 3\nhistograms = "
                        "'all'\n[sweep]\nrule = ['hebbian', 'adatron']\nramp_time = [0, 1]"),
          on_cpu());
  save(result, folder / "result.h5");
  const Result loaded = load(folder / "result.h5");
  expect_identical(result, loaded);
  EXPECT_TRUE(result.attributes == loaded.attributes);

  std::ofstream(folder / "taken.h5") << "precious";
  EXPECT_THROW(check_output(folder / "taken.h5"), InputError);
  EXPECT_THROW(save(result, folder / "taken.h5"), InputError);
  EXPECT_EQ(std::filesystem::file_size(folder / "taken.h5"), 8);
}

}  // namespace
}  // namespace thermolearn::testing

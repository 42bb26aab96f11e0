// The optimizer, against protocols that are known in closed form.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

const std::string short_ramp =
    "learning_rate = 2\nramp_time = 2\nrelax_time = 9\nrecords = 2\ndt = 0.01\ntrajectories = 2000\n";

std::string text(const Result& result, const char* attribute) {
  return std::get<std::string>(result.attributes.at(attribute));
}

Config protocol_of(const std::map<std::string, std::string>& row) {
  return single_weight(fmt::format(
      "ramp_time = {}\nstiffness = {}\ntemperature = {}\nrecords = 2\ntrajectories = 256\ndt = 0.01",
      row.at("duration"), row.at("stiffness"), row.at("temperature")));
}

TEST(Optimize, FindsTheLeastHeatForAGivenRate) {
  for (const auto& row : read_reference("protocol_fixed_rate.csv")) {
    const auto number = [&](const char* column) { return std::stod(row.at(column)); };
    const Result result = optimize(
        protocol_of(row).set("learning_rate", number("rate")).set("relax_time", 12.0), {"heat"}, on_cpu());
    EXPECT_NEAR(last(result, "heat_theory") / number("heat"), 1, 1e-5);
    EXPECT_NEAR(last(result, "heat_unoptimized_theory") / number("ramp_heat"), 1, 1e-8);
    EXPECT_NEAR(result.numbers("node_value").front(), number("rate_start") / number("rate"), 0.005);
    EXPECT_NEAR(result.numbers("node_value").back(), number("rate_end") / number("rate"), 0.005);
  }
}

TEST(Optimize, FindsTheGreatestEfficiency) {
  for (const auto& row : read_reference("protocol_best_efficiency.csv")) {
    const std::string efficiency = row.at("readout") == "sign" ? "efficiency_sign" : "efficiency";
    const Result result = optimize(protocol_of(row).set("duration", std::stod(row.at("duration"))),
                                   {efficiency, true}, on_cpu());
    EXPECT_NEAR(last(result, efficiency + "_theory") / std::stod(row.at("efficiency")), 1, 1e-4);
    EXPECT_NEAR(last(result, "mean_aligned_theory") / std::stod(row.at("mean_aligned")), 1, 0.01);
  }
}

TEST(Optimize, CommonRandomNumbersFindItToo) {
  const Result result =
      optimize(single_weight(short_ramp).set("trajectories", 16384.0).set("relax_time", 6.0),
               {.observable = "heat", .pieces = 8, .search = "simulation"}, on_cpu());
  EXPECT_EQ(text(result, "search"), "simulation");
  EXPECT_NEAR(last(result, "heat_theory"), 1, 0.005);
  EXPECT_NEAR(last(result, "heat"), 1, kErrors * last(result, "heat_stderr"));
}

TEST(Optimize, DragsATrapWithTheLeastWork) {
  const Config trap = Config::from_toml(
      "model = 'langevin'\npotential = '(x - c)^2/2'\nduration = 3\nrecords = 2\ndt = 0.01\ntrajectories = "
      "8192\n"
      "[constants]\nL = 2.5\nc = 'L*t/3'");
  for (const auto& [search, tolerance] : {std::pair("theory", 1e-4), std::pair("simulation", 0.005)}) {
    const Result result =
        optimize(trap, {.observable = "work", .control = "c", .pieces = 5, .search = search}, on_cpu());
    EXPECT_NEAR(last(result, "work_theory") / (2.5 * 2.5 / (3 + 2)), 1, tolerance) << search;
    EXPECT_NEAR(last(result, "work"), 1.25, kErrors * last(result, "work_stderr")) << search;
  }
}

TEST(Optimize, KeepsToItsBounds) {
  // The free optimum runs from 1/4 to 3/4.
  const Result result =
      optimize(single_weight(short_ramp), {.observable = "heat", .pieces = 6, .lowest = 0.35, .highest = 0.6},
               on_cpu());
  EXPECT_NEAR(std::ranges::min(result.numbers("node_value")), 0.35, 1e-6);
  EXPECT_NEAR(std::ranges::max(result.numbers("node_value")), 0.6, 1e-6);
  EXPECT_GT(last(result, "heat_theory"), 1.001);
  EXPECT_LT(last(result, "heat_theory"), 1.03);
}

TEST(Optimize, AScheduleIsNotNegativeUnlessAllowed) {
  // Answers that are reliably wrong carry information too, and the Perceptron makes those more cheaply.
  const Config config =
      single_weight("rule = 'perceptron'\nduration = 2\nrecords = 2\ntrajectories = 256\ndt = 0.01");
  Goal goal{.observable = "efficiency", .maximize = true, .pieces = 1};
  const Result plain = optimize(config, goal, on_cpu());
  goal.lowest = -5;
  const Result contrary = optimize(Config(config).set("schedule", "-t/4"), goal, on_cpu());
  EXPECT_GT(last(plain, "mean_aligned_theory"), 0);
  EXPECT_LT(last(contrary, "mean_aligned_theory"), 0);
  EXPECT_GT(last(contrary, "efficiency_theory"), last(plain, "efficiency_theory"));
}

TEST(Optimize, LeavesTheScheduleAloneAfterTheRamp) {
  const Result result = optimize(single_weight(short_ramp).set("schedule", "cos(t/4)"),
                                 {.observable = "heat", .pieces = 2}, on_cpu());
  EXPECT_TRUE(text(result, "optimal_control").ends_with(", cos(t/4))")) << text(result, "optimal_control");
  EXPECT_LT(last(result, "heat_theory"), last(result, "heat_unoptimized_theory") - 0.1);
}

TEST(Optimize, WritesAConfigThatRerunsIt) {
  const ScratchFolder folder;
  const Goal goal{.observable = "heat", .pieces = 3};
  const Result result = optimize(single_weight(short_ramp), goal, on_cpu(), Output{folder / "best.h5"});
  expect_identical(load(folder / "best.h5"), result);
  for (const Config& config :
       {Config::from_file(folder / "best.optimal.toml"), Config::from_toml(text(result, "config"))})
    EXPECT_TRUE(identical(run(config, on_cpu()).numbers("heat"), result.numbers("heat")));
  EXPECT_TRUE(identical(run(single_weight(short_ramp), on_cpu()).numbers("heat"),
                        result.numbers("heat_unoptimized")));

  std::filesystem::remove(folder / "best.h5");
  EXPECT_THROW(optimize(single_weight(short_ramp), goal, on_cpu(), Output{folder / "best.h5"}), InputError);
}

TEST(Optimize, AnInterruptionGivesTheBestSoFar) {
  bool searching = false;
  Options options = on_cpu();
  options.on_note = [&](const std::string& note) { searching |= note.starts_with("1 piece"); };
  options.on_progress = [&](const Progress& /*progress*/) { return !searching; };
  try {
    optimize(single_weight(short_ramp), {"heat"}, options);
    FAIL();
  } catch (const Interrupted& error) {
    const std::string message = error.what();
    EXPECT_NEAR(
        last(theory(single_weight(short_ramp + message.substr(message.find("schedule =")))), "heat_theory"),
        1, 1e-4);
  }
}

TEST(Optimize, RefusesWhatItCannotDo) {
  const auto expect_refusal = [](const Config& config, const Goal& goal, const std::string& expected) {
    try {
      optimize(config, goal, on_cpu());
      ADD_FAILURE() << expected;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(expected), std::string::npos) << error.what();
    }
  };
  const Config ramp = single_weight(short_ramp);
  expect_refusal(ramp, {"heats"}, "Did you mean 'heat'");
  expect_refusal(ramp, {.observable = "heat", .control = "stiffness"}, "formula of t");
  expect_refusal(ramp, {.observable = "heat", .pieces = 0}, "pieces must be");
  expect_refusal(ramp, {.observable = "heat", .lowest = 1, .highest = 0}, "must be below");
  expect_refusal(Config(ramp).sweep("seed", {1.0, 2.0}), {"heat"}, "'seed' is swept");
  expect_refusal(random_labels(""), {"heat"}, "no such key");
  expect_refusal(teacher_student(""), {"excess_heat"}, "no observable 'excess_heat'");
  expect_refusal(teacher_student("mode = 'batch'\nrule = 'adatron'"),
                 {.observable = "heat", .search = "theory"}, "no theory");
}

}  // namespace
}  // namespace thermolearn::testing

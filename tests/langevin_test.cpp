// The examples against the reference tables, and other systems against closed forms.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "tests/support/helpers.hpp"
#include "tests/support/machinery.hpp"

namespace thermolearn::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Pairs = std::vector<std::pair<std::string, std::string>>;

constexpr double kLn2 = std::numbers::ln2;

/// Heun's steps leave no bias that this ensemble could see.
Config from_row(const std::string& name, const Row& row, const Pairs& key_by_column) {
  Config config = example(name).set("integrator", "heun").set("dt", 0.002).set("trajectories", 2e5);
  for (const auto& [column, key] : key_by_column) config.set(key, std::stod(row.at(column)));
  return config;
}

Status status_of(const Result& result, const std::string& name) {
  return static_cast<Status>(std::get<std::vector<std::int8_t>>(result.at(name + "_status").values).back());
}

void expect_simulated(const Result& result, const std::string& name, double exact,
                      double largest_error = 0.03) {
  const double error = last(result, name + "_stderr");
  EXPECT_NEAR(last(result, name), exact, kErrors * error + 1e-9) << name;
  EXPECT_LT(error, largest_error * (1 + std::abs(exact))) << name;
}

void expect_row(const Result& result, const Row& row, const Pairs& name_by_column, double theory_tolerance) {
  for (const auto& [column, name] : name_by_column) {
    const double exact = std::stod(row.at(column));
    EXPECT_NEAR(last(result, name + "_theory"), exact, theory_tolerance * (1 + std::abs(exact))) << name;
    expect_simulated(result, name, exact);
  }
}

Pairs alike(std::initializer_list<const char*> names) {
  Pairs pairs;
  for (const char* name : names) pairs.emplace_back(name, name);
  return pairs;
}

TEST(Langevin, DraggedTrapMeetsItsTable) {
  for (const Row& row : read_reference("langevin_dragged_trap.csv")) {
    SCOPED_TRACE(::testing::PrintToString(row));
    const Result result =
        run(from_row("dragged_trap", row,
                     {{"speed", "v"}, {"t", "duration"}, {"stiffness", "k"}, {"temperature", "temperature"}}),
            on_cpu());
    expect_row(result, row, alike({"lag", "work", "work_variance", "heat", "entropy_production"}), 1e-6);
    expect_simulated(result, "free_energy_bennett", 0);
  }
}

TEST(Langevin, BreathingTrapMeetsItsTable) {
  for (const Row& row : read_reference("langevin_breathing_trap.csv")) {
    SCOPED_TRACE(::testing::PrintToString(row));
    const Result result = run(from_row("breathing_trap", row,
                                       {{"stiffness", "k0"},
                                        {"stiffness_end", "k1"},
                                        {"ramp_time", "duration"},
                                        {"temperature", "temperature"}}),
                              on_cpu());
    expect_row(result, row,
               alike({"work", "work_variance", "heat", "entropy_change", "entropy_production",
                      "free_energy_change"}),
               1e-6);
    expect_row(result, row,
               {{"variance", "x_variance"},
                {"free_energy_change", "free_energy_bennett"},
                {"entropy_production", "stochastic_entropy_production"}},
               1e-6);
  }
}

TEST(Langevin, RingMeetsItsTable) {
  for (const Row& row : read_reference("langevin_ring.csv")) {
    SCOPED_TRACE(::testing::PrintToString(row));
    Config config = from_row(
        "ring", row, {{"amplitude", "a"}, {"drive", "f"}, {"t", "duration"}, {"temperature", "temperature"}});
    expect_row(run(config, on_cpu()), row,
               alike({"heat", "entropy_change", "excess_entropy", "nonadiabatic", "adiabatic"}), 1e-5);
    config.set("duration", 30.0).set("times", std::vector{20.0, 30.0}).set("trajectories", 3e4);
    expect_row(run(config, on_cpu()), row,
               {{"velocity", "x_velocity"}, {"entropy_production_rate", "entropy_production_rate"}}, 1e-5);
  }
}

TEST(Langevin, CoupledCoordinatesMeetTheirTable) {
  for (const Row& row : read_reference("langevin_coupled.csv")) {
    SCOPED_TRACE(::testing::PrintToString(row));
    Pairs keys = alike({"a11", "a12", "a21", "a22"});
    keys.insert(keys.end(), {{"temperature_1", "T1"}, {"temperature_2", "T2"}});
    const bool stationary = row.at("t") == "inf";
    const double end = stationary ? 14 : std::stod(row.at("t"));
    // A rate of heat is taken between two records, which for a transient lie either side of the table's time.
    const double half = stationary ? 1 : 0.01;
    Config config = from_row("coupled", row, keys).set("trajectories", 1e5).set("duration", end);
    expect_row(run(config, on_cpu()), row,
               {{"c11", "x_variance"},
                {"c12", "covariance_x_y"},
                {"c22", "y_variance"},
                {"mutual_information", "mutual_information"},
                {"information_flow_1", "information_flow_x"},
                {"information_flow_2", "information_flow_y"},
                {"entropy_production_rate_1", "entropy_production_rate_x"},
                {"entropy_production_rate_2", "entropy_production_rate_y"}},
               1e-6);
    config.set("duration", end + half)
        .set("times", std::vector{end - half, end + half})
        .set("trajectories", stationary ? 5e4 : 2e6);
    expect_row(run(config, on_cpu()), row, {{"heat_rate_1", "heat_rate_x"}, {"heat_rate_2", "heat_rate_y"}},
               stationary ? 1e-6 : 1e-4);
  }
}

TEST(Langevin, SlowErasureApproachesLandauersBound) {
  const Result result = run(example("erasure").sweep("duration", {80.0, 160.0}), on_cpu());
  const std::vector<double>& exact = result.numbers("work_theory");
  expect_simulated(result, "work", exact[3]);
  EXPECT_GT(last(result, "erased"), 0.998);
  EXPECT_GT(last(result, "work"), kLn2);
  EXPECT_NEAR(2 * exact[3] - exact[1], kLn2, 0.005);  // the excess falls as 1 / duration
}

TEST(Langevin, JarzynskisEstimateIsFlaggedWhenItMissesRareEvents) {
  const Result result =
      run(example("erasure").set("duration", 5.0).set("height", 20.0).set("trajectories", 5e3), on_cpu());
  ASSERT_GT(last(result, "erased"), 0.999);
  EXPECT_NE(status_of(result, "free_energy_change"), Status::ok);
}

TEST(Langevin, AnharmonicTrapObeysTheFluctuationTheorems) {
  // Z is proportional to (T / k)^(1/4).
  const Result result = run(langevin("potential = '(1 + 2*t)*x^4/4'\ntemperature = 0.5\nduration = "
                                     "1\nreversed = true\ntrajectories = 4e5\ndt = 5e-4"),
                            on_cpu());
  for (const char* name : {"free_energy_change", "free_energy_bennett"})
    expect_simulated(result, name, std::log(3) / 8, 1e-3);
  expect_simulated(result, "ift", 1, 1e-3);
  for (const std::string name : {"work", "work_variance", "heat", "entropy", "stochastic_entropy_production"})
    expect_simulated(result, name, last(result, name + "_theory"));
}

TEST(Langevin, ATemperatureScheduleAndAJumpMeetTheirClosedForms) {
  // The variance obeys v' = 2 (T - v), and work is done only at the jump.
  const std::string common = "temperature = '1 + t'\nduration = 1\nintegrator = 'heun'\ntrajectories = 4e5\n";
  const double variance = 1.5 + std::exp(-2) / 2;
  for (const char* potential : {"x^2/2", "x^2/2 + 1e-9*cos(x)"}) {  // by moments, and by Fokker-Planck
    const Result result =
        run(langevin(common).set("potential", fmt::format("({})*where(t < 1, 1, 3)", potential)), on_cpu());
    const Row row{{"x_variance", std::to_string(variance)},
                  {"work", std::to_string(variance)},
                  {"heat", std::to_string((1 - variance) / 2)}};
    expect_row(result, row, alike({"x_variance", "work", "heat"}), 1e-5);
    expect_simulated(result, "bath_entropy", last(result, "bath_entropy_theory"));
    expect_simulated(result, "ift", 1);
  }
}

TEST(Langevin, ASampledStartIsInEquilibrium) {
  // y given x is a unit Gaussian about x^2 / 2, and x has the density exp(-x^4 / 4).
  const Result result = run(langevin("coordinates = ['x', 'y']\npotential = 'x^4/4 + (y - x^2/2)^2/2'\ntimes "
                                     "= [0]\nduration = 0.01\ntrajectories = 4e5"),
                            on_cpu());
  const double square = 2 * std::tgamma(0.75) / std::tgamma(0.25);
  expect_simulated(result, "x_variance", square, 2e-3);
  expect_simulated(result, "y_mean", square / 2, 2e-3);
  expect_simulated(result, "y_variance", 1 + (1 - square * square) / 4, 2e-3);
  const double entropy_of_x = std::log(std::tgamma(0.25) / std::numbers::sqrt2) + 0.25;
  expect_simulated(result, "entropy", entropy_of_x + std::log(2 * std::numbers::pi * std::numbers::e) / 2,
                   2e-3);
  EXPECT_LT(last(result, "start_r_hat"), 1.05);
}

TEST(Langevin, BinnedInformationMeetsTheGaussians) {
  const Result result = run(langevin("coordinates = ['x', 'y']\npotential = 'x^2 - x*y + y^2 + "
                                     "1e-9*x^4'\nduration = 0.1\ntrajectories = 4e5"),
                            on_cpu());
  expect_simulated(result, "mutual_information", -std::log(0.75) / 2, 2e-3);
  EXPECT_EQ(status_of(result, "mutual_information"), Status::ok);
}

TEST(Langevin, AChainOf32LeavesOutWhatItCannotEstimate) {
  std::string names = "'x0'";
  std::string potential = "(x0 - t)^2/2";
  for (int n = 1; n < 32; ++n) {
    names += fmt::format(", 'x{}'", n);
    potential += fmt::format(" + (x{} - x{})^2/2", n, n - 1);
  }
  std::string notes;
  Options options = on_cpu();
  options.on_note = [&](const std::string& note) { notes += note; };
  const Result result =
      run(langevin(fmt::format(
              "coordinates = [{}]\npotential = '{}'\nduration = 1\nrecords = 2\ntrajectories = 2e4", names,
              potential)),
          options);
  expect_simulated(result, "x31_variance", 32);
  for (const std::string name : {"work", "heat_x0", "heat_x1", "stochastic_entropy_production"})
    expect_simulated(result, name, last(result, name + "_theory"));
  EXPECT_EQ(result.find("entropy"), nullptr);
  EXPECT_THAT(notes, HasSubstr("cannot be estimated honestly in 32 dimensions"));
}

TEST(Langevin, AFormulaThatLeavesItsDomainFailsWithTheTimeAndTheTerm) {
  const auto running = [](const std::string& toml) {
    return [toml] {
      run(langevin("start.x = 1\nduration = 1\ndt = 0.001\nrecords = 2\ntrajectories = 1000\n" + toml),
          on_cpu());
    };
  };
  EXPECT_THAT(running("potential = 'x^2*sqrt(0.5 - t)'"),
              ThrowsMessage<RunError>(
                  ::testing::AllOf(HasSubstr("at time 0.5"), HasSubstr("'sqrt(0.5 - t)' in potential"))));
  EXPECT_THAT(running("force = '-5 - sqrt(x)'"),
              ThrowsMessage<RunError>(HasSubstr("'sqrt(x)' in the force on x is not finite at x = -")));
  EXPECT_THAT(running("potential = 'x^2'\nobservables.size = 'log(x)'"),
              ThrowsMessage<RunError>(HasSubstr("'log(x)' in observables.size")));
}

TEST(Langevin, RefusesWhatMakesNoSense) {
  const Pairs cases{{"potential = '-x^2'", "equilibrium"},
                    {"potential = 'x'\nperiod = 3", "does not repeat"},
                    {"temperature = '1 - t'\nduration = 2", "must stay above 0"},
                    {"potential = '100*x^2'\ndt = 0.1", "unstable"},
                    {"coordinates = ['x', 'x']", "taken"},
                    {"coordinates = ['x', 'y']\nstart.x = 0", "says nothing of y"},
                    {"potential = 'x^2'\nforce = 1\nreversed = true", "reversed"}};
  for (const auto& toml_and_message : cases) {
    EXPECT_THAT([&] { run(langevin(toml_and_message.first), on_cpu()); },
                ThrowsMessage<InputError>(HasSubstr(toml_and_message.second)))
        << toml_and_message.first;
  }
}

TEST(Langevin, PausesAndThreadsChangeNothing) {
  expect_pauses_change_nothing(example("ring")
                                   .set("trajectories", 3000.0)
                                   .set("dt", 0.1)
                                   .set("duration", 1.0)
                                   .set("records", 4.0)
                                   .set("keep", 50.0)
                                   .sweep("f", {1.0, 2.0}),
                               on_cpu(), 1);
}

}  // namespace
}  // namespace thermolearn::testing

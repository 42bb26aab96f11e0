// causal-network, linear-tracker and jump-process, against their tables.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

using Names = std::vector<std::string>;

void expect_refused(const std::string& model, const std::string& toml, const std::string& cause) {
  EXPECT_THAT([&] { run(config_of(model, toml), on_cpu()); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(cause)));
}

TEST(CausalNetwork, MeetsEveryEnumeratedRow) {
  const Names means{"heat",
                    "entropy_change",
                    "entropy_production=sigma",
                    "nonadiabatic=sigma_na",
                    "teacher_information=info_teacher",
                    "data_information=info_data",
                    "history_information=info_all",
                    "transfer_entropy"};
  const Names theorems{"ift_printed", "ift_data", "ift_ito_sagawa", "ift_na_printed", "ift_na"};
  int sampled_theorems = 0;
  for (const Row& row : read_reference("network_enumeration.csv")) {
    const Result result =
        run(with_row(config_of("causal-network", "records = 1"), row,
                     {"mode", "steps", "levels", "label_noise", "coupling", "feedback", "readout",
                      "output_memory", "drift", "update_prob", "examples=samples"}),
            on_cpu());
    expect_theory(result, row, means, 1e-8);
    expect_theory(result, row, theorems, 1e-8);
    expect_measured(result, row, means, 0.005);
    for (const std::string& name : theorems) {
      if (result.find(name) == nullptr || result.status(name, 0) != Status::ok) continue;
      expect_measured(result, row, {name}, 0.02);
      ++sampled_theorems;
    }
  }
  EXPECT_GT(sampled_theorems, 70);
}

TEST(CausalNetwork, TheCorrectedTheoremsHoldForRandomNetworks) {
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 40; ++trial) {
    const bool online = trial % 2 == 0;
    const Result result = theory(config_of("causal-network", "steps = 3")
                                     .set("mode", online ? "online" : "batch")
                                     .set("levels", std::floor(between(2, 6)))
                                     .set("coupling", between(-2, 2))
                                     .set("feedback", between(-2, 2))
                                     .set("readout", between(0, 2))
                                     .set("drift", online ? between(0, 1) : 0)
                                     .set("label_noise", between(0, 1))
                                     .set("update_prob", between(0.1, 1)));
    EXPECT_NEAR(last(result, "ift_ito_sagawa_theory"), 1, 1e-10);
    EXPECT_NEAR(last(result, "ift_na_theory"), 1, 1e-10);
    EXPECT_GE(last(result, "entropy_production_theory") + last(result, "transfer_entropy_theory"),
              last(result, "history_information_theory"));
  }
}

TEST(CausalNetwork, HasATheoryOfItsHeatBeyondEnumeration) {
  const Result result =
      run(config_of("causal-network",
                    "steps = 3000\ndrift = 0.05\nfeedback = 0.5\nlevels = 5\ntrajectories = 4000"),
          on_cpu());
  expect_on_theory(result, {"heat", "entropy_change", "nonadiabatic"}, 0.005);
  EXPECT_TRUE(std::isnan(last(result, "transfer_entropy_theory")));
  expect_refused("causal-network", "mode = 'batch'\ndrift = 0.1", "drift belongs to online learning");
  expect_refused("causal-network", "dt = 0.1", "unknown key 'dt'");
}

const Names& tracker_keys() {
  static const Names keys{"teacher_rate", "teacher_variance", "stiffness", "gain", "temperature"};
  return keys;
}

TEST(LinearTracker, MeetsEverySteadyRow) {
  const Names names{"var_teacher",
                    "covariance",
                    "var_weight",
                    "mutual_information=information",
                    "heat_rate",
                    "information_flow=learning_rate",
                    "transfer_entropy_rate",
                    "efficiency",
                    "sensory_capacity"};
  for (const Row& row : read_reference("tracker_steady.csv")) {
    const double slowest = std::min(std::stod(row.at("teacher_rate")), std::stod(row.at("stiffness")));
    Config config =
        with_row(config_of("linear-tracker", "records = 1\ntrajectories = 40000"), row, tracker_keys());
    const bool continuum = row.at("dt") == "0";
    if (!continuum) config = with_row(config, row, {"dt"});
    expect_theory(theory(Config(config).set("duration", std::ceil(14 / slowest))), row, names, 1e-8,
                  continuum ? "_continuum" : "_theory");
    if (row.at("dt") == "0.01")
      expect_measured(run(config.set("duration", std::ceil(6 / slowest)), on_cpu()), row, names, 0.04);
  }
}

TEST(LinearTracker, MeetsEveryTransientRow) {
  const Names names{
      "covariance", "var_weight",      "mutual_information=information", "heat", "entropy_change",
      "learned",    "transfer_entropy"};
  for (const Row& row : read_reference("tracker_transient.csv")) {
    const Result result = run(
        with_row(
            with_row(config_of("linear-tracker", "records = 1\ntrajectories = 50000"), row, tracker_keys()),
            row, {"duration=time"}),
        on_cpu());
    expect_theory(result, row, names, 2e-8, "_continuum");
    expect_on_theory(result, {"covariance", "heat", "learned", "transfer_entropy"}, 0.02);
    expect_measured(result, row, names, 0.02, 0.003);  // the bias of dt
  }
}

// Here the densities' closed form has its removable singularity, and rounding is at its worst.
TEST(LinearTracker, StaysRightForEqualRatesAndTinySteps) {
  const std::string common = "stiffness = 1\ngain = 2\nrecords = 1\n";
  expect_on_theory(run(config_of("linear-tracker", common + "dt = 0.02"), on_cpu()),
                   {"learned", "transfer_entropy"}, 0.01);
  expect_on_theory(
      run(config_of("linear-tracker", common + "dt = 1e-6\nduration = 1\ntrajectories = 1024"), on_cpu()),
      {"heat", "learned", "transfer_entropy"}, 0.1);
}

Config jump_process(const Row& row) {
  std::string system = row.at("system");
  std::ranges::replace(system, ':', ' ');
  std::istringstream words(system);
  std::string preset;
  std::array<double, 3> numbers{};
  words >> preset >> numbers[0] >> numbers[1] >> numbers[2];
  return config_of(
      "jump-process",
      "records = 1\ntrajectories = 200000\n" +
          (preset == "ring" ? fmt::format("preset = 'ring'\nstates = {}\nforward = {}\nbackward = {}",
                                          numbers[0], numbers[1], numbers[2])
           : preset == "learner"
               ? fmt::format("teacher_rate = {}\nweight_rate = {}\ncoupling = {}", numbers[0], numbers[1],
                             numbers[2])
               : "rates = [[0, 3, 0.5, 1], [1, 0, 2, 0], [2, 0.4, 0, 1.5], [2.5, 0, 0.3, 0]]\n"
                 "weights = [[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]"));
}

TEST(JumpProcess, MeetsEveryRowOfCurrents) {
  const Names fluctuations{"variance_rate", "tur_bound", "tur_ratio", "best_bound"};
  const Names rates{"entropy_production_rate", "current_rate"};
  for (const Row& row : read_reference("jump_currents.csv")) {
    if (row.at("time") == "inf") {
      expect_theory(theory(jump_process(row)), row, fluctuations, 1e-8, "_long_time");
      continue;
    }
    // Few trajectories jump in a short time.
    const double trajectories = std::max(2e5, 2e5 / std::stod(row.at("time")));
    const Result result =
        run(with_row(jump_process(row), row, {"duration=time"}).set("trajectories", trajectories), on_cpu());
    for (const Names& names : {rates, fluctuations}) {
      expect_theory(result, row, names, 1e-8);
      expect_measured(result, row, names, 0.07);
    }
  }
}

TEST(JumpProcess, MeetsEveryRowOfTheGeneratingFunction) {
  for (const Row& row : read_reference("jump_scgf.csv")) {
    const Result result = run(with_row(jump_process(row), row, {"tilt"}).set("duration", 0.5), on_cpu());
    expect_theory(result, row, {"scgf"}, 1e-8, "_long_time");
    expect_on_theory(result, {"scgf"}, 0.02);
  }
}

TEST(JumpProcess, ARingsStepsFollowSkellamsDistribution) {
  const Result result =
      run(config_of("jump-process", "preset = 'ring'\nstates = 7\nduration = 3\nrecords = 2"), on_cpu());
  for (std::size_t bin = 0; bin < result.numbers("current_bins").size(); ++bin) {
    const double steps = result.numbers("current_bins")[bin];
    ASSERT_EQ(steps, std::round(steps));
    const double exact =
        std::exp(-9) * std::pow(2, steps / 2) * std::cyl_bessel_i(std::abs(steps), 2 * std::sqrt(18));
    EXPECT_NEAR(result.numbers("current_density_theory")[bin], exact, 1e-8);
    EXPECT_NEAR(result.numbers("current_density")[bin], exact, kErrors * std::sqrt(exact / 1e6) + 2e-6);
  }
}

TEST(JumpProcess, RunsAThousandStatesOfUnevenRates) {
  constexpr std::size_t kStates = 1000;
  std::mt19937 random(2);
  std::lognormal_distribution rate(0.0, 1.0);
  std::vector<double> rates(kStates * kStates);
  for (std::size_t from = 0; from < kStates; ++from) {
    for (const std::size_t to :
         {(from + 1) % kStates, (7 * from + 3) % kStates, from % 50 == 1 ? 0 : (from + 2) % kStates}) {
      if (to == from) continue;
      rates[from * kStates + to] = rate(random);
      rates[to * kStates + from] = rate(random);
    }
  }
  const Result result = run(config_of("jump-process", "records = 2\ntrajectories = 300000\ntilt = 0.05")
                                .set("rates", Table(kStates, rates)),
                            on_cpu());
  expect_on_theory(result, {"entropy_production_rate", "activity", "variance_rate", "tur_bound", "scgf"},
                   0.005);
  EXPECT_EQ(result.find("best_bound"), nullptr);
}

TEST(JumpProcess, APathDoesNotDependOnTheRecordsOrTheLengthOfSteps) {
  const std::string common =
      "preset = 'ring'\nduration = 30000\ntrajectories = 64\nkeep = 64\nprecision = 'double'\n";
  const auto ends = [&](const std::string& records) {
    const Result result = run(config_of("jump-process", common + records), on_cpu());
    expect_on_theory(result, {"current_rate", "activity"}, 0.002);
    return std::vector(result.numbers("kept_current").end() - 64, result.numbers("kept_current").end());
  };
  EXPECT_EQ(ends("records = 2"), ends("times = [0.7, 30000]"));
}

TEST(JumpProcess, RefusesBadMatricesAndNamesTheStates) {
  for (const auto& [toml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"rates = [[0, 1, 1], [1, 0, 1]]", "2 rows and 3 columns"},
           {"rates = [[0, 1], [1]]", "row 2 of 'rates'"},
           {"rates = [[0, 1, 1], [1, 0, 1], [0, 1, 0]]", "state 0 jumps to 2, but 2 never jumps back"},
           {"rates = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]", "no way to 2, 3"},
           {"rates = [[0, -1], [1, 0]]", "from state 0 to 1 is -1"},
           {"rates = [[-2, 1], [2, -1]]", "transposed"},
           {"rates = [[0, 1], [1, 0]]\nweights = [[0, 1], [1, 0]]", "antisymmetric"},
           {"rates = [[0, 1], [1, 0]]\ncoupling = 2", "'coupling' has no meaning beside 'rates'"}})
    expect_refused("jump-process", toml, cause);
}

}  // namespace
}  // namespace thermolearn::testing

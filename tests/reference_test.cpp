// Every row of tests/reference/, for the theory and for the simulation.
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

struct Table {
  std::string name;
  std::size_t rows;
  double precision;  // of its own numbers
};

std::vector<Table> tables() {
  return {{"single_weight_hebbian_ramp.csv", 26, 1e-9},
          {"single_weight_perceptron_adatron.csv", 18, 2e-6},
          {"single_weight_prediction.csv", 9, 2e-7}};
}

bool is_setting(const std::string& column) {
  return std::set<std::string>{"rule",      "learning_rate", "ramp_time",    "duration",
                               "stiffness", "temperature",   "readout_gain", "flip_rate"}
      .contains(column);
}

/// A relaxed or stationary row runs for `relaxations` of its slowest time scale after the ramp.
Config config_from(const Row& row, double relaxations) {
  Config config("single-weight");
  config.set("ramp_time", 0.0).set("records", 3.0);
  for (const auto& [column, text] : row) {
    if (is_setting(column) && !(column == "duration" && text == "inf"))
      config.parse_set(std::string(column).append("=").append(text));
  }
  const double stiffness = std::stod(row.at("stiffness"));
  if (row.contains("flip_rate")) {
    // The heat rate is taken over the last record's interval, the second half of the run.
    config.set("duration", 2 * relaxations / std::min(stiffness, 2 * std::stod(row.at("flip_rate"))));
  } else if (row.at("duration") == "inf") {
    config.set("relax_time", relaxations / stiffness);
  }
  return config;
}

TEST(Reference, TheoryMeetsEveryRow) {
  for (const Table& table : tables()) {
    const auto rows = read_reference(table.name);
    ASSERT_EQ(rows.size(), table.rows);
    for (const Row& row : rows) {
      const Result result = theory(config_from(row, 40));
      SCOPED_TRACE(std::get<std::string>(result.attributes.at("config")));
      for (const auto& [column, text] : row) {
        if (is_setting(column)) continue;
        EXPECT_NEAR(last(result, column + "_theory"), std::stod(text),
                    table.precision * std::max(1.0, std::abs(std::stod(text))))
            << column;
      }
    }
  }
}

/// The stated step bias of the default dt is one standard error of a million trajectories.
void expect_simulation_meets_every_row(double trajectories, const std::string& precision) {
  const double step_bias = std::sqrt(trajectories / 1e6);
  std::vector<double> distances;
  std::int64_t seed = 0;
  for (const Table& table : tables()) {
    for (const Row& row : read_reference(table.name)) {
      const Result result = run(config_from(row, 12)
                                    .set("trajectories", trajectories)
                                    .set("precision", precision)
                                    .set("seed", ++seed),
                                on_cpu());
      SCOPED_TRACE(std::get<std::string>(result.attributes.at("config")));
      for (const auto& [column, text] : row) {
        if (is_setting(column)) continue;
        EXPECT_EQ(result.status(column, 2), Status::ok) << column;
        distances.push_back((last(result, column) - std::stod(text)) / last(result, column + "_stderr"));
        EXPECT_LT(std::abs(distances.back()), kErrors + step_bias) << column;
      }
    }
  }
  // Error bars that were too wide would pass the test above.
  EXPECT_NEAR(deviation(distances), 1, 0.2);
}

TEST(Reference, SimulationMeetsEveryRow) { expect_simulation_meets_every_row(5e4, "single"); }
TEST(LongReference, AMillionTrajectoriesMeetEveryRow) { expect_simulation_meets_every_row(1e6, "single"); }
TEST(LongReference, DoublePrecisionMeetsEveryRow) { expect_simulation_meets_every_row(5e4, "double"); }

}  // namespace
}  // namespace thermolearn::testing

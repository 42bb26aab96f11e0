#include "tests/support/helpers.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

#include "tests/support/replay.hpp"

namespace thermolearn::testing {

Config single_weight(const std::string& toml) {
  return Config::from_toml("model = 'single-weight'\n" + toml);
}

Config teacher_student(const std::string& toml) {
  return Config::from_toml("model = 'teacher-student'\n" + toml);
}
Config random_labels(const std::string& toml) {
  return Config::from_toml("model = 'random-labels'\n" + toml);
}

Config langevin(const std::string& toml) { return Config::from_toml("model = 'langevin'\n" + toml); }

Config config_of(const std::string& model, const std::string& toml) {
  return Config::from_toml(fmt::format("model = '{}'\n{}", model, toml));
}

Config example(const std::string& name) {
  return Config::from_file(THERMOLEARN_EXAMPLES_DIR "/" + name + ".toml");
}

Options on_cpu(int threads, const std::string& simd) { return {"cpu", simd, threads, nullptr, nullptr}; }

ScratchFolder::ScratchFolder()
    : path_(std::filesystem::path(::testing::TempDir()) /
            fmt::format("thermolearn-test-{}", std::random_device()())) {
  std::filesystem::create_directories(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

double last(const Result& result, const std::string& name) { return result.numbers(name).back(); }

bool identical(const std::vector<double>& a, const std::vector<double>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

void expect_identical(const Result& a, const Result& b) {
  ASSERT_EQ(a.variables.size(), b.variables.size());
  for (const Variable& variable : a.variables) {
    const Variable& other = b.at(variable.name);
    const bool numbers = std::holds_alternative<std::vector<double>>(variable.values);
    EXPECT_TRUE(numbers ? identical(a.numbers(variable.name), b.numbers(variable.name))
                        : variable.values == other.values)
        << variable.name;
    EXPECT_EQ(variable.dimensions, other.dimensions);
    EXPECT_TRUE(variable.attributes == other.attributes) << variable.name;
  }
}

void expect_paths_match_replay(const Options& options, const std::string& precision, double flip_rate,
                               bool heun) {
  constexpr int kCount = 150;
  constexpr std::uint64_t kSeed = 0x123456789ABC;
  const double tolerance = precision == "single" ? 2e-4 : 1e-10;
  for (const std::string rule : {"hebbian", "perceptron", "adatron"}) {
    SCOPED_TRACE(fmt::format("{}, {}, {}, {}, flip_rate {}", options.backend, options.simd, precision, rule,
                             flip_rate));
    // The steps cross a flush, and the records fall inside draws.
    const replay::Setup setup{rule, 1.7, 0.9, 1.5, 0.6, flip_rate, 0.005, 301, heun};
    const Result result =
        run(single_weight(
                fmt::format(
                    "rule = '{}'\nlearning_rate = 1.7\nramp_time = 0.9\nstiffness = 1.5\ntemperature = 0.6\n"
                    "flip_rate = {}\ndt = 0.005\ntimes = [0.015, 0.025, 0.5, 1.505]\nprecision = '{}'\n"
                    "trajectories = {}\nkeep = {}\nseed = {}",
                    rule, flip_rate, precision, kCount, kCount, kSeed))
                .set("integrator", heun ? "heun" : "euler"),
            options);
    const auto kept = [&](const std::string& name, int trajectory) {
      return result.numbers("kept_" + name)[3 * kCount + trajectory];
    };
    double prediction_heat = 0;
    double right = 0;
    for (int i = 0; i < kCount; ++i) {
      const replay::Outcome expected =
          replay::single_weight(setup, {kSeed, static_cast<std::uint64_t>(i), precision == "single"});
      ASSERT_EQ(kept("label", i), expected.label);
      ASSERT_NEAR(kept("weight", i), expected.weight, tolerance);
      ASSERT_NEAR(kept("work", i), expected.work, tolerance);
      ASSERT_NEAR(kept("heat", i), rule == "hebbian" ? expected.stratonovich_heat : expected.potential_heat,
                  tolerance);
      // The densities cancel from this sum, which leaves the heat less the path ratio.
      ASSERT_NEAR(kept("entropy_production", i) + kept("ift_exponent", i),
                  heun ? 0 : expected.potential_heat / 0.6 - expected.log_path_ratio, tolerance);
      prediction_heat += expected.prediction_heat / kCount;
      right += expected.prediction_right / kCount;
    }
    if (flip_rate == 0) continue;
    EXPECT_NEAR(last(result, "prediction_heat"), prediction_heat, tolerance);
    EXPECT_NEAR(last(result, "p_correct"), right, 1e-12);
  }
}

static std::pair<std::string, std::string> name_and_cell(const std::string& pair, const Row& row) {
  return {pair.substr(0, pair.find('=')), row.at(pair.substr(pair.find('=') + 1))};
}

Config with_row(Config config, const Row& row, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    const auto [name, cell] = name_and_cell(key, row);
    config.parse_set(fmt::format("{}={}", name, cell));
  }
  return config;
}

void expect_theory(const Result& result, const Row& row, const std::vector<std::string>& names,
                   double tolerance, const std::string& suffix) {
  for (const std::string& pair : names) {
    const auto [name, cell] = name_and_cell(pair, row);
    if (cell == "nan") {
      EXPECT_EQ(result.find(name + suffix), nullptr) << name;
      continue;
    }
    EXPECT_NEAR(last(result, name + suffix), std::stod(cell),
                tolerance * std::max(1.0, std::abs(std::stod(cell))))
        << name << suffix << " in " << ::testing::PrintToString(row);
  }
}

void expect_measured(const Result& result, const Row& row, const std::vector<std::string>& names,
                     double largest_error, double share) {
  constexpr double kRounding = 1e-6;
  for (const std::string& pair : names) {
    const auto [name, cell] = name_and_cell(pair, row);
    if (cell == "nan") continue;
    const double expected = std::stod(cell);
    const double error = last(result, name + "_stderr");
    EXPECT_NEAR(last(result, name), expected, kErrors * error + share * std::abs(expected) + kRounding)
        << name << " in " << ::testing::PrintToString(row);
    EXPECT_LT(error, largest_error * std::max(1.0, std::abs(expected))) << name;
  }
}

void expect_on_theory(const Result& result, const std::vector<std::string>& names, double largest_error,
                      double share) {
  Row row;
  for (const std::string& name : names) {
    ASSERT_FALSE(std::isnan(last(result, name + "_theory"))) << name;
    row[name] = fmt::format("{}", last(result, name + "_theory"));
  }
  expect_measured(result, row, names, largest_error, share);
}

std::vector<Row> read_reference(const std::string& name) {
  std::ifstream file(std::string(THERMOLEARN_REFERENCE_DIR) + "/" + name);
  std::vector<std::string> columns;
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::vector<std::string> cells;
    std::istringstream stream(line);
    for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
    if (columns.empty()) {
      columns = cells;
      continue;
    }
    auto& row = rows.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = cells.at(i);
  }
  return rows;
}

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double deviation(const std::vector<double>& values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const double products =
      std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / static_cast<double>(a.size());
  return (products - mean(a) * mean(b)) / (deviation(a) * deviation(b));
}

}  // namespace thermolearn::testing

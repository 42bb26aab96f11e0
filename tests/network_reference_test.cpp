// Every row of the networks' tables in tests/reference/, for the theory and for the simulation.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

bool is_key(const std::string& column) {
  static const std::set<std::string> keys{
      "size", "alpha",     "examples",    "rule",  "learning_rate", "ramp_time",   "duration",
      "dt",   "stiffness", "temperature", "dwell", "label_noise",   "field_noise", "drift_rate"};
  return keys.contains(column);
}

double number(const Row& row, const std::string& column) {
  return row.contains(column) ? std::stod(row.at(column)) : 0;
}

/// A row without a finite duration runs for `relaxations` of 1 / stiffness after its ramp.
double duration_of(const Row& row, double relaxations) {
  const bool finite = row.contains("duration") && row.at("duration") != "inf";
  return finite ? number(row, "duration") : number(row, "ramp_time") + relaxations / number(row, "stiffness");
}

/// `config` gives the size for rows of infinite size. Rates are taken over the last `interval`.
Config with_row(Config config, const Row& row, double relaxations, double interval) {
  for (const auto& [column, text] : row) {
    if (is_key(column) && text != "inf") config.parse_set(std::string(column).append("=").append(text));
  }
  const double duration = duration_of(row, relaxations);
  return config.set("duration", duration)
      .set("times", std::vector{duration - std::min(duration, interval), duration});
}

/// Calls test(row) for each, with a seed of its own in the row.
template <class Test>
void for_each_row(const std::string& table, std::size_t expected_rows, Test test) {
  const auto rows = read_reference(table + ".csv");
  ASSERT_EQ(rows.size(), expected_rows);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    SCOPED_TRACE(table + ", row " + std::to_string(index + 1));
    test(rows[index], static_cast<std::int64_t>(index));
  }
}

void expect_theory(const Result& result, const Row& row, double precision) {
  for (const auto& [column, text] : row) {
    if (is_key(column) || text == "inf") continue;
    EXPECT_NEAR(last(result, column + "_theory"), std::stod(text),
                precision * std::max(1.0, std::abs(std::stod(text))))
        << column;
  }
}

/// `bias` is the share of a value that the step or the finite size may add to the statistical error.
void expect_estimates(const Result& result, const Row& row, double bias,
                      const std::set<std::string>& skipped = {}) {
  for (const auto& [column, text] : row) {
    if (is_key(column) || column.ends_with("_se") || skipped.contains(column)) continue;
    const double error = std::hypot(last(result, column + "_stderr"), number(row, column + "_se"));
    EXPECT_NEAR(last(result, column), std::stod(text), kErrors * error + bias * std::abs(std::stod(text)))
        << column;
  }
}

TEST(RandomLabels, MeetsEveryBatchRow) {
  for_each_row("random_labels_batch", 22, [](const Row& row, std::int64_t seed) {
    const bool large = row.at("size") == "inf";
    // At size N the stabilities' variance lacks exactly mean^2 / N.
    const auto at_size = [&](double size) {
      Row finite = row;
      if (large)
        finite["stability_variance"] = fmt::format(
            "{}", number(row, "stability_variance") - std::pow(number(row, "stability_mean"), 2) / size);
      return finite;
    };
    expect_theory(theory(with_row(random_labels("size = 1e7"), row, 40, 1)), at_size(1e7), 3e-7);
    const Config config = with_row(random_labels("size = 1000"), row, 11, 1)
                              .set("seed", seed)
                              .set("trajectories", large ? 64.0 : 1e4);
    expect_estimates(run(config, on_cpu()), at_size(1000), large ? 0.001 / number(row, "alpha") : 0);
  });
}

TEST(RandomLabels, MeetsEveryOnlineRow) {
  for_each_row("random_labels_online", 5, [](const Row& row, std::int64_t seed) {
    const Config config =
        with_row(random_labels("mode = 'online'\nramp_time = 0\ntrajectories = 4000"), row, 30, 5);
    const Result result = run(Config(config).set("seed", seed), on_cpu());
    expect_theory(result, row, 1e-8);
    expect_estimates(result, row, 0);
  });
}

TEST(TeacherStudent, TheoryMeetsEveryRow) {
  for_each_row("teacher_student_online", 51, [](const Row& row, std::int64_t /*seed*/) {
    expect_theory(theory(with_row(teacher_student("size = 1e7"), row, 60, 1e-6)), row, 1e-6);
  });
  for_each_row("teacher_student_batch", 14, [](const Row& row, std::int64_t /*seed*/) {
    expect_theory(theory(with_row(teacher_student("mode = 'batch'"), row, 40, 1)), row, 1e-6);
  });
  for_each_row("teacher_student_adatron", 9, [](const Row& row, std::int64_t /*seed*/) {
    expect_theory(theory(with_row(teacher_student("rule = 'adatron'"), row, 200, 1)), row, 1e-6);
  });
}

/// Finite-size corrections are of order 1 / N, and for the heat rate up to 1 / sqrt(N).
void expect_online_rows(const std::string& method, double size, double trajectories) {
  for_each_row("teacher_student_online", 51, [&](const Row& row, std::int64_t seed) {
    const double interval = row.at("duration") == "inf" ? 1 : 0.02;
    const Config config = with_row(
        teacher_student(method).set("size", size).set("trajectories", trajectories), row, 9, interval);
    const Result result = run(Config(config).set("seed", seed), on_cpu());
    expect_estimates(result, row, 3 / size, {"heat_rate_over_n"});
    const double rate = number(row, "heat_rate_over_n");
    EXPECT_NEAR(last(result, "heat_rate_over_n"), rate,
                kErrors * last(result, "heat_rate_over_n_stderr") + rate / std::sqrt(size));
  });
}

TEST(TeacherStudent, TheReducedChainMeetsEveryOnlineRow) {
  expect_online_rows("method = 'reduced'\ninputs = 'gaussian'", 4000, 128);
}
TEST(TeacherStudent, TheFullUpdateMeetsEveryOnlineRow) { expect_online_rows("", 1000, 32); }

TEST(TeacherStudent, MeetsEverySmallRowByBothMethods) {
  for_each_row("teacher_student_small_n", 9, [](const Row& row, std::int64_t seed) {
    for (const std::string method : {"full", "reduced"}) {
      const Config config = with_row(teacher_student("inputs = 'gaussian'\ntrajectories = 4e5"), row, 0, 1);
      expect_estimates(run(Config(config).set("method", method).set("seed", seed), on_cpu()), row, 0);
    }
  });
}

TEST(TeacherStudent, MeetsEveryAdaTronRow) {
  for_each_row("teacher_student_adatron", 9, [](const Row& row, std::int64_t seed) {
    // Near the critical rate Q takes up to 1 / (0.4 stiffness) to settle; above it the angle settles
    // quickly, but finite size slows the growth by up to 130 / N.
    const bool diverges = row.at("Q") == "inf";
    const double duration = diverges ? 15 : number(row, "stiffness") < 0.05 ? 400 : 100;
    Config config =
        teacher_student("rule = 'adatron'\nmethod = 'reduced'\ninputs = 'gaussian'\ntrajectories = 64")
            .set("size", diverges ? 2e5 : 1e4);
    const Result result =
        run(with_row(config.set("seed", seed), row, duration * number(row, "stiffness"), 5), on_cpu());
    expect_estimates(result, row, diverges ? 2e-3 : 1e-2, {"critical_rate", diverges ? "Q" : ""});
    EXPECT_EQ(result.status("Q", 1), diverges ? Status::diverges : Status::ok);
    EXPECT_EQ(result.status("excess_heat", 1), diverges ? Status::undefined : Status::ok);
  });
}

TEST(TeacherStudent, MeetsEveryBatchRow) {
  for_each_row("teacher_student_batch", 14, [](const Row& row, std::int64_t seed) {
    const Config config =
        with_row(teacher_student("mode = 'batch'\nsize = 200\ntrajectories = 96\ndt = 0.004"), row, 8, 1);
    expect_estimates(run(Config(config).set("seed", seed), on_cpu()), row, 2.0 / 200);
  });
}

}  // namespace
}  // namespace thermolearn::testing

// gibbs, ising-perceptron and learning-coefficient against their tables, and batch learning of given
// examples.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "models/learning_coefficient/fit.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/machinery.hpp"
#include "tests/support/replay.hpp"

namespace thermolearn::testing {
namespace {

using Names = std::vector<std::string>;

/// The tables' fixed training set, whose teacher is all +1.
Config with_portable_examples(Config config, int size, int examples, bool signs) {
  std::minstd_rand random(12345);
  std::vector<double> numbers;
  for (int example = 0; example < examples; ++example) {
    double field = 0;
    for (int i = 0; i < size; ++i)
      field += numbers.emplace_back(std::sqrt(12) * (static_cast<double>(random()) / 2147483647 - 0.5));
    numbers.push_back(signs ? std::copysign(1, field) : field / std::sqrt(size));
  }
  return config.set("data", Table(size + 1, numbers));
}

const Names& gibbs_names() {
  static const Names names{"training_error", "generalization_error=generalisation_error", "log_z", "entropy"};
  return names;
}

Config gibbs(const Row& row, const std::string& toml) {
  return with_row(config_of("gibbs", "records = 2\n" + toml), row,
                  {"alpha", "temperature", "prior_variance", "label_noise"});
}

TEST(Gibbs, MeetsEveryRowOfTheLinearStudent) {
  for (const Row& row : read_reference("gibbs_linear.csv")) {
    const std::string& kind = row.at("theory");
    expect_theory(theory(gibbs(row, "")), row, gibbs_names(), kind == "quenched" ? 1e-8 : 2e-7,
                  kind == "quenched"   ? "_theory"
                  : kind == "annealed" ? "_annealed"
                                       : "_high_temperature");
    if (kind != "quenched") continue;
    // The theory is for infinite size, and 32 weights differ from it by up to 2 / 32.
    expect_measured(run(gibbs(row, "size = 32\nmetropolis = true\ntrajectories = 64")
                            .set("dt", 0.2 / (std::pow(1 + std::sqrt(std::stod(row.at("alpha"))), 2) +
                                              std::stod(row.at("temperature")))),
                        on_cpu()),
                    row, gibbs_names(), 0.1, 1.0 / 32);
  }
}

TEST(Gibbs, MeetsEveryRowOfTheErfStudent) {
  Names names = gibbs_names();
  names.insert(names.end(), {"R", "Q"});
  for (const Row& row : read_reference("gibbs_erf.csv")) {
    const Result result =
        run(gibbs(row, "student = 'erf'\nsize = 24\nmetropolis = true\ntrajectories = 64"), on_cpu());
    expect_theory(result, row, names, 2e-5);
    expect_measured(result, row, names, 0.07, 1.0 / 24);
    EXPECT_GT(last(result, "log_z_annealed"), last(result, "log_z_theory"));
    EXPECT_GT(last(result, "log_z_theory"), last(result, "log_z_high_temperature"));
  }
}

TEST(Gibbs, BothErrorsFallAsOneOverAlpha) {
  for (const std::string student : {"linear", "erf"}) {
    const Result result = theory(
        config_of("gibbs", "alpha = 2000\ntemperature = 0.1\nlabel_noise = 0.2").set("student", student));
    EXPECT_NEAR((last(result, "generalization_error_theory") - 0.02) * 2000, 0.07, 3e-4);
    EXPECT_NEAR((last(result, "training_error_theory") - 0.02) * 2000, 0.03, 3e-4);
  }
}

TEST(Gibbs, MeetsEveryRowOfTheFixedTrainingSet) {
  for (const Row& row : read_reference("gibbs_dataset.csv")) {
    const bool exact = row.at("dt") == "0";
    Config config = with_portable_examples(
        config_of("gibbs",
                  "records = 2\ntrajectories = 8192\nstep_bias = false\nteacher = [1, 1, 1, 1, 1, 1, 1, 1]"),
        8, 16, false);
    config = with_row(config, row, exact ? Names{"temperature"} : Names{"temperature", "dt"})
                 .set("metropolis", exact);
    const Result result = run(config, on_cpu());
    const Names errors(gibbs_names().begin(), gibbs_names().begin() + 2);
    expect_theory(result, row, errors, 1e-8, exact ? "_theory" : "_at_dt");
    expect_theory(result, row, {"log_z"}, 1e-8);
    expect_measured(result, row, exact ? gibbs_names() : Names{errors[0], errors[1], "log_z"}, 0.005);
  }
}

TEST(Gibbs, HeunsStepsAndTheHeatAgreeWithTheory) {
  expect_on_theory(
      run(config_of("gibbs",
                    "integrator = 'heun'\ndt = 0.02\nsize = 100\ntrajectories = 128\nintegration = false"),
          on_cpu()),
      {"training_error", "Q", "heat"}, 0.02);
}

TEST(Gibbs, ARunThatEndsBeforeEquilibriumSaysSo) {
  const Result result = run(config_of("gibbs", "duration = 1\nrecords = 2"), on_cpu());
  EXPECT_EQ(result.status("free_energy", 1), Status::not_converged);
  EXPECT_TRUE(std::isnan(last(result, "training_error_theory")));
}

TEST(IsingPerceptron, MeetsEveryRowOfTheTransition) {
  for (const Row& row : read_reference("ising_transition.csv")) {
    const std::string& kind = row.at("theory");
    expect_theory(theory(with_row(config_of("ising-perceptron"), row, {"temperature"})), row,
                  {"alpha_c", "error_at_transition", "alpha_spinodal", "entropy_at_spinodal"}, 2e-6,
                  kind == "replica"    ? "_theory"
                  : kind == "annealed" ? "_annealed"
                                       : "_high_temperature");
  }
}

TEST(IsingPerceptron, MeetsEveryRowOfTheReplicaTheory) {
  const Names errors{"R", "generalization_error=generalisation_error", "training_error"};
  for (const Row& row : read_reference("ising_replica.csv")) {
    const Config config = with_row(config_of("ising-perceptron", "records = 2\ntrajectories = 64"), row,
                                   {"temperature", "alpha"});
    const Result exact = theory(config);
    expect_theory(exact, row, errors, 2e-6);
    expect_theory(exact, row, {"replica_overlap=q", "log_z", "entropy"}, 2e-6);
    // Colder than that, single flips get stuck.
    if (row.at("temperature") == "1") expect_measured(run(config, on_cpu()), row, errors, 0.02, 0.01);
  }
}

TEST(IsingPerceptron, MeetsEveryRowOfTheFixedTrainingSets) {
  const Names names{"training_error", "generalization_error=generalisation_error", "R", "perfect_fraction"};
  for (const Row& row : read_reference("ising_dataset.csv")) {
    const int size = std::stoi(row.at("dimension"));
    const Config config =
        with_portable_examples(with_row(config_of("ising-perceptron", "records = 1"), row, {"temperature"}),
                               size, std::stoi(row.at("examples")), true)
            .set("teacher", std::vector<double>(size, 1));
    const Result exact =
        run(Config(config).set("method", "enumeration").set("trajectories", 1.0).set("precision", "double"),
            on_cpu());
    expect_theory(exact, row, names, 1e-8, "");
    expect_theory(exact, row, {"log_z", "entropy"}, 1e-8, "");
    if (row.at("temperature") != "0")
      expect_measured(run(Config(config).set("trajectories", 2000.0).set("sweeps", 1500.0), on_cpu()), row,
                      names, 0.015);
  }
}

/// The acceptance rate of plain Metropolis sweeps from the teacher, which count every example for every
/// move.
double replayed_acceptance(const Table& examples, double temperature, int sweeps) {
  const auto size = static_cast<int>(examples.row(0).size()) - 1;
  std::vector<double> weights(size, 1);
  const auto errors = [&] {
    double count = 0;
    for (std::size_t example = 0; example < examples.rows(); ++example) {
      const auto row = examples.row(example);
      count += row.back() * std::inner_product(weights.begin(), weights.end(), row.begin(), 0.0) > 0 ? 0 : 1;
    }
    return count;
  };
  const auto uniform = [](int sweep, int place) {  // 16 lanes draw 512 numbers for a sweep
    return replay::Numbers{7, static_cast<std::uint64_t>(place % 16), false}.uniform(3, 0,
                                                                                     32 * sweep + place / 16);
  };
  double now = errors();
  double accepted = 0;
  for (int move = 0; move < sweeps * size; ++move) {
    double& weight = weights[static_cast<int>(size * uniform(move / size, move % size))];
    weight = -weight;
    const double after = errors();
    if (uniform(move / size, 256 + move % size) < std::exp((now - after) / temperature)) {
      now = after;
      ++accepted;
    } else {
      weight = -weight;
    }
  }
  return accepted / (sweeps * size);
}

// Whole inputs give fields of exactly 0, and outliers overflow the bytes. Cold runs remember their
// rejections.
TEST(IsingPerceptron, ShortcutsChangeNoMove) {
  constexpr int kSize = 24;
  constexpr int kSweeps = 300;
  std::mt19937 random(5);
  for (const int examples : {30, 200, 450, 1100}) {
    std::vector<double> numbers(static_cast<std::size_t>(examples) * (kSize + 1));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const double sign = random() % 2 == 0 ? 1 : -1;
      numbers[i] =
          i % (kSize + 1) == kSize ? sign : sign * static_cast<double>(random() % (i % 97 == 0 ? 900 : 40));
    }
    const Table table(kSize + 1, numbers);
    for (const double temperature : {0.06 * std::sqrt(examples), 0.5 * std::sqrt(examples)}) {
      const double expected = replayed_acceptance(table, temperature, kSweeps);
      Config config =
          config_of("ising-perceptron",
                    "seed = 7\nprecision = 'double'\nstart = 'teacher'\ntrajectories = 1\nrecords = 1");
      config.set("data", table)
          .set("teacher", std::vector<double>(kSize, 1))
          .set("temperature", temperature)
          .set("sweeps", double{kSweeps});
      for (const std::string& simd : usable_simd_names())
        EXPECT_NEAR(last(run(config, on_cpu(1, simd)), "acceptance_rate"), expected, 1e-9)
            << examples << " " << temperature << " " << simd;
    }
  }
}

TEST(IsingPerceptron, MeetsEveryRowOfTheMeanPartitionFunction) {
  for (const Row& row : read_reference("ising_mean_partition.csv")) {
    const Result result =
        run(with_row(config_of("ising-perceptron",
                               "method = 'enumeration'\nrecords = 1\ntrajectories = 8000\nkeep = 8000"),
                     row, {"size=dimension", "examples", "temperature"}),
            on_cpu());
    const double size = std::stod(row.at("dimension"));
    std::vector<double> sums = result.numbers("kept_log_z");
    for (double& sum : sums) sum = std::exp(size * sum);
    EXPECT_NEAR(std::exp(size * last(result, "log_mean_z_theory")), std::stod(row.at("mean_z")), 1e-7);
    EXPECT_NEAR(mean(sums), std::stod(row.at("mean_z")), 4 * deviation(sums) / std::sqrt(8000));
  }
}

TEST(IsingPerceptron, ShowsHysteresis) {
  const Result result = run(
      config_of("ising-perceptron",
                "records = 1\ntrajectories = 64\n[sweep]\nalpha = [2.4, 3.6]\nstart = ['random', 'teacher']"),
      on_cpu());
  EXPECT_EQ(result.numbers("perfect_fraction_theory"), (std::vector<double>{0, 1, 1, 1}));
  for (int point = 0; point < 4; ++point)
    EXPECT_NEAR(result.numbers("perfect_fraction")[point], point == 0 ? 0 : 1, 0.1);
}

Config coefficient(const Row& row, const std::string& toml, Names keys) {
  keys.emplace_back("data_size=n");
  return with_row(config_of("learning-coefficient", "records = 1\n" + toml), row, keys);
}

TEST(LearningCoefficient, MeetsEveryMonomialRow) {
  for (Row row : read_reference("llc_monomial.csv")) {
    std::ranges::replace(row["exponents"], ' ', ',');
    row["exponents"] = fmt::format("[{}]", row["exponents"]);
    const Result result =
        run(coefficient(row, "trajectories = 512", {"exponents", "localization=localisation"}), on_cpu());
    expect_theory(result, row, {"lambda", "multiplicity", "llc", "free_energy"}, 1e-8);
    expect_measured(result, row, {"llc", "free_energy"}, 0.004);
    EXPECT_EQ(result.status("llc", 0), Status::ok);
  }
}

TEST(LearningCoefficient, TheLogarithmOfTheLogarithmIsSubtracted) {
  for (const Row& row : read_reference("llc_sign.csv")) {
    const Result result = theory(coefficient(row, "beta = 1", {}));
    expect_theory(result, row, {"free_energy"}, 1e-8);
    const double log_size = std::log(std::stod(row.at("n")));
    EXPECT_NEAR(last(result, "free_energy_theory") - log_size / 2 + std::log(log_size),
                std::stod(row.at("remainder_corrected")), 1e-7);
  }
}

void expect_reduced_rank_rows(bool large) {
  for (const Row& row : read_reference("llc_reduced_rank.csv")) {
    const Config config = coefficient(row, "potential = 'reduced-rank'\ntrajectories = 256",
                                      {"inputs", "hidden", "outputs", "rank"});
    expect_theory(theory(config), row, {"lambda", "multiplicity", "llc", "free_energy"}, 2e-6);
    if ((row.at("n") == "1000000") != large) continue;
    const Result result =
        run(large ? Config(config).set("steps", 4e7).set("trajectories", 64.0) : config, on_cpu());
    EXPECT_EQ(result.status("llc", 0), Status::ok) << ::testing::PrintToString(row);
    expect_measured(result, row, {"llc", "free_energy"}, 0.003);
  }
}

TEST(LearningCoefficient, MeetsTheReducedRankRowsByDefault) { expect_reduced_rank_rows(false); }
TEST(LongLearningCoefficient, MeetsTheReducedRankRowsOfAMillionExamples) { expect_reduced_rank_rows(true); }

TEST(LearningCoefficient, MeetsTheRowsOfATrueRank) {
  for (const Row& row : read_reference("llc_reduced_rank_sampled.csv")) {
    const Result result = run(coefficient(row, "potential = 'reduced-rank'\ntrajectories = 256",
                                          {"inputs", "hidden", "outputs", "rank"}),
                              on_cpu());
    expect_theory(result, row, {"lambda", "multiplicity"}, 1e-12);
    EXPECT_NEAR(last(result, "llc"), std::stod(row.at("llc")),
                4 * std::hypot(last(result, "llc_stderr"), std::stod(row.at("standard_error"))));
  }
}

TEST(LearningCoefficient, QuadraticAndTypedLossesMeetTheirClosedForms) {
  expect_on_theory(run(config_of("learning-coefficient", "potential = 'quadratic'\nsteps = 4000"), on_cpu()),
                   {"llc", "free_energy"}, 0.003);
  const Result sampled =
      run(config_of("learning-coefficient",
                    "potential = 'quadratic'\nsampled = true\nsteps = 2000\ntrajectories = 8192"),
          on_cpu());
  expect_measured(sampled, {{"llc", "1.697"}}, {"llc"}, 0.002, 3e-4);
  expect_on_theory(sampled, {"llc"}, 0.002);
  EXPECT_EQ(sampled.status("llc", 40), Status::ok);
  // The default monomial, moved, turned and lifted.
  const Result typed = run(config_of("learning-coefficient",
                                     "potential = 'c + ((x - 1)^2 - (y + 2)^2)^2/4'\ncoordinates = ['x', "
                                     "'y']\ncenter = [1, -2]\nconstants.c = 0.5"),
                           on_cpu());
  expect_measured(typed, {{"llc", "0.36140329"}, {"free_energy", "1.78223061"}}, {"llc", "free_energy"},
                  0.002);
}

TEST(LearningCoefficient, AnUnconvergedRunSaysSo) {
  const Result result = run(
      config_of("learning-coefficient", "potential = 'reduced-rank'\nsteps = 300\nrecords = 1"), on_cpu());
  EXPECT_EQ(result.status("llc", 0), Status::not_converged);
  EXPECT_GT(last(result, "r_hat"), 1.2);
}

TEST(LearningCoefficient, TheScatterOverSeedsMatchesTheErrors) {
  const Result result =
      run(config_of(
              "learning-coefficient",
              "potential = 'reduced-rank'\ndata_size = 100\nsteps = 20000\ntrajectories = 128\nrecords = 1\n"
              "[sweep]\nseed = { from = 1, to = 100, points = 100 }"),
          on_cpu());
  for (const std::string name : {"llc", "free_energy"}) {
    const double scatter = deviation(result.numbers(name));
    EXPECT_NEAR(scatter / mean(result.numbers(name + "_stderr")), 1, 3.5 / std::sqrt(200)) << name;
    EXPECT_NEAR(mean(result.numbers(name)), last(result, name + "_theory"), 4 * scatter / 10) << name;
  }
}

TEST(LearningCoefficient, ASweepGivesLambdaAndTheMultiplicity) {
  for (const std::string exponents : {"[2]", "[1, 1]", "[1, 2]", "[2, 2]", "[1, 1, 1]"}) {
    const Result result = run(
        config_of("learning-coefficient", fmt::format("exponents = {}\nrecords = 1\n[sweep]\ndata_size = {{ "
                                                      "from = 1e3, to = 1e11, points = 7, log = true }}",
                                                      exponents)),
        on_cpu());
    EXPECT_NEAR(last(result, "lambda_fit"), last(result, "lambda_theory"),
                3 * last(result, "lambda_fit_stderr"))
        << exponents;
    EXPECT_LT(last(result, "lambda_fit_stderr"), 0.015) << exponents;
    EXPECT_NEAR(last(result, "multiplicity_fit"), last(result, "multiplicity_theory"),
                last(result, "multiplicity_fit_stderr"))
        << exponents;
  }
  EXPECT_TRUE(std::isnan(learning_coefficient::fit({{10, 0.3, 0.01}, {100, 0.4, 0.01}}).lambda));
}

TEST(GivenBatch, TheHebbianRuleMeetsItsClosedForms) {
  for (const std::string model : {"random-labels", "teacher-student"}) {
    for (const std::string protocol : {"ramp_time = 0", "ramp_time = 1.5", "schedule = '1 + sin(3*t)'"}) {
      const Config config = with_portable_examples(
          config_of(model, protocol + "\nstiffness = 2\ntemperature = 0.7\nduration = 2\nrecords = "
                                      "2\ntrajectories = 16384\nintegrator = 'heun'"),
          9, 21, true);
      const Value data = config.entries().back().values.front();
      const Result result = run(Config(config).set("test_data", data), on_cpu());
      expect_on_theory(
          result, {"Q", "stability_mean", "heat", "work", "training_error", "generalization_error"}, 0.01);
    }
  }
}

// One example of one input is the single weight.
TEST(GivenBatch, EveryRuleAgreesWithTheSingleWeight) {
  for (const std::string rule : {"perceptron", "adatron", "exp(-u/2)"}) {
    const std::string common = fmt::format(
        "rule = '{}'\nlearning_rate = 1.5\nramp_time = 1\nstiffness = 1.5\ntemperature = 0.6\nduration = "
        "2\nrecords = 1\n",
        rule);
    const Result given =
        run(random_labels(common + "data = [[-1, -1]]\ntrajectories = 120000\ndt = 0.002"), on_cpu());
    const Result exact = theory(single_weight(common));
    for (const std::string name : {"heat", "work", "p_correct"})
      expect_measured(given, {{name, fmt::format("{}", last(exact, name + "_theory"))}}, {name}, 0.003);
  }
}

}  // namespace
}  // namespace thermolearn::testing

// committee, spiked and rbm, against their tables.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "models/rbm/theory.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

using Names = std::vector<std::string>;

/// Calls check(the rows of one run, in order of time).
template <class Check>
void for_each_run(const std::string& table, Check check) {
  std::vector<Row> rows;
  for (const Row& row : read_reference(table)) {
    if (!rows.empty() && std::stod(row.at("time")) < std::stod(rows.back().at("time")))
      check(std::exchange(rows, {}));
    rows.push_back(row);
  }
  check(rows);
}

/// The theory at each row's time, and one simulation through them all. Its bias is of the order of 1 / size.
void expect_flow(const Config& config, const std::vector<Row>& rows, const Names& names, double largest_error,
                 double bias) {
  std::vector<double> times;
  for (const Row& row : rows) {
    times.push_back(std::stod(row.at("time")));
    expect_theory(theory(Config(config).set("duration", times.back())), row, names, 2e-7);
  }
  const Result result = run(Config(config).set("times", times), on_cpu());
  for (const std::string& pair : names) {
    const std::string name = pair.substr(0, pair.find('='));
    for (std::size_t record = 0; record < times.size(); ++record) {
      const double expected = result.numbers(name + "_theory")[record];
      const double error = result.numbers(name + "_stderr")[record];
      EXPECT_NEAR(result.numbers(name)[record], expected,
                  kErrors * error + bias * std::max(0.1, std::abs(expected)))
          << name << " at " << times[record];
      EXPECT_LT(error, largest_error * std::max(1.0, std::abs(expected))) << name;
    }
  }
}

TEST(Committee, MeetsEveryRowOfTheFlow) {
  for_each_run("committee_flow.csv", [](const std::vector<Row>& rows) {
    Config config = with_row(config_of("committee", "trajectories = 32\nstep_bias = false"), rows.front(),
                             {"hidden", "teacher_hidden", "learning_rate=eta", "temperature", "weight_decay",
                              "label_noise", "batch_size"});
    if (rows.front().at("batch_size") == "0") config.set("integrator", "heun").set("size", 4000.0);
    expect_flow(config, rows,
                {"generalization_error=generalisation_error", "Q11", "Q12", "R11", "R12",
                 "mutual_information=information", "entropy_change", "energy_drop"},
                0.03, 0.02);
  });
}

// The units' differences die out only as 1 / time.
TEST(Committee, CreepsOntoThePlateauFromASymmetricStart) {
  for (const Row& row : read_reference("committee_plateau.csv")) {
    const Config config = with_row(config_of("committee",
                                             "batch_size = 0\ntemperature = 0\nweight_decay = "
                                             "0\ninit_overlap = 0\nlearning_rate = 2\nsize = 12\n"
                                             "trajectories = 1\nrecords = 1\nduration = 100\nprecision = "
                                             "'double'\nintegrator = 'heun'\nstep_bias = false"),
                                   row, {"hidden", "teacher_hidden=hidden"});
    const Result late = theory(Config(config).set("duration", 4e4));
    expect_theory(late, row, {"plateau_error=generalisation_error", "plateau_Q=Q", "plateau_R=R"}, 1e-9);
    expect_theory(late, row,
                  {"generalization_error=generalisation_error", "Q11=Q", "Q12=Q", "R11=R", "R12=R"}, 2e-4);
    const Result result = run(config, on_cpu());
    for (const std::string name : {"generalization_error", "Q11", "Q12", "R11", "R12"})
      EXPECT_NEAR(last(result, name), last(result, name + "_theory"), 1e-6) << name;
  }
}

// Without learning, each weight vector goes through a Gaussian channel. Seen over all teachers, the part of
// the start that the teacher does not explain is noise too.
TEST(Committee, InformationAndEntropyAreThoseOfAGaussianChannel) {
  const Result result = run(
      config_of(
          "committee",
          "hidden = 3\nteacher_hidden = 2\nlearning_rate = 0\nweight_decay = 0.5\ntemperature = "
          "0.2\ninit_overlap = 0.6\n"
          "batch_size = 0\nsize = 20000\nduration = 1\ndt = 0.05\nintegrator = 'heun'\ntrajectories = 32"),
      on_cpu());
  const double kept = std::exp(-1);
  const double variance = 0.5 * kept + 0.4 * (1 - kept);
  expect_measured(result,
                  {{"mutual_information", fmt::format("{}", -std::log1p(-0.36 * kept / variance))},
                   {"entropy_change", fmt::format("{}", 1.5 * std::log(variance / 0.5))}},
                  {"mutual_information", "entropy_change"}, 0.003);
}

// Between equilibria T dS = dV, where S is the entropy given the teacher. That checks both formulas by
// energies alone.
TEST(Committee, EntropyLessInformationObeysClausius) {
  const Result result =
      run(config_of("committee",
                    "batch_size = 0\nweight_decay = 0.3\nlearning_rate = 4\nduration = 40\nsize = 2000\ndt = "
                    "0.04\nintegrator = 'heun'\n"
                    "trajectories = 32\nrecords = 1\nstep_bias = false\n[sweep]\ntemperature = [0.1, 0.12]"),
          on_cpu());
  for (const std::string suffix : {"", "_theory"}) {
    const auto change = [&](const std::string& name) {
      return result.numbers(name + suffix)[1] - result.numbers(name + suffix)[0];
    };
    const double mean_temperature = 0.02 / std::log(1.2);
    EXPECT_NEAR((change("entropy_change") - change("mutual_information")) /
                    (-change("energy_drop") / mean_temperature),
                1, 0.01);
    EXPECT_LT(change("mutual_information"), -0.02);
  }
}

TEST(Committee, WideAndUnevenMachinesFollowTheirEquations) {
  for (const std::string widths : {"hidden = 16\nteacher_hidden = 16", "hidden = 1\nteacher_hidden = 5",
                                   "hidden = 7\nteacher_hidden = 1"}) {
    for (const double batch_size : {0, 3}) {
      expect_on_theory(
          run(config_of("committee", widths + "\nsize = 1500\nduration = 0.5\ntemperature = "
                                              "0.01\ntrajectories = 32\nrecords = 1\nstep_bias = false")
                  .set("batch_size", batch_size),
              on_cpu()),
          {"generalization_error", "Q11", "R11", "energy_drop"}, 0.005, 0.003);
    }
  }
}

TEST(Spiked, MeetsEveryRowOfTheFlow) {
  for_each_run("spiked_flow.csv", [](const std::vector<Row>& rows) {
    const Config config = with_row(config_of("spiked", "trajectories = 32\nsize = 2000\nstep_bias = false"),
                                   rows.front(), {"snr", "learning_rate=eta", "temperature", "batch_size"});
    expect_flow(config, rows,
                {"R", "Q", "alignment", "mutual_information=information", "entropy_change", "energy_drop"},
                0.02, 0.02);
  });
}

TEST(Spiked, MeetsEverySteadyRow) {
  for (const Row& row : read_reference("spiked_steady.csv")) {
    const Result result =
        run(with_row(config_of("spiked", "trajectories = 128\nduration = 40\nrecords = 1\nstep_bias = false"),
                     row, {"snr", "learning_rate=eta", "temperature", "batch_size"}),
            on_cpu());
    expect_theory(result, row, {"Q", "alignment"}, 1e-8, "_steady");
    expect_theory(result, row, {"critical_temperature"}, 1e-8);
    expect_measured(result, row, {"Q"}, 0.01);
    // Above the transition 1 / size is left, times a susceptibility.
    EXPECT_NEAR(last(result, "alignment"), std::stod(row.at("alignment")),
                kErrors * last(result, "alignment_stderr") + 10.0 / 500);
  }
}

TEST(Spiked, MeetsEveryRowOfTheEquilibriumAtFiniteSize) {
  const Names names{"Q", "alignment", "energy", "total_information=information"};
  for (const Row& row : read_reference("spiked_equilibrium.csv")) {
    const Result result = run(with_row(config_of("spiked",
                                                 "batch_size = 0\ntrajectories = 8192\nduration = 30\ndt = "
                                                 "0.025\nintegrator = 'heun'\nrecords = 1"),
                                       row, {"size=dimension", "snr", "learning_rate=eta", "temperature"}),
                              on_cpu());
    expect_theory(result, row, names, 2e-8, "_equilibrium");
    expect_measured(result, row, names, 0.02);
  }
}

double tabled_weight(int visible, int hidden) { return 0.3 + 0.5 * std::sin(1 + visible + 3 * hidden); }

Config rbm_from_tabled_weights(const std::string& toml) {
  std::vector<double> weights(8);
  for (int i = 0; i < 8; ++i) weights[i] = tabled_weight(i / 2, i % 2);
  return config_of("rbm", "temperature = 0\nrecords = 1\nstep_bias = false\n" + toml)
      .set("start", Table(2, weights));
}

// The kernels show the update only through what it does to the norm and the likelihood.
TEST(Rbm, MeetsEveryRowOfTheUpdate) {
  std::vector<double> weights(8);
  for (int i = 0; i < 8; ++i) weights[i] = tabled_weight(i % 4, i / 4);
  for (const Row& row : read_reference("rbm_update.csv")) {
    const rbm::Machine machine{4, 2, std::stoi(row.at("cd_steps")), 0.1, 1, 0.1, 0, 0};
    const std::vector<double> update = rbm::mean_update(machine, weights);
    std::vector<double> moved = weights;
    for (int i = 0; i < 8; ++i) {
      EXPECT_NEAR(update[i], std::stod(row.at(fmt::format("u_{}{}", i % 4, i / 4))), 1e-9);
      moved[i] += 0.1 * update[i];
    }
    const Row after{{"weight_norm", fmt::format("{}", inner(moved, moved))},
                    {"log_likelihood", fmt::format("{}", rbm::log_likelihood(machine, moved))}};
    for (const std::string sampling :
         {"batch_size = 0\ntrajectories = 2", "batch_size = 3000\ntrajectories = 1024"}) {
      const Config config =
          with_row(rbm_from_tabled_weights(sampling + "\nweight_decay = 0\ndt = 0.1\nduration = 0.1"), row,
                   {"cd_steps"});
      const Result result = run(config, on_cpu());
      // A finite batch adds its scatter to the norm.
      expect_measured(result, after, {"weight_norm", "log_likelihood"}, 2e-4, 1e-5);
      const Result start = run(Config(config).set("times", std::vector{0.0}), on_cpu());
      expect_theory(start, row, {"log_likelihood", "kl_divergence"}, 1e-8);
      expect_measured(start, row, {"log_likelihood", "kl_divergence"}, 1e-6);
    }
  }
}

TEST(Rbm, MeetsEveryRowOfTheFlow) {
  const Names names{"log_likelihood", "weight_norm"};
  for (const Row& row : read_reference("rbm_flow.csv")) {
    const auto result = [&](const std::string& toml) {
      return run(with_row(rbm_from_tabled_weights(toml), row, {"cd_steps", "duration=time"}), on_cpu());
    };
    const Result exact =
        result("batch_size = 0\ntrajectories = 1\ndt = 0.002\nintegrator = 'heun'\nprecision = 'double'");
    expect_theory(exact, row, names, 1e-8);
    expect_theory(exact, row, names, 1e-5, "");
    expect_measured(result("batch_size = 8\ntrajectories = 64\ndt = 0.001"), row, names, 0.005, 0.002);
  }
}

TEST(Rbm, MeetsEveryRowOfTheEquilibrium) {
  const Names names{"log_likelihood", "weight_norm", "mutual_information=information", "heat_rate"};
  for (const Row& row : read_reference("rbm_equilibrium.csv")) {
    const bool sampled = row.at("batch_size") != "0";
    const Result result = run(
        with_row(config_of("rbm", "cd_steps = 0\ntimes = [40, 50]\ntrajectories = 2048\nstep_bias = false"),
                 row, {"visible", "hidden", "temperature", "batch_size"})
            .set("dt", sampled ? 0.002 : 0.02)
            .set("integrator", sampled ? "euler" : "heun"),
        on_cpu());
    expect_theory(result, row, names, 1e-4);
    expect_measured(result, row, names, 0.03, 0.005);  // the samples' scatter acts like a warmer bath, by dt
  }
}

TEST(Rbm, TrainsBeyondEnumerationAndOnTheUsersExamples) {
  const Result large = run(
      config_of("rbm",
                "visible = 60\nhidden = 14\nduration = 2\ntrajectories = 32\nrecords = 2\ntemperature = 0"),
      on_cpu());
  EXPECT_EQ(large.find("log_likelihood"), nullptr);
  EXPECT_EQ(last(large, "weight_norm"), 0);  // without noise nothing breaks the symmetry
  const Result warm = run(config_of("rbm",
                                    "visible = 60\nhidden = 14\nduration = 2\ntrajectories = 32\nrecords = "
                                    "2\ntemperature = 0.001\nflip_prob = 0"),
                          on_cpu());
  EXPECT_GT(last(warm, "weight_norm"), 5 * 60 * 14 * 2 * 0.001 * 2);

  // Each pattern as often as a teacher with flip_prob = 1/4 would show it, up to its sign.
  std::vector<double> examples;
  for (const auto& [pattern, copies] : {std::pair{0, 7}, {1, 3}, {2, 3}, {4, 3}}) {
    for (int i = 0; i < 3 * copies; ++i) examples.push_back(pattern >> i % 3 & 1);
  }
  const std::string common = "hidden = 2\nduration = 5\nrecords = 1\ntrajectories = 20000\n";
  for (const std::string sampling :
       {"cd_steps = 2", "cd_steps = 0\nbatch_size = 0\ndt = 0.05\nstep_bias = false"}) {
    const Result own = run(config_of("rbm", common + sampling).set("data", Table(3, examples)), on_cpu());
    const Result taught =
        run(config_of("rbm", common + sampling + "\nvisible = 3\nflip_prob = 0.25\nseed = 2"), on_cpu());
    for (const std::string name : {"log_likelihood", "weight_norm", "heat"})
      EXPECT_NEAR(last(own, name), last(taught, name),
                  kErrors * std::hypot(last(own, name + "_stderr"), last(taught, name + "_stderr")))
          << name;
  }
}

}  // namespace
}  // namespace thermolearn::testing

// The bias of a finite step: its estimate, the choice of dt, Heun's order, and increments below a float's
// reach.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/helpers.hpp"
#include "tests/support/replay.hpp"

namespace thermolearn::testing {
namespace {

using replay::ChainMeans;
using replay::hebbian_chain;

TEST(StepBias, IsRichardsonsEstimateOfTheChainsExactBias) {
  for (const bool heun : {false, true}) {
    const Result result = run(single_weight("trajectories = 3e5\ndt = 0.1\nduration = 3\ntimes = [1, 3]")
                                  .set("integrator", heun ? "heun" : "euler"),
                              on_cpu());
    const double factor = heun ? 4.0 / 3 : 2;
    for (const int record : {0, 1}) {
      const ChainMeans whole = hebbian_chain(3, 2, 0.1, 10 + 20 * record, heun);
      const ChainMeans half = hebbian_chain(3, 2, 0.05, 20 + 40 * record, heun);
      const auto at = [&](const std::string& name) { return result.numbers(name)[record]; };
      EXPECT_NEAR(at("heat"), whole.heat, kErrors * at("heat_stderr"));
      EXPECT_NEAR(at("heat_step_bias"), factor * (whole.heat - half.heat),
                  kErrors * at("heat_step_bias_stderr"));
      EXPECT_NEAR(at("mean_aligned_step_bias"), factor * (whole.aligned - half.aligned),
                  kErrors * at("mean_aligned_step_bias_stderr"));
      // Without the coupling, 1,024 trajectories would give 0.08.
      EXPECT_LT(at("mean_aligned_step_bias_stderr"), 0.003);
    }
    EXPECT_EQ(result.status("heat", 1), heun ? Status::ok : Status::step_biased);
  }
}

TEST(StepBias, RemovingItFromANetworkLeavesTheTheory) {
  for (const Config& config : {random_labels("size = 700\nexamples = 70\nlearning_rate = 6"),
                               teacher_student("mode = 'batch'\nsize = 400\nexamples = 200")}) {
    const Result result = run(
        Config(config).set("dt", 0.02).set("duration", 1.0).set("records", 1.0).set("trajectories", 4096.0),
        on_cpu());
    const Result exact = run(Config(config)
                                 .set("dt", 0.02)
                                 .set("duration", 1.0)
                                 .set("records", 1.0)
                                 .set("trajectories", 4096.0)
                                 .set("integrator", "heun"),
                             on_cpu());
    // The two share their noise, so their difference is far sharper than either.
    const double bias = last(result, "heat") - last(exact, "heat");
    EXPECT_NEAR(last(result, "heat_step_bias"), bias,
                kErrors * last(result, "heat_step_bias_stderr") + 0.05 * std::abs(bias));
    EXPECT_LT(last(result, "heat_step_bias_stderr"), 0.1 * std::abs(bias));
  }
}

TEST(StepBias, IsLeftOutWhereTheStepIsPartOfTheModelOrWhenAsked) {
  for (const Config& config : {teacher_student("size = 10"), random_labels("size = 10\nmode = 'online'"),
                               single_weight("trajectories = 10\nstep_bias = false")})
    EXPECT_EQ(run(config, on_cpu()).find("heat_step_bias"), nullptr);
  EXPECT_THROW(run(teacher_student("integrator = 'heun'")), InputError);
  EXPECT_THROW(run(random_labels("mode = 'online'\nintegrator = 'heun'")), InputError);
}

/// Heat is low by 0.86 dt and scatters by 2.26, and the first step is 0.001. It stops before the main
/// ensemble.
double chosen_step(double trajectories, const std::string& toml = "") {
  const Config config = single_weight("records = 1\n" + toml).set("trajectories", trajectories);
  return 8 * trajectories / forecast(config, on_cpu()).weight_steps;
}

TEST(StepChoice, HalvesUntilTheBiasIsBelowTheErrorAndAtMostFourTimes) {
  EXPECT_EQ(chosen_step(1e6), 1e-3);
  EXPECT_EQ(chosen_step(5.5e7), 1e-3 / 4);
  EXPECT_EQ(chosen_step(5.5e7, "dt = 0.001"), 1e-3);
  EXPECT_EQ(chosen_step(5.5e7, "integrator = 'heun'"), 1e-3);
}

// With k dt = 0.004 a weight's heat is low by 0.001, which is a third of an error for 1e5 weights and 2.4 for
// 6e6.
TEST(StepChoice, IsMadeForEachPointAndStored) {
  const Config config = random_labels(
      "size = 1000\nexamples = 1\nlearning_rate = 0\nstiffness = 0.8\nduration = 5\nrecords = 3");
  const Result sweep = run(Config(config).parse_sweep("trajectories=100,6000"), on_cpu());
  const Result unchosen = theory(Config(config).parse_sweep("trajectories=100,6000"));
  EXPECT_EQ(sweep.numbers("step_size").front(), unchosen.numbers("step_size").front());
  EXPECT_LT(last(sweep, "step_size"), last(unchosen, "step_size"));
  EXPECT_EQ(sweep.numbers("time_reached"), unchosen.numbers("time_reached"));
  const Result fixed =
      run(Config(config).set("trajectories", 6000.0).set("dt", last(sweep, "step_size")), on_cpu());
  EXPECT_EQ(last(sweep, "heat"), last(fixed, "heat"));
  EXPECT_EQ(last(sweep, "heat_step_bias"), last(fixed, "heat_step_bias"));
}

/// Halving the step divides the distance from the theory by 2^order.
double order_of(Config config, const std::string& name, double dt) {
  const Result result = run(config.sweep("dt", {dt, dt / 2}), on_cpu());
  const auto bias = [&](int point) {
    return result.numbers(name)[point] - result.numbers(name + "_theory")[point];
  };
  EXPECT_LT(last(result, name + "_stderr"), 0.04 * std::abs(bias(1)));
  return std::log2(bias(0) / bias(1));
}

// Strong learning tests the drift, and the entropy of a weight left alone tests the noise.
TEST(Heun, IsOfSecondOrderWhereEulerIsOfFirst) {
  for (const auto& [integrator, order] : {std::pair{"euler", 1}, {"heun", 2}}) {
    const Config config = single_weight("records = 1\nduration = 4").set("integrator", integrator);
    EXPECT_NEAR(order_of(Config(config).set("learning_rate", 1000.0), "heat", 0.05), order, 0.1);
    EXPECT_NEAR(order_of(Config(config).set("learning_rate", 0.0).set("trajectories", 3e7), "entropy", 0.4),
                order, 0.25);
  }
}

// AdaTron's force has a kink. With 0.05 Euler is off by many errors.
TEST(Heun, MeetsTheTheoryOfANonlinearForceAtAStepWhereEulerDoesNot) {
  const Result result = run(single_weight("rule = 'adatron'\ntrajectories = 2e6\nrecords = 1\nduration = "
                                          "3\ndt = 0.025\n[sweep]\nintegrator = ['euler', 'heun']"),
                            on_cpu());
  const auto distance = [&](const std::string& name, int point) {
    return std::abs(result.numbers(name)[point] - result.numbers(name + "_theory")[point]) /
           result.numbers(name + "_stderr")[point];
  };
  EXPECT_GT(distance("heat", 0), 2 * kErrors);
  for (const std::string name : {"heat", "work", "mean_aligned", "entropy_change", "ift"})
    EXPECT_LT(distance(name, 1), kErrors) << name;
}

// A step's drift is a fifth of a float's spacing there. The noise, added to it first, dithers the rounding.
TEST(Precision, DriftTooSmallForAFloatStillAddsUp) {
  const Result result = run(
      single_weight(
          "trajectories = 128\ndt = 1e-8\nduration = 0.01\nramp_time = 0\nrecords = 1\nstep_bias = false\n"
          "[sweep]\nlearning_rate = [0, 1]"),
      on_cpu());
  const double exact = -std::expm1(-0.01);
  EXPECT_NEAR(result.numbers("mean_aligned")[1] - result.numbers("mean_aligned")[0], exact, 2e-3 * exact);
}

TEST(LongPrecision, MoreThanTwoToThe32TrajectoriesMeetTheChain) {
  const Result result =
      run(single_weight("trajectories = 4.4e9\ndt = 0.5\nduration = 1\nrecords = 1"), on_cpu());
  EXPECT_EQ(std::get<std::vector<std::int64_t>>(result.at("trajectories_done").values).back(), 4'400'000'000);
  EXPECT_NEAR(last(result, "heat"), hebbian_chain(3, 2, 0.5, 2).heat, kErrors * last(result, "heat_stderr"));
  EXPECT_LT(last(result, "heat_stderr"), 3e-5);
}

// The work is a sum over every step, each a few parts in 10^8 of the whole.
TEST(Precision, ASlowRampOfMoreThanTwoToThe24StepsKeepsItsWork) {
  const Result result = run(
      single_weight(
          "trajectories = 128\ndt = 0.05\nramp_time = 1e6\nduration = 1e6\nrecords = 1\nstep_bias = false"),
      on_cpu());
  EXPECT_NEAR(last(result, "work"), last(result, "work_theory"), kErrors * last(result, "work_stderr"));
  EXPECT_LT(last(result, "work_stderr"), 1e-3);
}

}  // namespace
}  // namespace thermolearn::testing

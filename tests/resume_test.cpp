// Sums that merge in any order, checkpoints, and runs that are continued or extended.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <fstream>
#include <random>

#include "backend/ensemble.hpp"
#include "run/machine.hpp"
#include "run/wave_runner.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/machinery.hpp"

namespace thermolearn::testing {
namespace {

TEST(OrderlessSum, GivesTheSameBitsInAnyOrderAndGrouping) {
  using Exact = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<700>>;
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (int trial = 0; trial < 300; ++trial) {
    const int middle = static_cast<int>(random() % 1400) - 700;
    const std::uint64_t spread = 1 + random() % (trial % 2 == 0 ? 4 : 250);
    std::vector<double> terms(1 + random() % 60);
    Exact exact = 0;
    double largest = 0;
    for (double& term : terms) {
      term = random() % 9 == 0 ? 0 : std::ldexp(normal(random), middle + static_cast<int>(random() % spread));
      ASSERT_EQ(OrderlessSum(term).value(), term);
      exact += term;
      largest = std::max(largest, std::abs(term));
    }
    const auto in_some_order = [&] {
      std::ranges::shuffle(terms, random);
      std::vector<OrderlessSum> parts(1 + random() % 8);
      for (const double term : terms) parts[random() % parts.size()] += OrderlessSum(term);
      OrderlessSum sum;
      for (const OrderlessSum& part : parts) sum += OrderlessSum(part.words());
      return sum;
    };
    const OrderlessSum sum = in_some_order();
    ASSERT_EQ(in_some_order().words(), sum.words());
    ASSERT_NEAR(sum.value(), static_cast<double>(exact), 60 * 0x1p-52 * largest);
  }
}

TEST(OrderlessSum, KeepsWhatADoubleWouldDropAndRemembersAnOverflow) {
  OrderlessSum sum(0x1p54);
  for (int i = 0; i < 1024; ++i) sum += OrderlessSum(1.0);
  EXPECT_EQ(sum.value(), 0x1p54 + 1024);
  sum += OrderlessSum(-HUGE_VAL);
  sum += OrderlessSum(1e308);
  EXPECT_TRUE(std::isnan(sum.value()));
}

TEST(Backlogs, AreSharedOutInWholeBlocksAndLoseNothing) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Job> jobs(1 + random() % 4);
    std::vector<JobProgress> progress(jobs.size());
    double total = 0;
    double dearest_block = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      jobs[job].trajectories = 1 + random() % 5000;
      jobs[job].points.emplace_back().records.push_back({1 + random() % 100, {}, {}});
      progress[job].backlog.waiting.push_back({{0, jobs[job].trajectories}, 64});
      total += progress[job].backlog.cost(jobs[job]);
      dearest_block = std::max(dearest_block, 64.0 * static_cast<double>(jobs[job].points[0].steps() + 1));
    }
    const double share = static_cast<double>(random() % 101) / 100;
    std::vector<JobProgress> taken = split_off(jobs, progress, share);
    double cost = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      cost += taken[job].backlog.cost(jobs[job]);
      taken[job].absorb(std::move(progress[job]));
      std::uint64_t next = 0;
      for (const Stretch& stretch : taken[job].backlog.waiting) {
        ASSERT_EQ(stretch.trajectories.first, next);
        ASSERT_EQ(next % 64, 0);
        next = stretch.trajectories.end();
      }
      ASSERT_EQ(next, jobs[job].trajectories);
    }
    ASSERT_NEAR(cost, share * total, dearest_block);
  }
}

TEST(Resume, PausesAnywhereChangeNothing) {
  unsigned seed = 0;
  for (
      const Config& config :
      {single_weight(
           "trajectories = 3000\nkeep = 700\nrelax_time = 1\nrecords = 5\nflip_rate = 1\nhistograms = 'all'\n"
           "[sweep]\nramp_time = [0, 0.7]\nprecision = ['single', 'double']"),
       teacher_student(
           "trajectories = 1\nkeep = 1\nsize = 700\nduration = 1\nrecords = 30\nrule = 'adatron'\n"
           "[sweep]\ninputs = ['binary', 'gaussian']"),
       teacher_student(
           "trajectories = 20\nsize = 40\nmode = 'batch'\nrecords = 6\nduration = 0.5\ndt = 0.01\n"
           "integrator = 'heun'\n[sweep]\nrule = ['hebbian', 'perceptron']"),
       teacher_student("trajectories = 300\nsize = 90\nmethod = 'reduced'\ninputs = 'gaussian'\nrecords = 9"),
       random_labels(
           "trajectories = 35\nsize = 30\nrecords = 7\nduration = 1\n[sweep]\nmode = ['batch', 'online']")}) {
    SCOPED_TRACE(seed);
    expect_pauses_change_nothing(config, on_cpu(), ++seed);
  }
}

/// Stops at the first report of progress beyond a share of the work.
Options stopping_after(double share) {
  Options options = on_cpu(1);
  options.on_progress = [share](const Progress& progress) {
    return !(progress.weight_steps_done > share * progress.weight_steps);
  };
  return options;
}

std::vector<std::int64_t> done(const Result& result) {
  return std::get<std::vector<std::int64_t>>(result.at("trajectories_done").values);
}

TEST(Resume, TheFinishedPartOfAnInterruptedRunIsRight) {
  const ScratchFolder folder;
  Options options = stopping_after(1e-6);
  EXPECT_THROW(run(single_weight("trajectories = 1e10\ndt = 0.002\nrecords = 3\nstep_bias = false"), options,
                   Output{folder / "run.h5"}),
               Interrupted);
  const Result part = load(folder / "run.h5");
  EXPECT_EQ(std::get<std::int64_t>(part.attributes.at("complete")), 0);
  const auto trajectories = static_cast<double>(done(part).back());
  ASSERT_GE(trajectories, 8192);
  EXPECT_NEAR(last(part, "heat"), 2.55278, kErrors * last(part, "heat_stderr"));
  EXPECT_NEAR(last(part, "mean_aligned_stderr") * std::sqrt(trajectories), 1, 0.6);
  EXPECT_NEAR(last(part, "mutual_information"), last(part, "mutual_information_theory"),
              kErrors * last(part, "mutual_information_stderr"));
}

TEST(Resume, OneLongReplicaKeepsTheRecordsItReached) {
  const ScratchFolder folder;
  const Config config = teacher_student("trajectories = 1\nsize = 1000\ntimes = [1, 1e6]");
  EXPECT_THROW(run(config, stopping_after(2e-6), Output{folder / "run.h5"}), Interrupted);
  const Result part = load(folder / "run.h5");
  EXPECT_EQ(done(part), (std::vector<std::int64_t>{1, 0}));
  EXPECT_EQ(part.numbers("Q")[0], last(run(Config(config).set("times", std::vector{1.0}), on_cpu()), "Q"));
  EXPECT_EQ(part.status("Q", 1), Status::undefined);
}

/// Stops the run at its `look`th look at the pace, as SIGINT would, and returns the blocks left part-way.
std::vector<PausedBlock> stop_and_finish(const Config& config, int look) {
  const Plan plan(config, Task::simulate);
  const std::unique_ptr<Backend> backend = choose_backend(on_cpu()).backend;
  const auto heartbeat = [](double /*weight_steps*/) {};
  WaveRunner runner(plan, waves_of(plan).front(), {}, *backend, heartbeat);
  ResultBuilder builder(plan);
  std::vector<PausedBlock> paused;
  while (!runner.finished()) {
    if (runner.state().stage == Stage::main) {
      std::atomic<int> left = look;
      work_off(*backend, runner.jobs(), runner.progress(),
               [&](double /*weight_steps*/) { return --left > 0 ? Pace::go_on : Pace::stop; });
      paused = runner.progress().front().backlog.paused;
    }
    work_off(*backend, runner.jobs(), runner.progress(), [](double /*weight_steps*/) { return Pace::go_on; });
    runner.conclude_shift(&builder);
  }
  builder.set_attributes({});
  expect_identical(run(config, on_cpu()), builder.result());
  return paused;
}

// A start, a record and a step each take 1.5e9 operations here, and so about 1,400 looks.
TEST(Resume, AStopInsideAVeryLongStartRecordOrStepChangesNothing) {
  const Config config = teacher_student(
                            "mode = 'batch'\nrule = 'adatron'\nsize = 3000\nexamples = 500000\ntrajectories "
                            "= 1\nduration = 0.02\ndt = 0.01\n"
                            "records = 2\nhistograms = 'all'\nstep_bias = false")
                            .set("integrator", "heun");
  for (const auto& [look, events] : {std::pair(100, 0U), {2000, 0U}, {3500, 1U}}) {
    const std::vector<PausedBlock> paused = stop_and_finish(config, look);
    ASSERT_EQ(paused.size(), 1);
    EXPECT_EQ(paused.front().cursor.step, 0);
    EXPECT_EQ(paused.front().cursor.next_event, events);
  }
}

TEST(Resume, AStopRepeatsAYoungBlockRatherThanSaveALargeState) {
  const Config config =
      config_of("spiked", "size = 1e6\ntrajectories = 1\nduration = 6e-6\nrecords = 7\nprecision = 'double'");
  const std::vector<PausedBlock> paused = stop_and_finish(config, 2);
  ASSERT_EQ(paused.size(), 1);
  EXPECT_TRUE(paused.front().state.empty());
  EXPECT_GT(paused.front().cursor.next_event, 1);
}

TEST(Resume, PausesChangeNothingInAnyModel) {
  for (const auto& [model, toml] :
       std::vector<std::pair<std::string, std::string>>{{"causal-network", "steps = 6\ndrift = 0.1"},
                                                        {"linear-tracker", "duration = 0.3"},
                                                        {"jump-process", ""},
                                                        {"committee", "size = 9\nduration = 3"},
                                                        {"spiked", "size = 9\nduration = 3\nbatch_size = 2"},
                                                        {"rbm", "duration = 0.3"},
                                                        {"gibbs", "size = 5\nduration = 0.3\ndt = 0.01"},
                                                        {"ising-perceptron", "size = 20\nsweeps = 130"},
                                                        {"learning-coefficient", "steps = 300"}}) {
    SCOPED_TRACE(model);
    expect_pauses_change_nothing(config_of(model, "trajectories = 70\nkeep = 70\nrecords = 20\n" + toml),
                                 on_cpu(), 3);
  }
}

TEST(Resume, MoreTrajectoriesAreAddedToTheStoredTallies) {
  const ScratchFolder folder;
  const Output output{.path = folder / "run.h5", .resume = true};
  Config config = single_weight(
      "trajectories = 70001\nrecords = 3\ndt = 0.02\nkeep = 3\n[sweep]\nlearning_rate = [1, 3]");
  const Result first = run(config, on_cpu(), output);
  Options options = on_cpu();
  double work = 0;
  options.on_progress = [&work](const Progress& progress) {
    work = std::max(work, progress.weight_steps);
    return true;
  };
  const Result extended = run(config.set("trajectories", 280004.0), options, output);
  const Result fresh = run(config, on_cpu());
  EXPECT_LE(work, 1.0001 * 210003 * 400 * 2);
  EXPECT_EQ(done(extended), done(fresh));
  EXPECT_EQ(extended.attributes.at("config"), fresh.attributes.at("config"));
  EXPECT_EQ(extended.attributes.at("weight_steps"), fresh.attributes.at("weight_steps"));
  for (const std::string name : {"heat_bins", "kept_heat", "heat_step_bias", "step_size"})
    EXPECT_TRUE(identical(extended.numbers(name), first.numbers(name))) << name;
  // All but the 15 to 127 trajectories that round the first part up to a whole tile are the same ones.
  for (const std::string name : {"heat", "entropy_change", "mutual_information"})
    EXPECT_NEAR(last(extended, name), last(fresh, name), 0.5 * last(fresh, name + "_stderr")) << name;
  expect_identical(extended, run(config, on_cpu(), output));
}

TEST(Resume, PointsTooCheapToKeepTalliesForAreRedone) {
  const ScratchFolder folder;
  const Output output{.path = folder / "run.h5", .resume = true};
  Config config = single_weight(
      "trajectories = 100\nduration = 0.1\nstep_bias = false\n[sweep]\nlearning_rate = {from = 1, to = 2, "
      "points = 20}");
  run(config, on_cpu(), output);
  EXPECT_LT(std::filesystem::file_size(output.path), 2e6);
  config.set("trajectories", 300.0);
  expect_identical(run(config, on_cpu(), output), run(config, on_cpu()));
}

TEST(Resume, AnythingElseIsRefusedByNameAndLeavesTheFile) {
  const ScratchFolder folder;
  const Output output{.path = folder / "run.h5", .resume = true};
  const Config config =
      single_weight("trajectories = 200\nrecords = 2\nduration = 1\n[sweep]\nseed = [1, 2, 4]");
  const Result stored = run(config, on_cpu(), output);
  const auto expect_refusal = [&](const Config& other, const Options& options, const std::string& cause) {
    try {
      run(other, options, output);
      ADD_FAILURE() << cause;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  };
  expect_refusal(Config(config).set("temperature", 2.0), on_cpu(),
                 "its temperature is 1, and this run's is 2");
  expect_refusal(Config(config).set("trajectories", 100.0), on_cpu(), "its trajectories is 200");
  expect_refusal(Config(config).parse_sweep("seed=1,3,4"), on_cpu(), "its seed is a sweep of 3 values");
  expect_refusal(random_labels(""), on_cpu(), "its model is single-weight");
  if (usable_simd_targets().size() > 1)
    expect_refusal(Config(config).set("trajectories", 400.0), on_cpu(1, "baseline"),
                   "it began on the back end cpu (AVX");
  expect_identical(stored, load(output.path));

  save(stored, output.path, true);
  expect_refusal(Config(config).set("trajectories", 400.0), on_cpu(), "saved without its checkpoint");
  save(theory(config), output.path, true);
  expect_refusal(config, on_cpu(), "only theory");
}

TEST(Output, ASecondRunIsTurnedAwayAndAFileThatAppearsSurvives) {
  const ScratchFolder folder;
  const Config config = single_weight("trajectories = 100\nrecords = 2");
  Options options = on_cpu(1);
  options.on_note = [&](const std::string& /*note*/) {
    EXPECT_THROW(run(config, on_cpu(1), Output{.path = folder / "run.h5", .overwrite = true}), InputError);
    std::ofstream(folder / "run.h5") << "precious";
  };
  EXPECT_THROW(run(config, options, Output{folder / "run.h5"}), Unsaved);
  EXPECT_EQ(std::filesystem::file_size(folder / "run.h5"), 8);
  std::filesystem::remove(folder / "run.h5");
  const std::vector<std::filesystem::path> left(std::filesystem::directory_iterator(folder / ""), {});
  ASSERT_EQ(left.size(), 1);
  expect_identical(load(left.front()), run(config, on_cpu()));
}

}  // namespace
}  // namespace thermolearn::testing

#include "tests/support/machinery.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <atomic>
#include <random>

#include "analysis/jackknife.hpp"
#include "run/checkpoint.hpp"
#include "run/machine.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/replay.hpp"
#include "thermolearn/models/single_weight.hpp"

namespace thermolearn::testing {
namespace {

void no_heartbeat(double /*weight_steps*/) {}

/// Returns whether the run is complete.
bool work_a_little(const Plan& plan, const Options& options, const std::filesystem::path& path,
                   int launches) {
  OutputFile file(path, true);
  ResultBuilder builder(plan);
  if (file.exists()) builder.start_from(load(path));
  Checkpoint checkpoint = file.exists() ? Checkpoint(plan, load(path), path) : Checkpoint(plan);
  const std::unique_ptr<Backend> backend = choose_backend(options).backend;
  WaveRunner runner(plan, checkpoint.waves().front(), checkpoint.state(0), *backend, no_heartbeat);
  std::atomic<int> left = launches;
  work_off(*backend, runner.jobs(), runner.progress(),
           [&](double /*weight_steps*/) { return --left > 0 ? Pace::go_on : Pace::pause; });
  runner.conclude_shift(&builder);
  runner.analyse(builder);
  builder.set_attributes({});
  checkpoint.keep(0, runner);
  checkpoint.write(file, builder.result());
  return runner.finished();
}

}  // namespace

void expect_pauses_change_nothing(const Config& config, Options options, unsigned seed) {
  const Result unbroken = run(config, options);
  const Plan plan(config, Task::simulate);
  const ScratchFolder folder;
  std::mt19937 random(seed);
  int pauses = 0;
  for (bool complete = false; !complete; ++pauses) {
    options.threads = static_cast<int>(1 + random() % 3);
    const auto launches = static_cast<int>(1 + random() % (3 + pauses));
    complete =
        Threads(options).execute([&] { return work_a_little(plan, options, folder / "run.h5", launches); });
  }
  EXPECT_GT(pauses, 3);
  expect_identical(unbroken, load(folder / "run.h5"));
}

RecordTally tally_of_late_block(const Config& config, const Options& options, Range block,
                                std::uint64_t from) {
  const Plan plan(config, Task::simulate);
  const std::unique_ptr<Backend> backend = choose_backend(options).backend;
  const Job job = WaveRunner(plan, {{0}}, {}, *backend, no_heartbeat).main_jobs().front();
  JobTally tally = empty_tally(job);
  SharedTally shared(job, tally);
  backend->with_workers(1, [&](Worker& worker) {
    worker.join_job(shared);
    worker.begin_block(block, {});
    worker.advance(1, from, job.points.front().steps());
    worker.record(shared.schedule().events().last(1));
    worker.end_block();
    worker.leave_job();
  });
  return tally.front().back();
}

void expect_late_paths_match_replay(const Options& options) {
  constexpr int kSteps = 40;
  constexpr double kDt = 0x1p-6;
  constexpr Range kBlock{(1ULL << 32) - 256, 300};
  for (const int power : {24, 32, 35}) {
    const std::uint64_t from = (1ULL << power) - 19;
    const Config config = single_weight("ramp_time = 0\nlearning_rate = 2\nrecords = 1\nseed = 5")
                              .set("dt", kDt)
                              .set("duration", kDt * static_cast<double>(from + kSteps));
    const RecordTally tally = tally_of_late_block(config, options, kBlock, from);
    std::array<double, kGroups> expected{};
    for (std::uint64_t trajectory = kBlock.first; trajectory < kBlock.end(); ++trajectory) {
      const replay::Setup setup{
          .rule = "hebbian", .learning_rate = 2, .dt = kDt, .steps = kSteps, .first_step = from};
      expected[trajectory % kGroups] += replay::single_weight(setup, {5, trajectory, true}).weight;
    }
    for (int group = 0; group < kGroups; ++group)
      ASSERT_NEAR(tally.sums[thermolearn::single_weight::kWeight * kGroups + group].value(), expected[group],
                  2e-4)
          << power;
    EXPECT_EQ(tally.trajectories(), kBlock.count);
  }
}

}  // namespace thermolearn::testing

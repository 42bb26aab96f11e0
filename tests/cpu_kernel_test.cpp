// Small enough to run under the sanitizers too.
#include <gtest/gtest.h>

#include "run/machine.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/machinery.hpp"

namespace thermolearn::testing {
namespace {

TEST(CpuKernels, FollowTheReplayedPaths) {
  for (const std::string& simd : usable_simd_names()) {
    for (const std::string precision : {"single", "double"}) {
      for (const double flip_rate : {0.0, 3.0})
        expect_paths_match_replay(on_cpu(1, simd), precision, flip_rate);
    }
  }
}

// Narrow and wide, with and without unused places, and one size that is summed in parts.
TEST(CpuKernels, FollowThemWithHeunsStepsAndVeryLate) {
  for (const std::string& simd : usable_simd_names()) {
    expect_paths_match_replay(on_cpu(1, simd), "double", 3, true);
    expect_late_paths_match_replay(on_cpu(1, simd));
  }
}

TEST(CpuKernels, FollowTheReplayedNetworks) {
  for (const std::string& simd : usable_simd_names()) {
    for (const std::string precision : {"single", "double"}) {
      for (const int size : {1, 10, 512, 513, 2304, 33001})
        expect_networks_match_replay(on_cpu(1, simd), precision, size);
    }
  }
}

TEST(CpuKernels, GiveTheSameNetworksOnAnyNumberOfThreads) {
  const std::string common = "keep = 2\nrecords = 3\nexamples = 9\n";
  for (const Config& config :
       {teacher_student(common + "trajectories = 2\nsize = 100000\nduration = 1e-4\nrule = 'adatron'"),
        teacher_student(common + "trajectories = 101\nduration = 0.05\n[sweep]\nsize = [20, 600]"),
        teacher_student(common + "trajectories = 300\nsize = 5\ninputs = 'gaussian'\nmethod = 'reduced'"),
        random_labels(common +
                      "trajectories = 3\ndt = 0.5\n[sweep]\nmode = ['batch', 'online']\nsize = [70000]")}) {
    const Result alone = run(config, on_cpu(1));
    for (const int threads : {2, 7}) expect_identical(alone, run(config, on_cpu(threads)));
  }
}

TEST(CpuKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Config config = single_weight(
      "trajectories = 5003\nkeep = 300\ndt = 0.01\nrelax_time = 1\nrecords = 4\nhistograms = 'all'\n"
      "[sweep]\nrule = ['hebbian', 'adatron']\nramp_time = [0, 0.77, 2]\nprecision = ['single', 'double']");
  const Result alone = run(config, on_cpu(1));
  for (const int threads : {2, 3, 7}) expect_identical(alone, run(config, on_cpu(threads)));
}

}  // namespace
}  // namespace thermolearn::testing

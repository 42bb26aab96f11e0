// Small enough to run under the sanitizers too.
#include <gtest/gtest.h>

#include "run/machine.hpp"
#include "tests/support/helpers.hpp"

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

TEST(CpuKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Config config = single_weight(
      "trajectories = 5003\nkeep = 300\ndt = 0.01\nrelax_time = 1\nrecords = 4\nhistograms = 'all'\n"
      "[sweep]\nrule = ['hebbian', 'adatron']\nramp_time = [0, 0.77, 2]\nprecision = ['single', 'double']");
  const Result alone = run(config, on_cpu(1));
  for (const int threads : {2, 3, 7}) expect_identical(alone, run(config, on_cpu(threads)));
}

}  // namespace
}  // namespace thermolearn::testing

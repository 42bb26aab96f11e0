// The real kernels and the real CUDA host code, on the emulator.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/emulator/emulator.hpp"
// After the emulator, which stands in for the compiler's built-ins.
#include "backend/backend.hpp"
#include "cuda/launch.hpp"
#include "cuda/noise.cuh"
#include "tests/support/helpers.hpp"
#include "tests/support/machinery.hpp"
#include "tests/support/replay.hpp"

namespace thermolearn::testing {
namespace {

using emulator::Order;

Options on_gpu() { return {"cuda", "auto", 1, nullptr, nullptr}; }

void expect_same_as_on_the_cpu(const Config& config) {
  const Result gpu = run(config, on_gpu());
  const Result cpu = run(config, on_cpu(1));
  for (const Variable& variable : cpu.variables) {
    if (!std::holds_alternative<std::vector<double>>(variable.values)) {
      EXPECT_TRUE(variable.values == gpu.at(variable.name).values) << variable.name;
      continue;
    }
    const auto& expected = cpu.numbers(variable.name);
    const auto& found = gpu.numbers(variable.name);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (found[i] == expected[i] || (std::isnan(expected[i]) && std::isnan(found[i]))) continue;
      ASSERT_NEAR(found[i], expected[i], 1e-7 * (1 + std::abs(expected[i]))) << variable.name;
    }
  }
}

class Gpu : public ::testing::Test {
 protected:
  void TearDown() override {
    emulator::set_order(Order::forward);
    emulator::set_largest_allocation(SIZE_MAX);
    emulator::set_device_count(1);
  }
};

TEST_F(Gpu, CurandGivesPhiloxsPublishedAnswers) {
  for (const auto& [counter, key, words] : replay::kPhiloxAnswers) {
    const uint4 found = curand_Philox4x32_10({counter[0], counter[1], counter[2], counter[3]},
                                             {static_cast<unsigned>(key), static_cast<unsigned>(key >> 32)});
    EXPECT_EQ((replay::Words{found.x, found.y, found.z, found.w}), words);
  }
}

TEST_F(Gpu, TheWordsAtBothEndsGiveFiniteNormals) {
  for (std::uint32_t word = 0xFFFF0000; word != 0x10000; ++word) {
    std::array<float, 2> pair{};
    gpu::box_muller(word, pair.data());
    ASSERT_NEAR(pair[0], replay::normal_pair(word)[0], 1e-3) << word;
    ASSERT_NEAR(pair[1], replay::normal_pair(word)[1], 1e-3) << word;
  }
}

TEST_F(Gpu, KernelsFollowTheReplayedPaths) {
  for (const std::string precision : {"single", "double"}) {
    for (const double flip_rate : {0.0, 3.0}) expect_paths_match_replay(on_gpu(), precision, flip_rate);
  }
  expect_paths_match_replay(on_gpu(), "single", 0, true);
  expect_late_paths_match_replay(on_gpu());
}

TEST_F(Gpu, PausesAnywhereChangeNothing) {
  expect_pauses_change_nothing(
      single_weight("trajectories = 300\nkeep = 290\ndt = 0.1\nrecords = 7\n[sweep]\nduration = [1, 2]"),
      on_gpu(), 1);
  expect_pauses_change_nothing(teacher_student("trajectories = 3\nsize = 20\nduration = 1\nrecords = 15"),
                               on_gpu(), 2);
}

TEST_F(Gpu, SeveralGiveTheBitsOfOneAndAreSharedOutBetweenRanks) {
  const Config config = single_weight(
      "trajectories = 200\ndt = 0.1\nduration = 1\nrecords = 2\n[sweep]\nseed = [1, 2, 3, 4, 5, 6, 7]");
  const Result on_one = run(config, on_gpu());
  emulator::set_device_count(3);
  expect_identical(on_one, run(config, on_gpu()));
  EXPECT_GT(emulator::devices_used(), 1);
  const auto share = [](Seat seat) { return probe_cuda(seat).backend->device(); };
  EXPECT_EQ(share({0, 1}), "3 x emulated on the CPU");
  EXPECT_EQ(share({0, 2}), "2 x emulated on the CPU");
  EXPECT_EQ(share({1, 2}), "emulated on the CPU");
  EXPECT_EQ(share({4, 5}), "emulated on the CPU");
}

// Seventeen points of different lengths pass through every fused width.
TEST_F(Gpu, FusedPointsEqualThePointsAloneInEveryThreadOrder) {
  const std::string common =
      "trajectories = 200\nkeep = 200\ndt = 0.01\nrelax_time = 2.5\nrecords = 2\nrule = 'adatron'\n";
  const Config sweep = single_weight(common + "[sweep]\nramp_time = { from = 0, to = 0.48, points = 17 }");
  const Result fused = run(sweep, on_gpu());
  for (const Order order : {Order::reverse, Order::shuffled}) {
    emulator::set_order(order);
    expect_identical(fused, run(sweep, on_gpu()));
  }
  for (const int point : {0, 3, 10, 16}) {
    const Result alone =
        run(single_weight(common).set("ramp_time", fused.numbers("ramp_time")[point]), on_gpu());
    const auto first = fused.numbers("kept_heat").begin() + std::ptrdiff_t{400} * point;
    EXPECT_TRUE(identical(alone.numbers("kept_heat"), {first, first + 400})) << point;
  }
}

// The ensemble spans two blocks, and the first block two chunks.
TEST_F(Gpu, TalliesEqualTheCpus) {
  const Config config = single_weight(
      "trajectories = 17500\nkeep = 17100\ndt = 0.1\nduration = 1\ntimes = [0.3, 1]\nhistograms = "
      "'all'\nprecision = 'double'\n"
      "[sweep]\nlearning_rate = [1, 2]");
  emulator::set_order(Order::shuffled);
  expect_same_as_on_the_cpu(config);
}

// Each is also compiled by NVRTC. Between them they use every operation and every part of a program.
TEST_F(Gpu, GeneratedKernelsEqualTheCpus) {
  const std::string common =
      "precision = 'double'\ntrajectories = 150\nkeep = 150\ndt = 0.001\nduration = 0.3\nrecords = "
      "2\nstep_bias = false\n";
  emulator::set_order(Order::shuffled);
  expect_same_as_on_the_cpu(
      langevin(common +
               "potential = 'x^4/4 + a*table(t, 0, 1, 0.2, 2)*tanh(x)^2'\nreversed = true\nconstants.a = 1\n"
               "observables.all = 'sin(x) + cos(x) + tan(x/9) + asin(x/9) + acos(x/9) + atan(x) + sinh(x) + "
               "cosh(x) + erf(x) + erfc(x) + exp(x) + "
               "expm1(x) + log(9 + x) + log1p(x^2) + sqrt(9 + x) + (9 + x)^1.3 + floor(x) + abs(x) + max(x, "
               "0) + (x <= 1) + (t == 0)'\n"
               "[sweep]\na = [1, 2]"));
  expect_same_as_on_the_cpu(langevin(common + "potential = 'cos(x)'\nforce = 1.5\nperiod = '2*pi'"));
  expect_same_as_on_the_cpu(langevin(
      common +
      "coordinates = ['x', 'y']\npotential = 'x^4 + y^2 - x*y'\nforce.x = 'y/2'\nintegrator = 'heun'"));
}

TEST_F(Gpu, NamesTheTermThatLeavesItsDomain) {
  const Config config = langevin(
      "force = '-5 - sqrt(x)'\nstart.x = 1\nduration = 1\ndt = 0.01\ntrajectories = 40\nstep_bias = false");
  EXPECT_THAT([&] { run(config, on_gpu()); },
              ::testing::ThrowsMessage<RunError>(::testing::HasSubstr("'sqrt(x)' in the force on x")));
}

// A thread, part of a warp, several warps, a block with its weights in global memory, and several blocks.
TEST_F(Gpu, KernelsFollowTheReplayedNetworks) {
  emulator::set_order(Order::shuffled);
  for (const int size : {10, 100, 2304, 14001, 33001}) expect_networks_match_replay(on_gpu(), "single", size);
  emulator::set_order(Order::reverse);
  expect_networks_match_replay(on_gpu(), "double", 700);
}

TEST_F(Gpu, NetworkTalliesEqualTheCpus) {
  const std::string common =
      "precision = 'double'\nkeep = 35\ntrajectories = 35\nrecords = 2\nexamples = 7\nlabel_noise = 0.1\n";
  expect_same_as_on_the_cpu(teacher_student(
      common + "size = 20\nduration = 15\nrule = 'adatron'\n[sweep]\nlearning_rate = [1, 30]"));
  expect_same_as_on_the_cpu(teacher_student(
      common +
      "method = 'reduced'\ninputs = 'gaussian'\ndrift_rate = 0.3\nduration = 2\n[sweep]\nsize = [3, 4, 30]"));
  expect_same_as_on_the_cpu(
      random_labels("precision = 'double'\ntrajectories = 35\nrecords = 2\nexamples = 7\ndt = "
                    "1\n[sweep]\nsize = [60, 600]"));
}

// One thread for a replica, a warp, and several warps; in an order that exposes a missing barrier.
TEST_F(Gpu, LargeSystemsEqualTheCpus) {
  const std::string examples =
      "data = [[1, 2, 0.5, 1], [-1, 0.5, 1, -1], [0.3, -2, 1, 1]]\ntest_data = [[1, 1, 1, 1], [0, 2, 1, "
      "-1]]\n";
  const std::string three_steps = "duration = 0.03\ndt = 0.01\nstep_bias = false\n";
  emulator::set_order(Order::shuffled);
  for (const auto& [model, toml] : std::vector<std::pair<std::string, std::string>>{
           {"causal-network", "levels = 3\n[sweep]\nmode = ['online', 'batch']"},
           {"jump-process", "duration = 5\n[sweep]\npreset = ['learner', 'ring']"},
           {"committee",
            "hidden = 3\nbatch_size = 2\nlabel_noise = 0.1\nduration = 0.02\n[sweep]\nsize = [6, 101]"},
           {"committee", "batch_size = 0\nintegrator = 'heun'\nduration = 0.2\ndt = 0.1\nsize = 21"},
           {"spiked", "batch_size = 3\nduration = 0.01\n[sweep]\nsize = [30, 300]"},
           {"spiked", three_steps + "batch_size = 0\nsize = 41"},
           {"rbm", three_steps + "hidden = 3\n[sweep]\nbatch_size = [0, 2]\ncd_steps = [0, 2]"},
           {"rbm", three_steps + "hidden = 7\ndata = [[0, 1, 1, 0, 1], [1, 1, 0, 0, 0]]\ncd_steps = "
                                 "0\n[sweep]\nbatch_size = [0, 2]"},
           {"gibbs", three_steps + "student = 'erf'\nexamples = 19\nlabel_noise = 0.1\nmetropolis = "
                                   "true\n[sweep]\nsize = [5, 33]"},
           {"gibbs", three_steps + examples + "integrator = 'heun'\nintegration = false"},
           {"ising-perceptron", "size = 35\nexamples = 50\nsweeps = 2"},
           {"ising-perceptron", examples + "sweeps = 2\n[sweep]\nmethod = ['metropolis', 'enumeration']"},
           {"teacher-student", three_steps + examples + "rule = 'exp(-u)'\nschedule = '1 + t'"}}) {
    SCOPED_TRACE(model);
    SCOPED_TRACE(toml);
    expect_same_as_on_the_cpu(
        config_of(model, "precision = 'double'\ntrajectories = 3\nkeep = 3\nrecords = 2\n" + toml));
  }
}

TEST_F(Gpu, BuiltInModelsOfTypedPhysicsEqualTheCpus) {
  const std::string common = "precision = 'double'\ntrajectories = 40\nkeep = 40\nrecords = 2\n";
  expect_same_as_on_the_cpu(config_of("linear-tracker", common + "duration = 0.3\ndt = 0.01"));
  expect_same_as_on_the_cpu(config_of("learning-coefficient", common + "steps = 60"));
}

// Their start, step and records are all too large for the registers.
TEST_F(Gpu, ProgramsInStagesEqualTheCpus) {
  const std::string common = "precision = 'double'\ntrajectories = 40\nkeep = 40\nrecords = 2\n";
  expect_same_as_on_the_cpu(config_of(
      "learning-coefficient", common + "steps = 60\npotential = 'quadratic'\nsampled = true\nsize = 50"));
  std::string names;
  std::string potential = "0";
  for (int i = 0; i < 12; ++i) {
    names += fmt::format("'x{}', ", i);
    potential += fmt::format(" + x{0}^4/4 + (x{0} - x{1} - t/{2})^2", i, (i + 1) % 12, i + 1);
  }
  expect_same_as_on_the_cpu(
      langevin(common + fmt::format("coordinates = [{}]\npotential = '{}'\nintegrator = 'heun'\ndt = "
                                    "0.01\nduration = 0.05\nstep_bias = false",
                                    names, potential)));
}

// Small enough for ThreadSanitizer, which gives every GPU thread a real one.
TEST_F(Gpu, KernelsAreFreeOfRaces) {
  const std::string common = "precision = 'double'\nrecords = 1\n";
  expect_same_as_on_the_cpu(single_weight(
      common + "trajectories = 300\ndt = 0.01\nduration = 6\n[sweep]\nlearning_rate = [1, 2, 3]"));
  expect_same_as_on_the_cpu(random_labels(
      common + "trajectories = 2\nexamples = 2\ndt = 0.5\nduration = 1.5\n[sweep]\nsize = [2000, 33000]"));
  const std::string one_team = common + "trajectories = 1\n";
  expect_same_as_on_the_cpu(config_of("committee", one_team + "size = 140\nduration = 0.015"));
  expect_same_as_on_the_cpu(config_of("ising-perceptron", one_team + "size = 9\nsweeps = 2"));
}

TEST_F(Gpu, AJobTooLargeForItsMemoryIsRefused) {
  try {
    run(teacher_student("size = 1e7\nprecision = 'double'"), on_gpu());
    FAIL();
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find("GB of GPU memory, and 0.1 GB can be had"), std::string::npos)
        << error.what();
  }
}

TEST_F(Gpu, FailuresNameTheirCause) {
  EXPECT_THROW(run(single_weight(
                       "rule = 'perceptron'\nlearning_rate = 1e30\ndt = 0.5\ntrajectories = 10\nrecords = 2"),
                   on_gpu()),
               RunError);
  emulator::set_largest_allocation(100);
  try {
    run(single_weight("trajectories = 10"), on_gpu());
    FAIL();
  } catch (const RunError& error) {
    EXPECT_STREQ(error.what(), "CUDA failed while allocating GPU memory: out of memory");
  }
}

#ifndef __SANITIZE_THREAD__
__global__ void pass_left(int* out, bool with_barrier) {
  __shared__ int slots[gpu::kThreadsPerBlock];
  slots[threadIdx.x] = 0;
  __syncthreads();
  slots[threadIdx.x] = 1;
  if (with_barrier) __syncthreads();
  atomicAdd(out, slots[threadIdx.x / 2]);
}

TEST_F(Gpu, TheEmulatorExposesAMissingBarrier) {
  const auto total = [](Order order, bool with_barrier) {
    int sum = 0;
    emulator::set_order(order);
    gpu::launch("testing", pass_left, {gpu::blocks_of(1)}, &sum, with_barrier);
    return sum;
  };
  EXPECT_EQ(total(Order::forward, true), total(Order::reverse, true));
  EXPECT_NE(total(Order::forward, false), total(Order::reverse, false));
}
#endif

}  // namespace
}  // namespace thermolearn::testing

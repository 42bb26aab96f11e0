// The GPU kernels for networks. The build compiles this file once for each model.
#include THERMOLEARN_MODEL_HEADER

#include <algorithm>
#include <bit>

#include "backend/kernel_choice.hpp"
#include "cuda/observed.cuh"
#include "cuda/team.cuh"

namespace thermolearn {
namespace gpu {
namespace {

/// `scalars` is the block with a stride in threads: each has its own copy of its replica's numbers.
template <class Real>
struct NetworkLaunch {
  Block block;
  Block scalars;
  TeamShape shape;
  TeamMemory<Real> memory;
};

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1) network_start_kernel(NetworkLaunch<Real> launch) {
  Team<Real, Physics::kFields> team(launch.block, launch.shape, launch.memory);
  NetworkOperations<Physics, Real>::start(team, launch.scalars, team.thread());
}

/// In single precision two blocks fit a multiprocessor's registers without spilling.
template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, sizeof(Real) == sizeof(float) ? 2 : 1)
    network_advance_kernel(NetworkLaunch<Real> launch, std::uint64_t from, std::uint64_t to) {
  Team<Real, Physics::kFields> team(launch.block, launch.shape, launch.memory);
  team.with_weights_on_chip(
      [&] { NetworkOperations<Physics, Real>::advance(team, launch.scalars, team.thread(), from, to); });
}

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1)
    network_observe_kernel(NetworkLaunch<Real> launch, RecordLaunch records) {
  const RecordTask& task = *records.tasks;
  Team<Real, Physics::kFields> team(launch.block, launch.shape, launch.memory,
                                    {task.histograms, task.filled_by_kernel, records.trajectories});
  const auto observed =
      NetworkOperations<Physics, Real>::observe(team, launch.scalars, team.thread(), task.step, task.data);
  if (team.leads()) leave_values(observed, launch.block, records, team.position());
}

template <class Physics, class Real>
class NetworkKernels {
 public:
  static KernelTable table() { return {Physics::kSizes, 1, footprint, start, advance, nullptr, record}; }

 private:
  static constexpr std::size_t kOctetBytes = sizeof(Real) * kOctet * Physics::kFields;
  static constexpr std::size_t kWarpSumBytes = sizeof(Real) * Team<Real, Physics::kFields>::kWarpSums;
  /// Enough to spread a step's fixed cost over, and few enough for two blocks to share a multiprocessor.
  static constexpr int kOctetsPerThread = std::clamp<int>(448 / kOctetBytes, 1, kSignRun);
  /// Beyond this, two fields in single precision leave an H100's shared memory, which costs more than waiting
  /// for a grid at every step.
  static constexpr std::int64_t kLargestForOneBlock = 28672;

  static int divide_up(int count, int parts) { return (count + parts - 1) / parts; }

  static TeamShape shape_for(std::int64_t size) {
    const NetworkLayout layout(size);
    const int wanted = divide_up(layout.octets, kOctetsPerThread) * layout.lanes;
    int threads = std::min(kThreadsPerBlock, static_cast<int>(std::bit_ceil(static_cast<unsigned>(wanted))));
    if (size > kLargestForOneBlock)
      threads *= std::min({divide_up(wanted, kThreadsPerBlock), multiprocessors(), kThreadsPerBlock});
    const int octets = divide_up(layout.octets, threads / layout.lanes);
    const std::size_t shared_bytes = most_shared_bytes();
    return {threads, octets, kWarpSumBytes + octets * kOctetBytes * kThreadsPerBlock <= shared_bytes};
  }

  /// A block holds the threads' own numbers, then their weights, then the blocks' sums.
  static Footprint footprint(const Sizes& /*sizes*/, const Extent& extent) {
    const TeamShape shape = shape_for(extent.weights);
    const std::size_t per_thread = sizeof(Real) * Physics::kSizes.fields() + shape.octets * kOctetBytes;
    const std::size_t block_sums = sizeof(Real) * 2 * kMostSums * (shape.threads / kThreadsPerBlock);
    return {divide_up(kThreadsPerBlock, shape.threads),
            static_cast<std::int64_t>(per_thread * shape.threads + block_sums),
            std::int64_t{Physics::kSizes.sums} * shape.threads};
  }

  /// Blocks that wait for each other must all be resident, so such teams go a GPU-full at a time.
  template <class Kernel, class... Arguments>
  static void launch_teams(const char* action, Kernel kernel, const Block& block, bool weights_on_chip,
                           Arguments... arguments) {
    NetworkLaunch<Real> teams{block, block, shape_for(block.size), {}};
    const TeamShape& shape = teams.shape;
    const int threads = teams.scalars.stride *= shape.threads;
    auto* weights = reinterpret_cast<Piece<Real>*>(static_cast<Real*>(block.fields) +
                                                   std::int64_t{threads} * Physics::kSizes.fields());
    auto* block_sums =
        reinterpret_cast<Real*>(weights + shape.octets * kOctetBytes / sizeof(Piece<Real>) * threads);

    const int blocks = threads / kThreadsPerBlock;
    const bool cooperative = shape.blocks() > 1;

    const std::size_t shared_bytes =
        kWarpSumBytes +
        (weights_on_chip && shape.on_chip ? shape.octets * kOctetBytes * kThreadsPerBlock : 0);
    const int at_once = cooperative ? multiprocessors() * blocks_per_multiprocessor(kernel, shared_bytes) /
                                          shape.blocks() * shape.blocks()
                                    : blocks;
    for (int first = 0; first < blocks; first += at_once) {
      teams.memory = {weights, block_sums, first};
      launch(action, kernel,
             {blocks_of(std::min(at_once, blocks - first)), kThreadsPerBlock, shared_bytes, cooperative},
             teams, arguments...);
    }
  }

  static void start(const Block& block, int /*points*/) {
    launch_teams("starting networks", network_start_kernel<Physics, Real>, block, false);
  }

  static void advance(const Block& block, int /*points*/, std::uint64_t from, std::uint64_t to) {
    launch_teams("advancing networks", network_advance_kernel<Physics, Real>, block, true, from, to);
  }

  static void record(const Block& block, const RecordLaunch& records) {
    launch_teams("observing networks", network_observe_kernel<Physics, Real>, block, false, records);
    record_values<Real, Physics::kSizes.values>(block, records);
  }
};

}  // namespace
}  // namespace gpu

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::Networks, Target::cuda>(int variant, Precision precision) {
  return pick_kernels<gpu::NetworkKernels, THERMOLEARN_MODEL::Networks>(THERMOLEARN_MODEL::Networks{},
                                                                        variant, precision);
}

}  // namespace thermolearn

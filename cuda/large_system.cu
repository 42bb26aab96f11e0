// The GPU kernels for large systems. The build compiles this file once for each model.
#include THERMOLEARN_MODEL_HEADER

#include <algorithm>
#include <bit>

#include "backend/kernel_choice.hpp"
#include "cuda/large_team.cuh"
#include "cuda/observed.cuh"

namespace thermolearn {
namespace gpu {
namespace {

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1) large_start_kernel(Block block, int members) {
  using Operations = LargeSystemOperations<Physics, Real>;
  LargeTeam<Real, Physics::kForm == Form::spread> team(block, members);
  Operations::start(team, Operations::view_of(block), team.position());
}

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1)
    large_advance_kernel(Block block, int members, std::uint64_t from, std::uint64_t to) {
  using Operations = LargeSystemOperations<Physics, Real>;
  LargeTeam<Real, Physics::kForm == Form::spread> team(block, members);
  Operations::advance(team, Operations::view_of(block), team.position(), from, to);
}

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1)
    large_observe_kernel(Block block, int members, RecordLaunch records) {
  using Operations = LargeSystemOperations<Physics, Real>;
  LargeTeam<Real, Physics::kForm == Form::spread> team(block, members);
  const auto observed = Operations::observe(team, Operations::view_of(block), team.position(),
                                            records.tasks->step, records.tasks->data);
  if (team.leads()) leave_values(observed, block, records, team.position());
}

template <class Physics, class Real>
class LargeKernels {
 public:
  static KernelTable table() { return {Physics::kSizes, 1, footprint, start, advance, nullptr, record}; }

 private:
  static int members_for(std::int64_t weights) {
    constexpr int kWarp = 32;
    if (weights <= kWarp && Physics::kForm != Form::spread) return 1;
    return static_cast<int>(
        std::clamp<std::uint64_t>(std::bit_ceil<std::uint64_t>(weights / kOctet), kWarp, kThreadsPerBlock));
  }

  static Footprint footprint(const Sizes& sizes, const Extent& extent) {
    return {members_for(extent.weights) == 1 ? kThreadsPerBlock : 1,
            (extent.numbers + sizes.fields()) * std::int64_t{sizeof(Real)}, sizes.sums};
  }

  template <class Kernel, class... Arguments>
  static void launch_teams(const char* action, Kernel kernel, const Block& block, Arguments... arguments) {
    const int members = members_for(block.size);
    launch(action, kernel,
           members == 1 ? Grid{blocks_of(block.stride / kThreadsPerBlock)}
                        : Grid{blocks_of(block.stride), members},
           block, members, arguments...);
  }

  static void start(const Block& block, int /*points*/) {
    launch_teams("starting replicas", large_start_kernel<Physics, Real>, block);
  }

  static void advance(const Block& block, int /*points*/, std::uint64_t from, std::uint64_t to) {
    launch_teams("advancing replicas", large_advance_kernel<Physics, Real>, block, from, to);
  }

  static void record(const Block& block, const RecordLaunch& records) {
    launch_teams("observing replicas", large_observe_kernel<Physics, Real>, block, records);
    record_values<Real, Physics::kSizes.values>(block, records);
  }
};

}  // namespace
}  // namespace gpu

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::LargeSystems, Target::cuda>(int variant,
                                                                            Precision precision) {
  return pick_kernels<gpu::LargeKernels, THERMOLEARN_MODEL::LargeSystems>(THERMOLEARN_MODEL::LargeSystems{},
                                                                          variant, precision);
}

}  // namespace thermolearn

// The CPU kernels for large systems. The build compiles this file once for each model and instruction set.
#include THERMOLEARN_MODEL_HEADER

#include "backend/kernel_choice.hpp"
#include "cpu/large_team.hpp"

namespace thermolearn {
namespace cpu::THERMOLEARN_SIMD {
namespace {

template <class Physics, class Real>
class LargeKernels {
 public:
  static KernelTable table() { return {Physics::kSizes, 1, footprint, start, advance, observe}; }

 private:
  static constexpr int kBundled = sizeof(Real) == sizeof(float) ? 2 : 1;
  using OwnTeam = std::conditional_t<
      Physics::kForm == Form::spread, SpreadTeam<Real>,
      std::conditional_t<Physics::kForm == Form::scalar, BundledTeam<Real, kBundled>, LargeTeam<Real>>>;
  using Number = typename OwnTeam::Number;
  using Operations = LargeSystemOperations<Physics, Number>;

  static Footprint footprint(const Sizes& sizes, const Extent& extent) {
    return {OwnTeam::kReplicas, (extent.numbers + sizes.fields()) * std::int64_t{sizeof(Real)}, sizes.sums,
            true};
  }

  template <class Work>
  THERMOLEARN_INLINE static void for_each_team(const Block& block, Work work) {
    OwnTeam team(block);
    const auto view = Operations::view_of(block);
    for (int at = 0; at < block.stride; at += OwnTeam::kReplicas) {
      team.move_to(at);
      work(team, view, at);
    }
  }

  static void start(const Block& block, int /*points*/) {
    for_each_team(block, [](OwnTeam& team, const auto& view, int at) { Operations::start(team, view, at); });
  }

  static void advance(const Block& block, int /*points*/, std::uint64_t from, std::uint64_t to) {
    for_each_team(block, [=](OwnTeam& team, const auto& view, int at) {
      Operations::advance(team, view, at, from, to);
    });
  }

  static void observe(const Block& block, int /*point*/, const Observation& observation) {
    for_each_team(block, [&](OwnTeam& team, const auto& view, int at) {
      const auto observed = Operations::observe(team, view, at, observation.step, observation.record);
      Real* values = static_cast<Real*>(observation.values) + at;
      const std::int64_t stride = block.stride;
#pragma GCC unroll 32
      for (int i = 0; i < Physics::kSizes.values; ++i)
        LaneAccess<Number>::store(values + i * stride, observed[i]);
    });
  }
};

}  // namespace
}  // namespace cpu::THERMOLEARN_SIMD

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::LargeSystems, Target::THERMOLEARN_SIMD>(int variant,
                                                                                        Precision precision) {
  return pick_kernels<cpu::THERMOLEARN_SIMD::LargeKernels, THERMOLEARN_MODEL::LargeSystems>(
      THERMOLEARN_MODEL::LargeSystems{}, variant, precision);
}

}  // namespace thermolearn

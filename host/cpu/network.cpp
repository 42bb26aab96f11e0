// The CPU kernels for networks. The build compiles this file once for each model and instruction set.
#include THERMOLEARN_MODEL_HEADER

#include "backend/kernel_choice.hpp"
#include "cpu/team.hpp"

namespace thermolearn {
namespace cpu::THERMOLEARN_SIMD {
namespace {

template <class Physics, class Real>
class NetworkKernels {
 public:
  static KernelTable table() { return {Physics::kSizes, 1, footprint, start, advance, observe}; }

 private:
  using Lane = Pack<Real>;
  using Operations = NetworkOperations<Physics, Lane>;
  using OwnTeam = Team<Real, Physics::kFields>;

  /// A block holds the replicas' own numbers, once for each of their lanes, and then their weights.
  static Footprint footprint(const Sizes& /*sizes*/, const Extent& extent) {
    const NetworkLayout layout(extent.weights);
    const std::int64_t per_lane =
        Physics::kSizes.fields() + std::int64_t{layout.octets} * kOctet * Physics::kFields;
    return {layout.narrow() ? Lane::kLanes : 1, per_lane * layout.lanes * std::int64_t{sizeof(Real)},
            Physics::kSizes.sums * layout.lanes};
  }

  /// Calls work(team, scalars, at, position) for one team after another.
  template <class Work>
  static void for_each_team(const Block& block, const KernelHistograms* histograms, Work work) {
    const NetworkLayout layout(block.size);
    Block scalars = block;
    scalars.stride *= layout.lanes;
    Real* weights =
        static_cast<Real*>(block.fields) + std::int64_t{scalars.stride} * Physics::kSizes.fields();
    const std::int64_t per_replica = std::int64_t{layout.lanes} * layout.octets * kOctet * Physics::kFields;
    for (int position = 0; position < block.stride; position += footprint({}, {block.size}).granularity) {
      OwnTeam team(block, position, reinterpret_cast<Lane*>(weights + position * per_replica), histograms);
      work(team, scalars, position * layout.lanes, position);
    }
  }

  static void start(const Block& block, int /*points*/) {
    for_each_team(block, nullptr, [](OwnTeam& team, const Block& scalars, int at, int /*position*/) {
      Operations::start(team, scalars, at);
    });
  }

  static void advance(const Block& block, int /*points*/, std::uint64_t from, std::uint64_t to) {
    for_each_team(block, nullptr, [=](OwnTeam& team, const Block& scalars, int at, int /*position*/) {
      Operations::advance(team, scalars, at, from, to);
    });
  }

  static void observe(const Block& block, int /*point*/, const Observation& observation) {
    for_each_team(
        block, &observation.histograms, [&](OwnTeam& team, const Block& scalars, int at, int position) {
          const auto observed = Operations::observe(team, scalars, at, observation.step, observation.record);
          team.hand_over_counts();
          Real* values = static_cast<Real*>(observation.values) + position;
          for (int i = 0; i < Physics::kSizes.values; ++i, values += block.stride) {
            if (NetworkLayout(block.size).narrow()) {
              observed[i].store(values);
            } else {
              *values = observed[i].lanes[0];
            }
          }
        });
  }
};

}  // namespace
}  // namespace cpu::THERMOLEARN_SIMD

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::Networks, Target::THERMOLEARN_SIMD>(int variant,
                                                                                    Precision precision) {
  return pick_kernels<cpu::THERMOLEARN_SIMD::NetworkKernels, THERMOLEARN_MODEL::Networks>(
      THERMOLEARN_MODEL::Networks{}, variant, precision);
}

}  // namespace thermolearn

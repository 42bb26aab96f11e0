// A model's small systems on the GPU. The build compiles this file once for each model.
#include THERMOLEARN_MODEL_HEADER

#include "backend/kernel_choice.hpp"
#include "cuda/grids.hpp"
#include "cuda/small_system.cuh"

namespace thermolearn {
namespace gpu {
namespace {

template <class Physics, class Real>
class Kernels {
 public:
  static KernelTable table() {
    return {Physics::kSizes, kMaxFusedPoints, small_system_footprint<Real>, start, advance, nullptr, record};
  }

 private:
  static void start(const Block& block, int points) {
    launch_start(start_kernel<Physics, Real>, block, points);
  }

  static void advance(const Block& block, int points, std::uint64_t from, std::uint64_t to) {
    // Fusing pays while the noise costs more than the step; a step that draws uniforms is not such a one.
    constexpr int kWidest = Physics::template StepNoise<Real>::kUniforms > 0 ? 1 : kWidestFusion;
    launch_advance(fused<kWidest>, kWidest, block, points, from, to);
  }

  template <int Widest>
  static AdvanceKernel fused(int width) {
    if constexpr (Widest > 1) {
      if (width < Widest) return fused<Widest / 2>(width);
    }
    return advance_kernel<Physics, Real, Widest>;
  }

  static void record(const Block& block, const RecordLaunch& records) {
    launch_records(record_kernel<Observer<Physics, Real>>, Physics::kSizes.values, sizeof(Real), block,
                   records);
  }
};

}  // namespace
}  // namespace gpu

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::SmallSystems, Target::cuda>(int variant,
                                                                            Precision precision) {
  return pick_kernels<gpu::Kernels, THERMOLEARN_MODEL::SmallSystems>(THERMOLEARN_MODEL::SmallSystems{},
                                                                     variant, precision);
}

}  // namespace thermolearn

// The GPU kernels for small systems: a thread per trajectory, its state in registers during a launch. NVRTC
// compiles this too, for typed physics.
#pragma once

#include "cuda/noise.cuh"
#include "cuda/observers.cuh"
#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn::gpu {

template <class Real>
struct Draws {
  __device__ static Real normal(const Stream& stream, std::uint64_t trajectory, std::uint64_t draw) {
    return one_normal<Real>(stream, trajectory, draw);
  }
  __device__ static Real uniform(const Stream& stream, std::uint64_t trajectory, std::uint64_t draw) {
    return one_uniform<Real>(stream, trajectory, draw);
  }
};

/// One thread's noise for the steps that one draw of normals covers: a burst.
template <class Real, class Numbers, bool InMemory = false>
class Burst {
 public:
  static constexpr int kSteps = kNormalsPerDraw<Real>;
  /// Too many numbers to leave the physics its registers. They wait in local memory, where steps index them.
  static constexpr bool kIsWide =
      InMemory || (Numbers::kNormals + Numbers::kUniforms) * kSteps * sizeof(Real) > 384;

  __device__ __forceinline__ Burst(NoiseSource source, std::uint64_t trajectory, std::uint64_t burst,
                                   Purpose for_normals = Purpose::step_normal,
                                   Purpose for_uniforms = Purpose::step_uniform) {
    constexpr int kUniformDraws = kSteps / kUniformsPerDraw<Real>;
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Numbers::kNormals; ++i) {
      draw_normals({source, for_normals, static_cast<std::uint32_t>(i)}, trajectory, burst, numbers_[i]);
    }
    THERMOLEARN_UNROLL
    for (int i = 0; i < Numbers::kUniforms; ++i) {
      THERMOLEARN_UNROLL
      for (int part = 0; part < kUniformDraws; ++part) {
        draw_uniforms({source, for_uniforms, static_cast<std::uint32_t>(i)}, trajectory,
                      burst * kUniformDraws + part,
                      &numbers_[Numbers::kNormals + i][part * kUniformsPerDraw<Real>]);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ auto at(int step, const Spare<Draws<Real>>& spare) const {
    if constexpr (kIsWide) {
      return NoiseWithSpare<InPlace, Spare<Draws<Real>>>{
          {{numbers_, step}, {numbers_ + Numbers::kNormals, step}}, spare};
    } else {
      NoiseWithSpare<Numbers, Spare<Draws<Real>>> noise;
      noise.spare = spare;
      THERMOLEARN_UNROLL
      for (int i = 0; i < Numbers::kNormals; ++i) noise.normal[i] = numbers_[i][step];
      THERMOLEARN_UNROLL
      for (int i = 0; i < Numbers::kUniforms; ++i) noise.uniform[i] = numbers_[Numbers::kNormals + i][step];
      return noise;
    }
  }

  __device__ __forceinline__ void join_steps(NoiseSource source, std::uint64_t trajectory,
                                             std::uint64_t burst) {
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Numbers::kNormals; ++i) {
      const auto normals = draw_joined_normals<Real>(
          {source, Purpose::step_normal, static_cast<std::uint32_t>(i)}, trajectory, burst);
      THERMOLEARN_UNROLL
      for (int step = 0; step < kSteps; ++step) numbers_[i][step] = normals[step];
    }
  }

  /// Drops the first step's numbers. Registers cannot be indexed at run time, but they can be shifted.
  __device__ __forceinline__ void shift() {
    THERMOLEARN_UNROLL
    for (auto& component : numbers_) {
      THERMOLEARN_UNROLL
      for (int step = 1; step < kSteps; ++step) component[step - 1] = component[step];
    }
  }

 private:
  struct Column {
    const Real (*rows)[kSteps];
    int step;
    __device__ __forceinline__ Real operator[](int component) const { return rows[component][step]; }
  };
  struct InPlace {
    Column normal;
    Column uniform;
  };

  static constexpr int kUnrolled = kIsWide ? 2 : 128;

  Real numbers_[Numbers::kNormals + Numbers::kUniforms][kSteps];
};

__device__ __forceinline__ int position_in_block() {
  return static_cast<int>(blockIdx.x * kThreadsPerBlock + threadIdx.x);
}

template <class Physics, class Real>
__global__ void __launch_bounds__(kThreadsPerBlock, 1) start_kernel(Block block, int points) {
  const int at = position_in_block();
  const Burst<Real, typename Physics::template StartNoise<Real>> noise(
      block.noise, block.first_trajectory + at, 0, Purpose::start_normal, Purpose::start_uniform);
  const Spare<Draws<Real>> spare{block.noise, Purpose::start_spare_normal, Purpose::start_spare_uniform,
                                 block.first_trajectory + at, 0};
  for (int point = 0; point < points; ++point) {
    SmallSystemOperations<Physics, Real>::start({block, point}, at, noise.at(0, spare));
  }
}

/// One thread's trajectory at `Points` sweep points, which share its noise.
template <class Physics, class Real, int Points>
class FusedTrajectories {
 public:
  using Operations = SmallSystemOperations<Physics, Real>;
  using Controls = typename Physics::template Control<Real>[Points][kFlushSteps];

  __device__ __forceinline__ FusedTrajectories(const Block& block, int first_point)
      : block_(block), first_point_(first_point), at_(position_in_block()) {
    THERMOLEARN_UNROLL
    for (int point = 0; point < Points; ++point) {
      constants_[point] = Physics::template constants<Real>(view(point).parameters());
      Operations::load(view(point), at_, trajectories_[point]);
    }
  }

  [[nodiscard]] __device__ __forceinline__ typename Operations::View view(int point) const {
    return {block_, first_point_ + point};
  }

  /// Takes steps `from` to `to` of the kFlushSteps that make up a period.
  __device__ __forceinline__ void advance(std::uint64_t period, int from, int to, const Controls& controls) {
    constexpr int kSteps = StepBurst::kSteps;
    while (from < to) {
      if (StepBurst::kIsWide || from % kSteps != 0 || to - from < kSteps || block_.noise.joins_steps) {
        from = take_part_of_burst(period, from, to, controls);
        continue;
      }
      int burst = from / kSteps;
#pragma unroll 1
      for (; burst < to / kSteps; ++burst) {
        const StepBurst noise = draw(period, burst);
        THERMOLEARN_UNROLL
        for (int i = 0; i < kSteps; ++i) step(controls, period, burst * kSteps + i, noise, i);
      }
      from = burst * kSteps;
    }
    if (to == kFlushSteps) {
      THERMOLEARN_UNROLL
      for (int point = 0; point < Points; ++point) Operations::flush(view(point), at_, trajectories_[point]);
    }
  }

  __device__ __forceinline__ void store() const {
    THERMOLEARN_UNROLL
    for (int point = 0; point < Points; ++point) Operations::store(view(point), at_, trajectories_[point]);
  }

 private:
  using StepNoise = typename Physics::template StepNoise<Real>;
  using StepBurst = Burst<Real, StepNoise, KeepsStateInMemory<Physics>>;

  [[nodiscard]] __device__ __forceinline__ static std::uint64_t index_of(std::uint64_t period, int burst) {
    return period * (kFlushSteps / StepBurst::kSteps) | static_cast<std::uint32_t>(burst);
  }

  /// Not for wide bursts: the compiler copies what is returned, through registers.
  [[nodiscard]] __device__ __forceinline__ StepBurst draw(std::uint64_t period, int burst) const {
    return {block_.noise, block_.first_trajectory + at_, index_of(period, burst)};
  }

  __device__ __forceinline__ void step(const Controls& controls, std::uint64_t period, int index,
                                       const StepBurst& burst, int in_burst) {
    const auto noise =
        burst.at(in_burst, {block_.noise, Purpose::step_spare_normal, Purpose::step_spare_uniform,
                            block_.first_trajectory + at_, period * kFlushSteps + index});
    THERMOLEARN_UNROLL
    for (int point = 0; point < Points; ++point)
      Physics::step(trajectories_[point], constants_[point], controls[point][index], noise);
  }

  /// For records that fall inside a burst, joined steps and wide bursts. Returns the step reached.
  __device__ __forceinline__ int take_part_of_burst(std::uint64_t period, int from, int to,
                                                    const Controls& controls) {
    StepBurst noise(block_.noise, block_.first_trajectory + at_, index_of(period, from / StepBurst::kSteps));
    if (block_.noise.joins_steps)
      noise.join_steps(block_.noise, block_.first_trajectory + at_,
                       (period * kFlushSteps + from) / StepBurst::kSteps);
    int index = from - from % StepBurst::kSteps;
    const int stop = to < index + StepBurst::kSteps ? to : index + StepBurst::kSteps;
#pragma unroll 1
    for (; index < stop; ++index) {
      if (index >= from)
        step(controls, period, index, noise, StepBurst::kIsWide ? index % StepBurst::kSteps : 0);
      if constexpr (!StepBurst::kIsWide) noise.shift();
    }
    return stop;
  }

  const Block& block_;
  int first_point_;
  int at_;
  typename Physics::template Constants<Real> constants_[Points];
  typename Operations::Trajectory trajectories_[Points];
};

/// The threads of a block work out a period's controls together, one step each, and then all read them.
/// Asking for only one block per multiprocessor keeps the compiler from trading spills for occupancy.
template <class Physics, class Real, int Points>
__global__ void __launch_bounds__(kThreadsPerBlock, 1)
    advance_kernel(Block block, int first_point, std::uint64_t from, std::uint64_t to) {
  static_assert(kThreadsPerBlock == kFlushSteps);
  using Fused = FusedTrajectories<Physics, Real, Points>;
  alignas(16) __shared__ typename Fused::Controls controls;

  Fused trajectories(block, first_point + Points * static_cast<int>(blockIdx.y));
  for (std::uint64_t period = from / kFlushSteps; period * kFlushSteps < to; ++period) {
    const std::uint64_t first = period * kFlushSteps;
    __syncthreads();
    THERMOLEARN_UNROLL
    for (int point = 0; point < Points; ++point) {
      controls[point][threadIdx.x] = Physics::template control<Real>(
          trajectories.view(point).parameters(), static_cast<double>(first + threadIdx.x));
    }
    __syncthreads();
    trajectories.advance(period, from > first ? static_cast<int>(from - first) : 0,
                         to - first < kFlushSteps ? static_cast<int>(to - first) : kFlushSteps, controls);
  }
  trajectories.store();
}

}  // namespace thermolearn::gpu

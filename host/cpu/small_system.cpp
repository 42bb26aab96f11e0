// The CPU kernels for small systems: a SIMD lane per trajectory. The build compiles this file once for each
// model and instruction set.
#include THERMOLEARN_MODEL_HEADER

#include "backend/kernel_choice.hpp"
#include "cpu/column.hpp"
#include "cpu/tile.hpp"

namespace thermolearn {
namespace cpu::THERMOLEARN_SIMD {
namespace {

template <class Real>
struct Draws {
  static auto normal(const Stream& stream, std::uint64_t trajectory, std::uint64_t index) {
    return one_normal<Real>(stream, trajectory, index);
  }
  static auto uniform(const Stream& stream, std::uint64_t trajectory, std::uint64_t index) {
    return one_uniform<Real>(stream, trajectory, index);
  }
};

/// A tile's noise for the steps between two multiples of kNoiseSteps.
template <class Real, class Numbers>
class NoiseBuffer {
 public:
  void fill(const Block& block, int tile, Purpose for_normals, Purpose for_uniforms, std::uint64_t from,
            std::uint64_t to) {
    const bool joins = block.noise.joins_steps && for_normals == Purpose::step_normal;
    for (int component = 0; component < Numbers::kNormals; ++component) {
      fill_component<kNormalsPerDraw<Real>>(joins ? fill_joined_normals<Real> : fill_normals<Real>,
                                            {block.noise, for_normals, static_cast<std::uint32_t>(component)},
                                            block.first_trajectory + tile, from, to, numbers_[component]);
    }
    for (int component = 0; component < Numbers::kUniforms; ++component) {
      fill_component<kUniformsPerDraw<Real>>(
          fill_uniforms<Real>, {block.noise, for_uniforms, static_cast<std::uint32_t>(component)},
          block.first_trajectory + tile, from, to, numbers_[Numbers::kNormals + component]);
    }
  }

  /// `row` is the step modulo kNoiseSteps.
  [[nodiscard]] THERMOLEARN_INLINE auto at(int row, int position, const Spare<Draws<Real>>& spare) const {
    NoiseWithSpare<Numbers, Spare<Draws<Real>>> noise{{}, spare};
    THERMOLEARN_UNROLL
    for (int i = 0; i < Numbers::kNormals; ++i)
      noise.normal[i] = Pack<Real>::load(&numbers_[i][row][position]);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Numbers::kUniforms; ++i) {
      noise.uniform[i] = Pack<Real>::load(&numbers_[Numbers::kNormals + i][row][position]);
    }
    return noise;
  }

 private:
  using Rows = Real[kNoiseSteps][kTileLanes<Real>];

  template <int PerDraw, class Fill>
  static void fill_component(Fill fill, const Stream& stream, std::uint64_t first_trajectory,
                             std::uint64_t from, std::uint64_t to, Rows& rows) {
    const std::uint64_t first_draw = from / PerDraw;
    const auto draws = static_cast<int>((to - 1) / PerDraw - first_draw + 1);
    fill(stream, first_trajectory, first_draw, draws, rows[first_draw * PerDraw % kNoiseSteps]);
  }

  alignas(kRegisterBytes) Rows numbers_[Numbers::kNormals + Numbers::kUniforms];
};

/// The first multiple of `period` after `from`, or `to` if that comes sooner.
THERMOLEARN_INLINE std::uint64_t next_stop(std::uint64_t from, std::uint64_t period, std::uint64_t to) {
  const std::uint64_t multiple = (from / period + 1) * period;
  return multiple < to ? multiple : to;
}

template <class Physics, class Real>
class Kernels {
 public:
  static KernelTable table() {
    return {Physics::kSizes, kMaxFusedPoints, footprint, start, advance, observe};
  }

 private:
  using Lane = Pack<Real>;
  using Operations = SmallSystemOperations<Physics, Lane>;
  using View = typename Operations::View;
  using Control = typename Physics::template Control<Real>;
  using StepBuffer = NoiseBuffer<Real, typename Physics::template StepNoise<Lane>>;

  /// The whole tile steps together if its state leaves half of the registers free.
  static constexpr int kRegisters = kRegisterBytes == 64 ? 32 : 16;
  static constexpr int kInterleaved =
      (Physics::kSizes.moving + Physics::kSizes.sums) * kTileRegisters <= kRegisters / 2 ? kTileRegisters
                                                                                         : kTileRegisters / 2;

  static Footprint footprint(const Sizes& /*sizes*/, const Extent& /*extent*/) {
    return {kTileLanes<Real> < kGroups ? kGroups : kTileLanes<Real>, Operations::kFieldBytes,
            Physics::kSizes.sums};
  }

  static void start(const Block& block, int points) {
    NoiseBuffer<Real, typename Physics::template StartNoise<Lane>> noise;
    for (int tile = 0; tile < block.stride; tile += kTileLanes<Real>) {
      noise.fill(block, tile, Purpose::start_normal, Purpose::start_uniform, 0, 1);
      for (int point = 0; point < points; ++point) {
        const View view(block, point);
        for (int position = 0; position < kTileLanes<Real>; position += Lane::kLanes) {
          const Spare<Draws<Real>> spare{block.noise, Purpose::start_spare_normal,
                                         Purpose::start_spare_uniform,
                                         block.first_trajectory + tile + position, 0};
          Operations::start(view, tile + position, noise.at(0, position, spare));
        }
      }
    }
  }

  static void advance(const Block& block, int points, std::uint64_t from, std::uint64_t to) {
    Control controls[kMaxFusedPoints][kFlushSteps];
    for (std::uint64_t stop = 0; from < to; from = stop) {
      stop = next_stop(from, kFlushSteps, to);
      for (int point = 0; point < points; ++point) {
        const auto parameters = View(block, point).parameters();
        const auto first_step = static_cast<double>(from);
        for (int i = 0; i < static_cast<int>(stop - from); ++i) {
          controls[point][i] = Physics::template control<Real>(parameters, first_step + i);
        }
      }
      for (int tile = 0; tile < block.stride; tile += kTileLanes<Real>)
        advance_tile(block, points, tile, from, stop, controls);
    }
  }

  /// Draws the noise once and uses it for every point.
  static void advance_tile(const Block& block, int points, int tile, std::uint64_t from, std::uint64_t to,
                           const Control (*controls)[kFlushSteps]) {
    StepBuffer noise;
    for (std::uint64_t first = from, stop = 0; first < to; first = stop) {
      stop = next_stop(first, kNoiseSteps, to);
      noise.fill(block, tile, Purpose::step_normal, Purpose::step_uniform, first, stop);
      for (int point = 0; point < points; ++point) {
        for (int position = 0; position < kTileLanes<Real>; position += kInterleaved * Lane::kLanes) {
          take_steps(block, View(block, point), tile, position, first, stop, &controls[point][first - from],
                     noise);
        }
      }
    }
    for (int point = 0; point < points && to % kFlushSteps == 0; ++point) flush(View(block, point), tile);
  }

  static void flush(const View& view, int tile) {
    for (int at = tile; at < tile + kTileLanes<Real>; at += Lane::kLanes) {
      typename Operations::Trajectory trajectory;
      Operations::load(view, at, trajectory);
      Operations::flush(view, at, trajectory);
      Operations::store(view, at, trajectory);
    }
  }

  /// Out of line, so that nothing around it competes for its registers.
  [[gnu::noinline]] static void take_steps(const Block& block, const View& view, int tile, int position,
                                           std::uint64_t from, std::uint64_t to, const Control* controls,
                                           const StepBuffer& noise) {
    const auto constants = Physics::template constants<Real>(view.parameters());
    const int at = tile + position;
    typename Operations::Trajectory trajectories[kInterleaved];
    THERMOLEARN_UNROLL
    for (int i = 0; i < kInterleaved; ++i) Operations::load(view, at + i * Lane::kLanes, trajectories[i]);

    const auto first_row = static_cast<int>(from % kNoiseSteps);
    for (int step = 0; step < static_cast<int>(to - from); ++step) {
      THERMOLEARN_UNROLL
      for (int i = 0; i < kInterleaved; ++i) {
        const Spare<Draws<Real>> spare{block.noise, Purpose::step_spare_normal, Purpose::step_spare_uniform,
                                       block.first_trajectory + at + i * Lane::kLanes, from + step};
        Physics::step(trajectories[i], constants, controls[step],
                      noise.at(first_row + step, position + i * Lane::kLanes, spare));
      }
    }

    THERMOLEARN_UNROLL
    for (int i = 0; i < kInterleaved; ++i) Operations::store(view, at + i * Lane::kLanes, trajectories[i]);
  }

  static void observe(const Block& block, int point, const Observation& observation) {
    const View view(block, point);
    const auto parameters = view.parameters();  // a copy cannot alias the values
    for (int at = 0; at < block.stride; at += Lane::kLanes) {
      const auto observed = Operations::observe(Operations::load_whole(view, at), parameters,
                                                observation.step, observation.record);
      Real* values = static_cast<Real*>(observation.values) + at;
      THERMOLEARN_UNROLL
      for (int i = 0; i < Physics::kSizes.values; ++i)
        observed[i].store(values + std::int64_t{block.stride} * i);
    }
  }
};

}  // namespace
}  // namespace cpu::THERMOLEARN_SIMD

template <>
KernelTable compiled_kernels<THERMOLEARN_MODEL::SmallSystems, Target::THERMOLEARN_SIMD>(int variant,
                                                                                        Precision precision) {
  return pick_kernels<cpu::THERMOLEARN_SIMD::Kernels, THERMOLEARN_MODEL::SmallSystems>(
      THERMOLEARN_MODEL::SmallSystems{}, variant, precision);
}

}  // namespace thermolearn

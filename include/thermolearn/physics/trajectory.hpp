// A trajectory's own numbers, and how kernels start, load and store them. For a small system they are its
// whole state; a network also has its weights. docs/architecture.md describes what a Physics class provides.
#pragma once

#include "thermolearn/physics/kernel_table.hpp"

namespace thermolearn {

template <class Lane, int Normals, int Uniforms>
struct Noise {
  static constexpr int kNormals = Normals;
  static constexpr int kUniforms = Uniforms;
  Array<Lane, Normals> normal;
  Array<Lane, Uniforms> uniform;
};

/// A small system's noise, with `spare` for what cannot know in advance how many numbers it needs:
/// spare.normal(n) and spare.uniform(n) are independent for each n below 2^24.
template <class Numbers, class SpareNumbers>
struct NoiseWithSpare : Numbers {
  SpareNumbers spare;
};

/// `Draws` is the back end's: it has normal and uniform(stream, first trajectory, draw).
template <class Draws>
struct Spare {
  NoiseSource source;
  Purpose for_normals;
  Purpose for_uniforms;
  std::uint64_t trajectory;
  std::uint64_t step;

  [[nodiscard]] THERMOLEARN_DEVICE auto normal(std::uint32_t index) const {
    return Draws::normal({source, for_normals, index}, trajectory, step);
  }
  [[nodiscard]] THERMOLEARN_DEVICE auto uniform(std::uint32_t index) const {
    return Draws::uniform({source, for_uniforms, index}, trajectory, step);
  }
};

template <class Lane, int Moving, int Fixed, int Sums>
struct TrajectoryState {
  Array<Lane, Moving> moving;
  Array<Lane, Fixed> fixed;
  Array<Lane, Sums> sums;
};

template <class Physics, class Lane>
using TrajectoryOf =
    TrajectoryState<Lane, Physics::kSizes.moving, Physics::kSizes.fixed, Physics::kSizes.sums>;

/// One point's part of a block.
template <class Physics, class Real>
class PointView {
 public:
  THERMOLEARN_INLINE PointView(const Block& block, int point)
      : parameters_(reinterpret_cast<const typename Physics::Parameters*>(block.parameters) + point),
        stride_(block.stride),
        fields_(static_cast<Real*>(block.fields) + stride_ * Physics::kSizes.fields() * point),
        totals_(block.totals + stride_ * Physics::kSizes.sums * point) {}

  [[nodiscard]] THERMOLEARN_INLINE const auto& parameters() const { return *parameters_; }
  [[nodiscard]] THERMOLEARN_INLINE Real* moving(int index) const { return fields_ + stride_ * index; }
  [[nodiscard]] THERMOLEARN_INLINE Real* fixed(int index) const {
    return moving(Physics::kSizes.moving + index);
  }
  [[nodiscard]] THERMOLEARN_INLINE Real* sums(int index) const {
    return fixed(Physics::kSizes.fixed + index);
  }
  [[nodiscard]] THERMOLEARN_INLINE double* totals(int index) const { return totals_ + stride_ * index; }

 private:
  const typename Physics::Parameters* parameters_;
  std::int64_t stride_;
  Real* fields_;
  double* totals_;
};

/// How a lane type reaches memory. The CPU specialises this for its SIMD registers.
template <class Lane>
struct LaneAccess {
  using Real = Lane;
  THERMOLEARN_INLINE static Lane load(const Real* address) { return *address; }
  THERMOLEARN_INLINE static void store(Real* address, Lane value) { *address = value; }
  THERMOLEARN_INLINE static Lane load_total(const double* address) { return static_cast<Lane>(*address); }
  THERMOLEARN_INLINE static void clear_total(double* address) { *address = 0; }
  THERMOLEARN_INLINE static void add_to_total(double* address, Lane value) { *address += value; }
};

template <class Physics>
concept KeepsStateInMemory = Physics::kStateInMemory;

/// What happens to the trajectories of one lane, at position `at` of a block, on either back end.
template <class Physics, class Lane>
struct LaneOperations {
  using Access = LaneAccess<Lane>;
  using Real = typename Access::Real;
  using View = PointView<Physics, Real>;
  using Trajectory = TrajectoryOf<Physics, Lane>;
  /// Unrolled, a large state's addresses alone would fill a GPU thread's registers.
  static constexpr int kUnrolled = KeepsStateInMemory<Physics> ? 4 : 256;

  THERMOLEARN_INLINE static void store_first(const View& view, int at, const Trajectory& trajectory) {
    store(view, at, trajectory);
    for (int i = 0; i < Physics::kSizes.fixed; ++i) Access::store(view.fixed(i) + at, trajectory.fixed[i]);
    for (int i = 0; i < Physics::kSizes.sums; ++i) Access::clear_total(view.totals(i) + at);
  }

  /// Loads what a step needs.
  THERMOLEARN_INLINE static void load(const View& view, int at, Trajectory& trajectory) {
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Physics::kSizes.moving; ++i) trajectory.moving[i] = Access::load(view.moving(i) + at);
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Physics::kSizes.sums; ++i) trajectory.sums[i] = Access::load(view.sums(i) + at);
  }

  THERMOLEARN_INLINE static void store(const View& view, int at, const Trajectory& trajectory) {
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Physics::kSizes.moving; ++i) Access::store(view.moving(i) + at, trajectory.moving[i]);
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Physics::kSizes.sums; ++i) Access::store(view.sums(i) + at, trajectory.sums[i]);
  }

  THERMOLEARN_INLINE static void flush(const View& view, int at, Trajectory& trajectory) {
    THERMOLEARN_UNROLL_BY(kUnrolled)
    for (int i = 0; i < Physics::kSizes.sums; ++i) {
      Access::add_to_total(view.totals(i) + at, trajectory.sums[i]);
      trajectory.sums[i] = Lane(0);
    }
  }

  THERMOLEARN_INLINE static Trajectory load_without_totals(const View& view, int at) {
    Trajectory trajectory{};
    load(view, at, trajectory);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.fixed; ++i) trajectory.fixed[i] = Access::load(view.fixed(i) + at);
    return trajectory;
  }

  /// Loads what a record needs. Nothing is stored back, so records do not alter paths.
  THERMOLEARN_INLINE static Trajectory load_whole(const View& view, int at) {
    Trajectory trajectory = load_without_totals(view, at);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) {
      trajectory.sums[i] = trajectory.sums[i] + Access::load_total(view.totals(i) + at);
    }
    return trajectory;
  }
};

/// The parts of a small system's kernels that do not depend on the hardware.
template <class Physics, class Lane>
struct SmallSystemOperations : LaneOperations<Physics, Lane> {
  using Base = LaneOperations<Physics, Lane>;

  static constexpr std::int64_t kFieldBytes = Physics::kSizes.fields() * sizeof(typename Base::Real);

  template <class Numbers>
  THERMOLEARN_DEVICE static void start(const typename Base::View& view, int at, const Numbers& noise) {
    typename Base::Trajectory trajectory{};
    Physics::start(trajectory, view.parameters(), noise);
    Base::store_first(view, at, trajectory);
  }

  THERMOLEARN_INLINE static Array<Lane, Physics::kSizes.values> observe(
      const typename Base::Trajectory& trajectory, const typename Physics::Parameters& parameters,
      std::uint64_t step, const double* record) {
    return Physics::observe(trajectory, parameters, static_cast<double>(step),
                            *reinterpret_cast<const typename Physics::Record*>(record));
  }
};

}  // namespace thermolearn

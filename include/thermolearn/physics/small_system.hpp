// The contract between a small system's physics and the kernels that run it. docs/architecture.md describes
// what a Physics class provides; models/single_weight.hpp is the example.
#pragma once

#include "thermolearn/physics/portable.hpp"
#include "thermolearn/physics/random.hpp"

namespace thermolearn {

/// Running sums move into doubles whenever the step count is a multiple of this, wherever launches end.
inline constexpr int kFlushSteps = 256;

/// The most sweep points that one draw of noise drives.
inline constexpr int kMaxFusedPoints = 16;

/// How many numbers of each kind a trajectory has.
struct Sizes {
  int moving = 0;  // changed by a step
  int fixed = 0;   // set at the start, and read only by records
  int sums = 0;    // accumulated along the way
  int values = 0;  // reported at a record

  [[nodiscard]] THERMOLEARN_INLINE constexpr int fields() const { return moving + fixed + sums; }
};

template <class Lane, int Normals, int Uniforms>
struct Noise {
  static constexpr int kNormals = Normals;
  static constexpr int kUniforms = Uniforms;
  Array<Lane, Normals> normal;
  Array<Lane, Uniforms> uniform;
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

/// A model's Physics classes. The host picks one by its position here.
template <class... Physics>
struct Variants {};

/// Trajectories in flight, for all the points of a job. The pointers are into the back end's memory, and this
/// memory is all the state there is between two launches.
struct Block {
  NoiseSource noise;
  std::uint64_t first_trajectory = 0;  // a multiple of the stride's granularity, and of kGroups
  int stride = 0;                      // trajectories, padded to whole tiles
  const double* parameters = nullptr;  // a Physics::Parameters for each point
  void* fields = nullptr;              // Real [point][moving, fixed, sums since the last flush][stride]
  double* totals = nullptr;            // [point][flushed sums][stride]
};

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

/// What happens to the trajectories of one lane, at position `at` of a block, on either back end.
template <class Physics, class Lane>
struct LaneOperations {
  using Access = LaneAccess<Lane>;
  using Real = typename Access::Real;
  using View = PointView<Physics, Real>;
  using Trajectory = TrajectoryOf<Physics, Lane>;

  THERMOLEARN_INLINE static void start(const View& view, int at,
                                       const typename Physics::template StartNoise<Lane>& noise) {
    Trajectory trajectory{};
    Physics::start(trajectory, view.parameters(), noise);
    store(view, at, trajectory);
    for (int i = 0; i < Physics::kSizes.fixed; ++i) Access::store(view.fixed(i) + at, trajectory.fixed[i]);
    for (int i = 0; i < Physics::kSizes.sums; ++i) Access::clear_total(view.totals(i) + at);
  }

  /// Loads what a step needs.
  THERMOLEARN_INLINE static void load(const View& view, int at, Trajectory& trajectory) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.moving; ++i) trajectory.moving[i] = Access::load(view.moving(i) + at);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) trajectory.sums[i] = Access::load(view.sums(i) + at);
  }

  THERMOLEARN_INLINE static void store(const View& view, int at, const Trajectory& trajectory) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.moving; ++i) Access::store(view.moving(i) + at, trajectory.moving[i]);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) Access::store(view.sums(i) + at, trajectory.sums[i]);
  }

  THERMOLEARN_INLINE static void flush(const View& view, int at, Trajectory& trajectory) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) {
      Access::add_to_total(view.totals(i) + at, trajectory.sums[i]);
      trajectory.sums[i] = Lane(0);
    }
  }

  /// Writes the model's values to values[value][stride]. It changes no state, so records do not alter paths.
  THERMOLEARN_INLINE static void observe(const Block& block, int point, int at, std::uint64_t step,
                                         const double* record, Real* values) {
    const View view(block, point);
    Trajectory trajectory{};
    load(view, at, trajectory);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.fixed; ++i) trajectory.fixed[i] = Access::load(view.fixed(i) + at);
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) {
      trajectory.sums[i] = trajectory.sums[i] + Access::load_total(view.totals(i) + at);
    }
    const auto observed = Physics::observe(trajectory, view.parameters(), static_cast<double>(step),
                                           *reinterpret_cast<const typename Physics::Record*>(record));
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.values; ++i) {
      Access::store(values + std::int64_t{block.stride} * i + at, observed[i]);
    }
  }
};

/// One Physics class, compiled for one precision and one kind of hardware.
struct SmallSystemKernels {
  Sizes sizes;
  void (*start)(const Block& block, int points);
  /// Takes the first `points` points from step `from` to step `to`.
  void (*advance)(const Block& block, int points, std::uint64_t from, std::uint64_t to);
  void (*observe)(const Block& block, int point, std::uint64_t step, const double* record, void* values);
};

}  // namespace thermolearn

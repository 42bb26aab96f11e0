// What record.cuh observes a small system through.
#pragma once

#include "cuda/record.cuh"
#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn::gpu {

/// A copy cannot alias what a kernel writes, so what is computed from it leaves the loop. A table is too
/// large.
template <class T, bool Small = sizeof(T) <= 256>
struct Held {
  using Type = T;
};

template <class T>
struct Held<T, false> {
  using Type = const T&;
};

template <class Physics, class Precision>
class Observer {
 public:
  using Real = Precision;
  using Operations = SmallSystemOperations<Physics, Real>;
  static constexpr int kValues = Physics::kSizes.values;

  __device__ __forceinline__ Observer(const Block& block, const RecordLaunch& /*records*/,
                                      const RecordTask& task)
      : view_(block, task.point), parameters_(view_.parameters()), step_(task.step), record_(task.data) {}

  /// Nothing is computed from what is loaded, so the thread does not wait for it yet.
  struct Loaded {
    typename Operations::Trajectory trajectory;
    Array<double, Physics::kSizes.sums> totals;
  };
  static constexpr bool kIsLight = sizeof(Real) == sizeof(float) && sizeof(Loaded) <= 40;

  [[nodiscard]] __device__ __forceinline__ Loaded load(int at) const {
    Loaded loaded{Operations::load_without_totals(view_, at), {}};
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i) loaded.totals[i] = view_.totals(i)[at];
    return loaded;
  }

  [[nodiscard]] __device__ __forceinline__ auto observe(Loaded loaded) const {
    THERMOLEARN_UNROLL
    for (int i = 0; i < Physics::kSizes.sums; ++i)
      loaded.trajectory.sums[i] += static_cast<Real>(loaded.totals[i]);
    return Operations::observe(loaded.trajectory, parameters_, step_, record_);
  }

 private:
  typename Operations::View view_;
  typename Held<typename Physics::Parameters>::Type parameters_;
  std::uint64_t step_;
  const double* record_;
};

/// The same for typed physics with so many numbers that each is loaded only where it is needed.
template <class Physics, class Precision>
class InPlaceObserver {
 public:
  using Real = Precision;
  static constexpr int kValues = Physics::kSizes.values;
  static constexpr bool kValuesInMemory = Physics::kValuesInMemory;
  static constexpr bool kIsLight = false;

  __device__ __forceinline__ InPlaceObserver(const Block& block, const RecordLaunch& /*records*/,
                                             const RecordTask& task)
      : view_(block, task.point), stride_(block.stride), step_(task.step), record_(task.data) {}

  using Loaded = int;

  [[nodiscard]] __device__ __forceinline__ static int load(int at) { return at; }

  /// A copy of the values would pass through the registers all at once.
  [[nodiscard]] __device__ __forceinline__ const Array<Real, kValues>& observe(int at) {
    const State state{{view_.moving(0) + at, stride_},
                      {view_.fixed(0) + at, stride_},
                      {{view_.sums(0) + at, stride_}, {view_.totals(0) + at, stride_}}};
    Physics::find_values(values_, state, view_.parameters(), static_cast<double>(step_), *record_);
    return values_;
  }

 private:
  struct Sums {
    Strided<Real> recent;
    Strided<double> totals;
    __device__ __forceinline__ Real operator[](int i) const {
      return recent[i] + static_cast<Real>(totals[i]);
    }
  };
  struct State {
    Strided<Real> moving;
    Strided<Real> fixed;
    Sums sums;
  };

  PointView<Physics, Real> view_;
  std::int64_t stride_;
  std::uint64_t step_;
  const double* record_;
  Array<Real, kValues> values_;
};

}  // namespace thermolearn::gpu

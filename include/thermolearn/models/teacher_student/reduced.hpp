// Online learning with Gaussian inputs, exactly, in four dimensions at any N >= 3.
//
// The state is the teacher's length, the student's component along the teacher, and the length of the rest of
// the student. Inputs and noise are isotropic, so a step needs their components in that plane and only the
// lengths of the rest: input = (n, n, chi_(N-2), 0) and noise = (n, n, n, chi_(N-3)).
#pragma once

#include "thermolearn/models/teacher_student/lesson.hpp"

namespace thermolearn::teacher_student {

/// `Extended` adds label noise, field noise and a drifting teacher.
template <bool Extended>
struct Reduced {
  using Parameters = teacher_student::Parameters;
  using Record = teacher_student::Record;

  enum Moving { kAlong, kAcross, kTeacherLength, kRescalings };
  // For the histograms: a direction and a labelled example, which stay isotropic as the plane turns.
  enum Fixed {
    kDirection = kOrderCount,
    kProbeAlong,
    kProbeAcross,
    kProbeNormal,
    kProbeUniform,
    kFixedCount
  };
  enum Sum { kLearningHeat };
  static constexpr Sizes kSizes{.moving = 4, .fixed = kFixedCount, .sums = 1, .values = kValueCount};

  template <class Lane>
  using StartNoise = Noise<Lane, 8, 4>;
  template <class Lane>
  using StepNoise = Noise<Lane, Extended ? 11 : 7, Extended ? 4 : 2>;

  template <class Real>
  struct Constants {
    Constants() = default;
    THERMOLEARN_INLINE explicit Constants(const Parameters& given)
        : parameters(given),
          lesson(given),
          per_root_size(1 / given.root_size),
          beyond_plane(given.size - 2),
          beyond_input(given.size - 3) {}
    Parameters parameters;
    Lesson<Real> lesson;
    Real per_root_size;
    ChiSquare beyond_plane;
    ChiSquare beyond_input;
  };

  template <class Real>
  struct Control {};

  template <class Real>
  THERMOLEARN_INLINE static Constants<Real> constants(const Parameters& parameters) {
    return Constants<Real>(parameters);
  }

  template <class Real>
  THERMOLEARN_INLINE static Control<Real> control(const Parameters& /*parameters*/, double /*step*/) {
    return {};
  }

  template <class Trajectory, class Numbers>
  THERMOLEARN_DEVICE static void start(Trajectory& state, const Parameters& parameters,
                                       const Numbers& noise) {
    const auto& normal = noise.normal;
    const ChiSquare beyond_one(parameters.size - 1);
    state.moving[kTeacherLength] =
        sqrt(ChiSquare(parameters.size)(normal[0], noise.uniform[0], noise.spare, 0));
    state.moving[kAlong] = normal[1];
    state.moving[kAcross] = sqrt(beyond_one(normal[2], noise.uniform[1], noise.spare, 1));
    const auto first = order(state, parameters);
    for (int i = 0; i < kOrderCount; ++i) state.fixed[i] = first[i];
    state.fixed[kDirection] =
        normal[3] / sqrt(normal[3] * normal[3] + beyond_one(normal[4], noise.uniform[2], noise.spare, 2));
    state.fixed[kProbeAlong] = normal[5];
    state.fixed[kProbeAcross] = normal[6];
    state.fixed[kProbeNormal] = normal[7];
    state.fixed[kProbeUniform] = noise.uniform[3];
  }

  template <class Lane, int... Counts, class Real, class Numbers>
  THERMOLEARN_DEVICE static void step(TrajectoryState<Lane, Counts...>& state,
                                      const Constants<Real>& constants, const Control<Real>& /*control*/,
                                      const Numbers& noise) {
    const Parameters& parameters = constants.parameters;
    const Lesson<Real> lesson = constants.lesson.in_step(noise.spare.step);
    const auto& normal = noise.normal;
    const Lane input[] = {normal[0], normal[1],
                          sqrt(constants.beyond_plane(normal[2], noise.uniform[0], noise.spare, 0))};
    const Lane per_root_size(constants.per_root_size);
    const Lane teacher_field = state.moving[kTeacherLength] * input[0] * per_root_size;
    Lane label = lesson.label(teacher_field, Lane(0), Lane(1));
    if constexpr (Extended) label = lesson.label(teacher_field, normal[7], noise.uniform[2]);

    Lane w[] = {state.moving[kAlong], state.moving[kAcross], Lane(0)};
    const Lane stability = label * fma(w[0], input[0], w[1] * input[1]) * per_root_size;
    const Lane push = lesson.push(stability);
    const Lane drive = push * label * Lane(parameters.dt * parameters.root_size);
    Lane after(0);
    THERMOLEARN_UNROLL
    for (int i = 0; i < 3; ++i) {
      w[i] =
          w[i] + fma(Lane(-parameters.dt), w[i], fma(drive, input[i], Lane(parameters.kick) * normal[3 + i]));
      after = fma(w[i], input[i], after);
    }
    state.sums[kLearningHeat] =
        state.sums[kLearningHeat] + lesson.learning_heat(push, stability, label * after * per_root_size);
    const Lane beyond =
        Lane(2 * parameters.dt) * constants.beyond_input(normal[6], noise.uniform[1], noise.spare, 1);
    state.moving[kAlong] = w[0];
    state.moving[kAcross] = sqrt(fma(w[1], w[1], fma(w[2], w[2], beyond)));

    if constexpr (Extended) {
      if (parameters.teacher_decay > 0) drift(state, constants, noise);
    }
    if (Rescaling::due(lesson.rule, stability)) [[unlikely]] {
      const Lane factor = Rescaling::apply(stability, state.moving[kRescalings]);
      state.moving[kAlong] = state.moving[kAlong] * factor;
      state.moving[kAcross] = state.moving[kAcross] * factor;
    }
  }

  template <class Lane, int... Counts>
  THERMOLEARN_INLINE static auto observe(const TrajectoryState<Lane, Counts...>& state,
                                         const Parameters& parameters, double /*step*/,
                                         const Record& record) {
    const auto now = order(state, parameters);
    const Lane per_root_size(1 / parameters.root_size);
    const auto& fixed = state.fixed;
    const Lane label = Lesson<double>(parameters)
                           .label(state.moving[kTeacherLength] * fixed[kProbeAlong] * per_root_size,
                                  fixed[kProbeNormal], fixed[kProbeUniform]);
    auto values = report(now, fixed, state.sums[kLearningHeat], state.moving[kRescalings], record);
    values[kOneWeight] = sqrt(now[kOrderQ] * Lane(parameters.size)) * fixed[kDirection];
    values[kOneStability] =
        label * fma(state.moving[kAlong], fixed[kProbeAlong], state.moving[kAcross] * fixed[kProbeAcross]) *
        per_root_size;
    return values;
  }

 private:
  template <class Lane, int... Counts>
  THERMOLEARN_INLINE static Array<Lane, kOrderCount> order(const TrajectoryState<Lane, Counts...>& state,
                                                           const Parameters& parameters) {
    const Lane along = state.moving[kAlong];
    const Lane across = state.moving[kAcross];
    const Lane teacher = state.moving[kTeacherLength];
    const Lane share(1 / parameters.size);
    return {{fma(along, along, across * across) * share, along * teacher * share, teacher * teacher * share}};
  }

  /// Moves the teacher, and measures the unchanged student against its new direction.
  template <class Lane, int... Counts, class Real, class Numbers>
  THERMOLEARN_DEVICE static void drift(TrajectoryState<Lane, Counts...>& state,
                                       const Constants<Real>& constants, const Numbers& noise) {
    const Lane kick(constants.parameters.teacher_kick);
    const Lane along = state.moving[kAlong];
    const Lane across = state.moving[kAcross];
    const Lane first = fma(Lane(1 - constants.parameters.teacher_decay), state.moving[kTeacherLength],
                           kick * noise.normal[8]);
    const Lane second = kick * noise.normal[9];
    const Lane rest =
        kick * kick * constants.beyond_plane(noise.normal[10], noise.uniform[3], noise.spare, 2);
    const Lane length = sqrt(fma(first, first, fma(second, second, rest)));
    const Lane new_along = fma(along, first, across * second) / length;
    state.moving[kTeacherLength] = length;
    state.moving[kAlong] = new_along;
    state.moving[kAcross] =
        sqrt(at_least(fma(across, across, (along - new_along) * (along + new_along)), Lane(0)));
  }
};

}  // namespace thermolearn::teacher_student

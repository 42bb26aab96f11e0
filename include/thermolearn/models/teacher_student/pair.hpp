// The passes over a student and its teacher that online and batch learning share. The student's weights are
// stored in kicks, sqrt(2 dt), so that a step's noise has unit variance.
#pragma once

#include "thermolearn/models/teacher_student/lesson.hpp"

namespace thermolearn::teacher_student {

enum Field { kStudent, kTeacher, kSpareField };

template <class Real>
struct NetworkConstants {
  THERMOLEARN_INLINE explicit NetworkConstants(const Parameters& parameters)
      : lesson(parameters),
        examples(static_cast<std::uint64_t>(parameters.examples)),
        decay(static_cast<Real>(parameters.dt)),
        drive(static_cast<Real>(parameters.dt * parameters.root_size /
                                (parameters.kick * parameters.examples))),
        student_scale(static_cast<Real>(parameters.kick / parameters.root_size)),
        teacher_scale(static_cast<Real>(1 / parameters.root_size)),
        teacher_decay(static_cast<Real>(parameters.teacher_decay)),
        teacher_kick(static_cast<Real>(parameters.teacher_kick)),
        heun(parameters.heun != 0) {}

  Lesson<Real> lesson;
  std::uint64_t examples;
  Real decay;
  Real drive;          // from one example's push to kicks
  Real student_scale;  // from a sum over weights to a field
  Real teacher_scale;
  Real teacher_decay;
  Real teacher_kick;
  bool heun;
};

template <bool Gaussian>
struct Pair {
  /// The inputs of an example; those up to `end` will be wanted next.
  THERMOLEARN_INLINE static auto inputs(std::uint64_t example, std::uint64_t end, int cache = 1,
                                        Purpose purpose = Purpose::inputs) {
    if constexpr (Gaussian) {
      return Normals{purpose, cache, example, end};
    } else {
      return Signs{purpose, cache, example};
    }
  }

  /// Draws both, clears any further field, and notes the first order parameters.
  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void draw(Team& team, Replica& replica, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    const Lane per_kick(1 / parameters.kick);
    const auto body = [=](auto& weight, auto& /*sums*/, Lane student, Lane teacher) THERMOLEARN_BODY {
      weight = {{student * per_kick, teacher}};
    };
    team.template sum<0, kWrites<kStudent, kTeacher, kSpareField>>(
        body, Normals{Purpose::start_normal, 0, 0, 1}, Normals{Purpose::first_teacher, 2, 0, 1});
    const auto first = order(team, parameters);
    for (int i = 0; i < kOrderCount; ++i) replica.fixed[i] = first[i];
  }

  template <class Team>
  THERMOLEARN_DEVICE static auto order(Team& team, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    const Lane kick(parameters.kick);
    const auto body = [=](auto& weight, auto& sums) THERMOLEARN_BODY {
      const Lane w = weight[kStudent] * kick;
      sums[kOrderQ] = fma(w, w, sums[kOrderQ]);
      sums[kOrderR] = fma(w, weight[kTeacher], sums[kOrderR]);
      sums[kOrderNorm] = fma(weight[kTeacher], weight[kTeacher], sums[kOrderNorm]);
    };
    auto sums = team.template sum<kOrderCount, 0>(body);
    for (int i = 0; i < kOrderCount; ++i) sums[i] = sums[i] * Lane(1 / parameters.size);
    return sums;
  }

  /// The student's and the teacher's field for one example.
  template <class Team, class Real, class Source>
  THERMOLEARN_DEVICE static auto fields(Team& team, const NetworkConstants<Real>& constants,
                                        const Source& example) {
    using Lane = typename Team::Lane;
    const auto body = [](auto& weight, auto& sums, Lane input) THERMOLEARN_BODY {
      sums[kStudent] = fma(weight[kStudent], input, sums[kStudent]);
      sums[kTeacher] = fma(weight[kTeacher], input, sums[kTeacher]);
    };
    const auto sums = team.template sum<2, 0>(body, example);
    return Array<Lane, 2>{
        {sums[kStudent] * Lane(constants.student_scale), sums[kTeacher] * Lane(constants.teacher_scale)}};
  }

  template <class Team>
  THERMOLEARN_DEVICE static void count_weights(Team& team, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    if (!team.has_histogram(kOfWeights)) return;
    team.template survey<0>(
        [&](auto& weight, auto& /*sums*/, Lane present) {
          team.count(kOfWeights, weight[kStudent] * Lane(parameters.kick), present);
        },
        Present{});
  }
};

}  // namespace thermolearn::teacher_student

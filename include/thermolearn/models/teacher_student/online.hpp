// Online learning: every step takes a fresh example, with the force -w + rate sqrt(N) label input M(u).
#pragma once

#include "thermolearn/models/teacher_student/pair.hpp"

namespace thermolearn::teacher_student {

template <bool Gaussian, bool Drifts>
struct Online {
  using Parameters = teacher_student::Parameters;
  using Record = teacher_student::Record;
  using Both = Pair<Gaussian>;

  enum Moving { kStudentField, kTeacherField, kRescalings };  // the fields are those of the coming example
  enum Sum { kLearningHeat };
  static constexpr int kFields = Gaussian ? 3 : 2;  // Gaussian inputs are too dear to draw twice
  static constexpr Sizes kSizes{.moving = 3, .fixed = kOrderCount, .sums = 1, .values = kValueCount};

  /// Fresh examples for the histogram of stabilities, for each replica.
  static constexpr std::uint64_t kProbes = 64;

  template <class Real>
  THERMOLEARN_INLINE static NetworkConstants<Real> constants(const Parameters& parameters) {
    return NetworkConstants<Real>(parameters);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    Both::draw(team, replica, parameters);
    const auto fields =
        Both::fields(team, constants<typename LaneAccess<Lane>::Real>(parameters), Both::inputs(0, 1));
    replica.moving[kStudentField] = fields[kStudent];
    replica.moving[kTeacherField] = fields[kTeacher];
    if constexpr (Gaussian) {
      team.template sum<0, kWrites<kSpareField>>([](auto& weight, auto& /*sums*/, Lane input)
                                                     THERMOLEARN_BODY { weight[kSpareField] = input; },
                                                 Both::inputs(0, 1));
    }
  }

  /// One pass learns this example and measures the fields of the next.
  template <class Team, class Replica, class Real>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const NetworkConstants<Real>& constants,
                                      std::uint64_t step, std::uint64_t end) {
    using Lane = typename Team::Lane;
    enum { kAfterStep, kNextStudent, kNextTeacher };
    const Lesson<Real> lesson = constants.lesson.in_step(step);
    const Lane label = lesson.label(team, replica.moving[kTeacherField], step);
    const Lane stability = label * replica.moving[kStudentField];
    const Lane push = lesson.push(stability);
    const Lane drive = push * label * Lane(constants.drive);
    const Lane decay(constants.decay);
    const Lane teacher_decay(constants.teacher_decay);
    const Lane teacher_kick(constants.teacher_kick);

    const auto learn = [=](auto& weight, auto& sums, Lane input, Lane next, Lane z, auto... drift)
                           THERMOLEARN_BODY {
                             Lane& w = weight[kStudent];
                             Lane& teacher = weight[kTeacher];
                             w = w + fma(-decay, w, fma(drive, input, z));
                             ((teacher = teacher + fma(-teacher_decay, teacher, teacher_kick * drift)), ...);
                             sums[kAfterStep] = fma(w, input, sums[kAfterStep]);
                             sums[kNextStudent] = fma(w, next, sums[kNextStudent]);
                             sums[kNextTeacher] = fma(teacher, next, sums[kNextTeacher]);
                           };
    const auto pass = [&](auto... drift) THERMOLEARN_BODY {
      constexpr unsigned kChanged = kWrites<kStudent, kSpareField> | (Drifts ? kWrites<kTeacher> : 0);
      const Normals noise{Purpose::step_normal, 0, step, end};
      if constexpr (Gaussian) {
        const auto with_stored_input = [=](auto& weight, auto& sums, Lane next, auto... normals)
                                           THERMOLEARN_BODY {
                                             learn(weight, sums, weight[kSpareField], next, normals...);
                                             weight[kSpareField] = next;
                                           };
        return team.template sum<3, kChanged>(with_stored_input, Both::inputs(step + 1, end + 1), noise,
                                              drift...);
      } else {
        return team.template sum<3, kChanged>(learn, Both::inputs(step, end, step % 2),
                                              Both::inputs(step + 1, end + 1, (step + 1) % 2), noise,
                                              drift...);
      }
    };
    Array<Lane, 3> sums;
    if constexpr (Drifts) {
      sums = pass(Normals{Purpose::teacher_drift, 2, step, end});
    } else {
      sums = pass();
    }

    const Lane after = label * sums[kAfterStep] * Lane(constants.student_scale);
    replica.sums[kLearningHeat] = replica.sums[kLearningHeat] + lesson.learning_heat(push, stability, after);
    replica.moving[kTeacherField] = sums[kNextTeacher] * Lane(constants.teacher_scale);
    Lane& field = replica.moving[kStudentField] = sums[kNextStudent] * Lane(constants.student_scale);
    if (Rescaling::due(lesson.rule, field)) [[unlikely]] {
      const Lane factor = Rescaling::apply(field, replica.moving[kRescalings]);
      team.template sum<0, kWrites<kStudent>>([=](auto& weight, auto& /*sums*/) THERMOLEARN_BODY {
        weight[kStudent] = weight[kStudent] * factor;
      });
      field = field * factor;
    }
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& parameters,
                                         double /*step*/, const Record& record) {
    using Lane = typename Team::Lane;
    const auto scales = constants<typename LaneAccess<Lane>::Real>(parameters);
    Both::count_weights(team, parameters);
    for (std::uint64_t probe = 0; probe < kProbes && team.has_histogram(kOfStabilities); ++probe) {
      const auto fields = Both::fields(team, scales, Both::inputs(probe, kProbes, 1, Purpose::probe_inputs));
      const Lane label = scales.lesson.label(team, fields[kTeacher], probe, Purpose::probe_field_noise,
                                             Purpose::probe_label_noise);
      team.count_once(kOfStabilities, label * fields[kStudent]);
    }
    return report(Both::order(team, parameters), replica.fixed, replica.sums[kLearningHeat],
                  replica.moving[kRescalings], record);
  }
};

}  // namespace thermolearn::teacher_student

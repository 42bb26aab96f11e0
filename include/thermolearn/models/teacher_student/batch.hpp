// Batch learning of P fixed examples, in the potential V / N = Q / 2 + rate <U(u)>.
#pragma once

#include "thermolearn/models/teacher_student/pair.hpp"

namespace thermolearn::teacher_student {

template <bool Gaussian>
struct Batch {
  using Parameters = teacher_student::Parameters;
  using Record = teacher_student::Record;
  using Both = Pair<Gaussian>;

  static constexpr int kDrive = kSpareField;  // the examples' push on a weight during one step
  static constexpr int kFirstPotential = kOrderCount;
  static constexpr int kSwitchWork = 0;  // of a schedule
  static constexpr int kFields = 3;
  static constexpr Sizes kSizes{.moving = 0, .fixed = kOrderCount + 1, .sums = 1, .values = kValueCount};

  template <class Real>
  THERMOLEARN_INLINE static NetworkConstants<Real> constants(const Parameters& parameters) {
    return NetworkConstants<Real>(parameters);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& parameters) {
    Both::draw(team, replica, parameters);
    replica.fixed[kFirstPotential] = mean_potential<false>(team, parameters);
  }

  template <class Team, class Replica, class Real>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const NetworkConstants<Real>& constants,
                                      std::uint64_t step, std::uint64_t end) {
    using Lane = typename Team::Lane;
    // The Hebbian push does not depend on the weights, so it is added up once and kept.
    const Lesson<Real> lesson = constants.lesson.in_step(step);
    const bool constant_push = lesson.rule == RuleName::hebbian && !lesson.scheduled;
    // With it the force is linear, and Heun's second stage only damps the increment.
    const bool corrects = constants.heun && !constant_push;
    const Lane decay(constants.decay);
    const Lane damping(constants.heun && constant_push ? 1 - constants.decay / 2 : 1);
    const Lane kept(constant_push ? 1 : 0);
    const Lane taken_back(corrects ? 1 : 0);
    const auto move = [=](auto& weight, auto& /*sums*/, Lane z) THERMOLEARN_BODY {
      const Lane increment = fma(-decay, weight[kStudent], weight[kDrive] + z);
      weight[kStudent] = fma(damping, increment, weight[kStudent]);
      weight[kDrive] = fma(taken_back, z - increment, weight[kDrive] * kept);
    };
    // The drive then holds the second stage's push less the first stage's whole drift.
    const auto correct = [=](auto& weight, auto& /*sums*/) THERMOLEARN_BODY {
      weight[kStudent] = fma(Lane(0.5), fma(-decay, weight[kStudent], weight[kDrive]), weight[kStudent]);
      weight[kDrive] = Lane(0);
    };
    for (int stage = 0; stage < (corrects ? 2 : 1); ++stage) {
      if (!constant_push || step == 0) {
        Lane potential;
        if constexpr (Gaussian) {
          potential = add_pushes<0>(team, constants, lesson);  // drawing the inputs is all the cost
        } else {
          potential = add_pushes<0, 1, 2, 3>(team, constants, lesson);
        }
        if (lesson.scheduled && stage == 0) {
          const Parameters& given = *lesson.given;
          const auto now = static_cast<double>(step);
          replica.sums[kSwitchWork] =
              fma(Lane((given.rate_in(now) - given.rate_in(now - 1)) / given.examples), potential,
                  replica.sums[kSwitchWork]);
        }
      }
      if (stage == 0) {
        team.template sum<0, kWrites<kStudent, kDrive>>(move, joinable_noise(step, end));
      } else {
        team.template sum<0, kWrites<kStudent, kDrive>>(correct);
      }
    }
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& parameters,
                                         double step, const Record& record) {
    using Lane = typename Team::Lane;
    Both::count_weights(team, parameters);
    const bool scheduled = parameters.schedule_at > 0;
    const double held_rate = scheduled ? parameters.rate_in(step - 1) : step > 0 ? parameters.rate : 0;
    const Lane work =
        scheduled ? replica.sums[kSwitchWork] : Lane(held_rate) * replica.fixed[kFirstPotential];
    const Lane potential = mean_potential<true>(team, parameters);
    auto values = report(Both::order(team, parameters), replica.fixed, work - Lane(held_rate) * potential,
                         Lane(0), record);
    values[kWork] = fma(Lane(record.rate - held_rate), potential, work);
    return values;
  }

 private:
  /// Several examples share each pass over the weights. They come from equal parts of the data set, so that
  /// each of the sources runs through its numbers in order. With a schedule it returns the sum of U(u).
  template <int... Parts, class Team, class Real>
  THERMOLEARN_DEVICE static auto add_pushes(Team& team, const NetworkConstants<Real>& constants,
                                            const Lesson<Real>& lesson) {
    using Lane = typename Team::Lane;
    constexpr int kAtOnce = sizeof...(Parts);
    const std::uint64_t part_size = (constants.examples + kAtOnce - 1) / kAtOnce;
    Lane potential(0);
    for (std::uint64_t first = 0; first < part_size; ++first) {
      const auto inputs = [&](int i) THERMOLEARN_BODY {
        return Both::inputs(first + i * part_size, (i + 1) * part_size, i);
      };
      const auto project = [](auto& weight, auto& sums, auto... input) THERMOLEARN_BODY {
        int i = 0;
        ((sums[i] = fma(weight[kStudent], input, sums[i]),
          sums[kAtOnce + i] = fma(weight[kTeacher], input, sums[kAtOnce + i]), ++i),
         ...);
      };
      const auto sums = team.template sum<2 * kAtOnce, 0>(project, inputs(Parts)...);

      Array<Lane, kAtOnce> drives;
      Lane any_push(0);
      THERMOLEARN_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        const std::uint64_t example = first + i * part_size;
        const Lane label = lesson.label(team, sums[kAtOnce + i] * Lane(constants.teacher_scale), example);
        const Lane stability = label * sums[i] * Lane(constants.student_scale);
        const Lane push = lesson.push(stability);
        if (lesson.scheduled && example < constants.examples)
          potential = potential + lesson.potential(stability);
        drives[i] = push * label * Lane(example < constants.examples ? constants.drive : 0);
        any_push = any_push + abs(push);
      }
      // A formula's push may be NaN, which has to reach the weights.
      if (lesson.rule != RuleName::typed && !any_below(Lane(0), any_push)) continue;
      const auto add = [=](auto& weight, auto& /*sums*/, auto... input) THERMOLEARN_BODY {
        int i = 0;
        ((weight[kDrive] = fma(drives[i], input, weight[kDrive]), ++i), ...);
      };
      team.template sum<0, kWrites<kDrive>>(add, inputs(Parts)...);
    }
    return potential;
  }

  template <bool Counts, class Team>
  THERMOLEARN_DEVICE static auto mean_potential(Team& team, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    const auto scales = constants<typename LaneAccess<Lane>::Real>(parameters);
    CarefulSum<Lane> potential;
    for (std::uint64_t example = 0; example < scales.examples; ++example) {
      const auto fields = Both::fields(team, scales, Both::inputs(example, scales.examples));
      const Lane stability = scales.lesson.label(team, fields[kTeacher], example) * fields[kStudent];
      potential.add(scales.lesson.potential(stability));
      if constexpr (Counts) team.count_once(kOfStabilities, stability);
    }
    return potential.sum * Lane(1 / parameters.examples);
  }
};

}  // namespace thermolearn::teacher_student

// What every form of teacher-student learning shares: how an example is labelled, how the student reacts, and
// what a record reports.
#pragma once

#include "thermolearn/physics/chi_square.hpp"
#include "thermolearn/physics/learning_rules.hpp"
#include "thermolearn/physics/network.hpp"
#include "thermolearn/physics/piecewise.hpp"

namespace thermolearn::teacher_student {

struct Parameters {
  double rule;  // a RuleName
  double rate;
  double dt;
  double kick;  // sqrt(2 dt)
  double size;
  double root_size;
  double examples;  // of a batch
  double field_noise;
  double label_noise;
  double teacher_decay;  // per step
  double teacher_kick;
  double heun = 0;  // 1 for Heun's steps in a batch
  // Where typed functions follow in memory, in doubles from the start of this; 0 for those that do not.
  double push_at = 0;
  double potential_at = 0;
  double schedule_at = 0;

  [[nodiscard]] THERMOLEARN_INLINE const Piecewise& function(double at) const {
    return *reinterpret_cast<const Piecewise*>(reinterpret_cast<const double*>(this) + static_cast<int>(at));
  }
  /// With a schedule. The rate is held at its value in the middle of the step, and is 0 before the first.
  [[nodiscard]] THERMOLEARN_INLINE double rate_in(double step) const {
    return step < 0 ? 0 : rate * function(schedule_at)((step + 0.5) * dt);
  }
};

struct Record {
  double steady_overlap;    // R in the steady state
  double steady_precision;  // 1 / (2 (Q - R^2)) there, or 0 if there is none
  double inverse_q;         // of the theory at this record
  double log_q;
  double parallel_above;  // the cosine: 1, or 0 for one weight, whose alignment rounding must not blur
  double rate;            // at this moment
};

/// What a record reports for each replica; all but the last two are per weight.
enum Value {
  kQ,
  kR,
  kTeacherNorm,
  kError,
  kLogQ,
  kRescaled,
  kHeat,
  kWork,
  kExcessHeat,
  kEntropyChange,
  kOneWeight,
  kOneStability,
  kValueCount
};

enum Histogram { kOfWeights, kOfStabilities };

/// Q = w.w / N, R = w.B / N and B.B / N. A replica's first fixed numbers are these at the start.
enum Order { kOrderQ, kOrderR, kOrderNorm, kOrderCount };

template <class Real>
struct Lesson {
  Lesson() = default;
  /// Only the back end's own copy of the parameters has the typed functions behind it.
  THERMOLEARN_INLINE explicit Lesson(const Parameters& parameters)
      : given(&parameters),
        rule(static_cast<RuleName>(static_cast<int>(parameters.rule))),
        scheduled(parameters.schedule_at > 0),
        rate(static_cast<Real>(parameters.rate)),
        field_noise(static_cast<Real>(parameters.field_noise)),
        label_noise(static_cast<Real>(parameters.label_noise)) {}

  [[nodiscard]] THERMOLEARN_INLINE Lesson in_step(std::uint64_t step) const {
    Lesson now = *this;
    if (scheduled) [[unlikely]]
      now.rate = static_cast<Real>(given->rate_in(static_cast<double>(step)));
    return now;
  }

  /// The sign of the teacher's field, with sgn(0) = -1, and both kinds of noise.
  template <class Lane>
  THERMOLEARN_INLINE Lane label(Lane teacher_field, Lane normal, Lane uniform) const {
    const Lane sign = select(fma(Lane(field_noise), normal, teacher_field) > Lane(0), Lane(1), Lane(-1));
    return select(uniform < Lane(label_noise), -sign, sign);
  }

  /// The same for a network, which draws only the noise that is switched on.
  template <class Team, class Lane>
  THERMOLEARN_DEVICE Lane label(const Team& team, Lane teacher_field, std::uint64_t example,
                                Purpose for_field = Purpose::field_noise,
                                Purpose for_flip = Purpose::label_noise) const {
    return label(teacher_field, field_noise > 0 ? team.normal(for_field, example) : Lane(0),
                 label_noise > 0 ? team.uniform(for_flip, example) : Lane(1));
  }

  template <class Lane>
  THERMOLEARN_INLINE Lane push(Lane stability) const {
    if (rule == RuleName::typed) [[unlikely]]
      return Lane(rate) * given->function(given->push_at)(stability);
    return push_of(rule, Lane(rate), stability);
  }

  template <class Lane>
  THERMOLEARN_INLINE Lane potential(Lane stability) const {
    if (rule == RuleName::typed) [[unlikely]]
      return given->function(given->potential_at)(stability);
    return potential_of(rule, stability);
  }

  /// The Stratonovich heat per weight of the learning force, while one example's stability moves.
  template <class Lane>
  THERMOLEARN_INLINE Lane learning_heat(Lane push_before, Lane before, Lane after) const {
    return Lane(0.5) * (push_before + push(after)) * (after - before);
  }

  const Parameters* given;
  RuleName rule;
  bool scheduled;
  Real rate;
  Real field_noise;
  Real label_noise;
};

/// Above AdaTron's critical rate the weights grow without bound. Once they dwarf the noise, their dynamics is
/// the same at any scale, so they are scaled back and the count of such rescalings kept.
struct Rescaling {
  static constexpr double kAbove = 0x1p36;
  static constexpr double kFactor = 0x1p-10;
  static constexpr double kLogOfQ = 20 * 0.6931471805599453;

  template <class Lane>
  THERMOLEARN_INLINE static bool due(RuleName rule, Lane field) {
    return rule == RuleName::adatron && any_below(Lane(kAbove), abs(field));
  }

  /// Returns each lane's factor.
  template <class Lane>
  THERMOLEARN_INLINE static Lane apply(Lane field, Lane& count) {
    count = count + select(abs(field) > Lane(kAbove), Lane(1), Lane(0));
    return select(abs(field) > Lane(kAbove), Lane(kFactor), Lane(1));
  }
};

/// `learning_heat` leaves out the spring's part of the heat, which telescopes.
template <class Lane, int Fixed>
THERMOLEARN_INLINE Array<Lane, kValueCount> report(const Array<Lane, kOrderCount>& now,
                                                   const Array<Lane, Fixed>& first, Lane learning_heat,
                                                   Lane rescalings, const Record& record) {
  const auto steady_surprisal = [&](const auto& order) THERMOLEARN_BODY {
    const Lane overlap(record.steady_overlap);
    return (order[kOrderQ] - overlap * (Lane(2) * order[kOrderR] - overlap * order[kOrderNorm])) *
           Lane(record.steady_precision);
  };
  const Lane cosine = now[kOrderR] / sqrt(at_least(now[kOrderQ] * now[kOrderNorm], Lane(1e-37)));

  Array<Lane, kValueCount> values{};
  values[kQ] = now[kOrderQ];
  values[kR] = now[kOrderR];
  values[kTeacherNorm] = now[kOrderNorm];
  values[kError] = acos(select(abs(cosine) > Lane(record.parallel_above),
                               select(cosine > Lane(0), Lane(1), Lane(-1)), cosine)) *
                   Lane(0.3183098861837907);
  values[kLogQ] = fma(rescalings, Lane(Rescaling::kLogOfQ), log(at_least(now[kOrderQ], Lane(1e-37))));
  values[kRescaled] = at_most(rescalings, Lane(1));
  values[kHeat] = learning_heat - Lane(0.5) * (now[kOrderQ] - first[kOrderQ]);
  values[kExcessHeat] = steady_surprisal(first) - steady_surprisal(now);
  values[kEntropyChange] =
      Lane(0.5) * (fma(now[kOrderQ], Lane(record.inverse_q), Lane(record.log_q)) - first[kOrderQ]);
  return values;
}

}  // namespace thermolearn::teacher_student

// The start, the prediction and the records are those of the built-in Physics, traced with Expr for the lane.
// The step is arranged anew, because here each operation costs: it keeps the stability in the user's units,
// which the formula reads, and carries M and U over from the step before.
#include "models/single_weight/typed_physics.hpp"

#include "formula/antiderivative.hpp"

namespace thermolearn::single_weight {
namespace {

/// Stand-ins for a Rule: of its members, the traced parts read only this one.
template <bool ConstantPush>
struct Traced {
  static constexpr bool kConstantPush = ConstantPush;
};

/// Keeps what all trajectories share in one piece, so that multiplying by it is one operation.
Expr shared(const Expr& expr) { return Expr::make(Op::copy, expr); }

/// The integral of M from 0, in the user's units: in closed form, or else from the nearest entry of a table.
class PushIntegral {
 public:
  PushIntegral(const Problem& problem, std::vector<double>& table)
      : closed_(antiderivative(problem.typed->formula(), TypedRule::kStability, problem.units.length)),
        spacing_(Expr::parameter("spacing", problem.reach() / kMiddle * problem.units.length)) {
    if (closed_ && (*closed_)->op == Op::multiply && closed_->operand(0).is_constant()) {
      factor = closed_->operand(0);
      closed_ = closed_->operand(1);
    }
    if (closed_) return;
    std::vector<double> nodes;
    for (int node = -kMiddle; node <= kMiddle; ++node) nodes.push_back(problem.reach() * node / kMiddle);
    for (const double potential : problem.typed->potential_at(nodes))
      table.push_back(-potential * problem.units.length);
  }

  /// Without the factor. `push` is M(u).
  [[nodiscard]] Expr at(const Expr& u, const Expr& push) const {
    if (closed_) return substituted(*closed_, {{TypedRule::kStability, u}});
    const Expr node = clamp(floor(u / spacing_ + 0.5), Expr(-kMiddle), Expr(kMiddle));
    return fma(u - node * spacing_, push, point_entry(node + kMiddle));
  }

  Expr factor = 1;

 private:
  static constexpr int kMiddle = 2048;

  std::optional<Expr> closed_;
  Expr spacing_;
};

/// Of a TypedRecord.
enum RecordEntry { kFactor, kDensity, kDensityTable = sizeof(TypedRecord) / sizeof(double) };

Expr log_density(const Expr& x) {
  const auto entry = [](int index) { return Expr::input(Source::record, kDensity + index); };
  const LogDensityOf<Expr> density{entry(0), entry(1), entry(2), entry(3)};
  const auto from_table = [](const Expr& index, int further) {
    return record_entry(index + (kDensityTable + further));
  };
  return select(density.table_intervals, density.tabulated(x, from_table), density.gaussian(x));
}

template <bool ConstantPush, bool Predicts, bool Heun>
class Tracer {
  using BuiltIn = Physics<Traced<ConstantPush>, Predicts, Heun>;
  using Trajectory = TrajectoryOf<BuiltIn, Expr>;

 public:
  Tracer(const Problem& problem, const Parameters& parameters)
      : problem_(problem),
        given_{Expr::parameter("decay", parameters.decay), Expr::parameter("kick", parameters.kick),
               Expr::parameter("gain", parameters.gain), Expr::parameter("flips", parameters.flips)},
        full_drive_(Expr::parameter("drive", parameters.drive.full)),
        kick_(Expr::parameter("length of a kick", parameters.kick * problem.units.length)),
        integral_(problem, physics_.table) {}

  TypedPhysics trace() && {
    trace_start();
    trace_step();
    trace_record();
    return std::move(physics_);
  }

 private:
  static constexpr int kPush = BuiltIn::kSizes.moving;
  static constexpr int kIntegral = kPush + 1;

  static Trajectory stored() {
    Trajectory state;
    for (int i = 0; i < BuiltIn::kSizes.moving; ++i) state.moving[i] = Expr::input(Source::moving, i);
    for (int i = 0; i < BuiltIn::kSizes.fixed; ++i) state.fixed[i] = Expr::input(Source::fixed, i);
    for (int i = 0; i < BuiltIn::kSizes.sums; ++i) state.sums[i] = Expr::input(Source::sum, i);
    return state;
  }

  [[nodiscard]] Expr push(const Expr& u) const {
    return substituted(problem_.typed->formula(), {{TypedRule::kStability, u}});
  }
  [[nodiscard]] Expr stored_push() const {
    return ConstantPush ? push(0) : Expr::input(Source::moving, kPush);
  }
  [[nodiscard]] Expr stored_integral() const {
    return ConstantPush ? integral_.at(Expr::input(Source::moving), push(0))
                        : Expr::input(Source::moving, kIntegral);
  }
  /// U in kicks, over the stored integral.
  [[nodiscard]] Expr potential_factor() const { return -integral_.factor / kick_; }

  [[nodiscard]] std::vector<Expr> moving(const Trajectory& state) const {
    std::vector<Expr> all(std::begin(state.moving.items), std::end(state.moving.items));
    const Expr& u = state.moving[BuiltIn::kStability];
    if (!ConstantPush) all.insert(all.end(), {push(u), integral_.at(u, push(u))});
    return all;
  }

  /// In the middle of this step, or with -1 of the one before.
  [[nodiscard]] Expr drive(double steps_later) const {
    const Expr middle = Expr::input(Source::step) + (steps_later + 0.5);
    const Expr factor =
        substituted(problem_.schedule.function().expr(), {{{Source::time}, middle * given_.decay}});
    return select(middle < 0, 0, full_drive_ * factor);
  }

  void trace_start() {
    Trajectory state;
    const typename BuiltIn::template StartNoise<Expr> noise = {{{Expr::input(Source::normal)}}, uniforms()};
    BuiltIn::start(state, given_, noise);
    state.moving[BuiltIn::kStability] = state.moving[BuiltIn::kStability] * kick_;
    physics_.first_moving = physics_.start_moving = moving(state);
    physics_.fixed.assign(std::begin(state.fixed.items), std::end(state.fixed.items));
  }

  static Array<Expr, 1 + Predicts> uniforms() {
    Array<Expr, 1 + Predicts> all;
    for (int i = 0; i <= static_cast<int>(Predicts); ++i) all[i] = Expr::input(Source::uniform, i);
    return all;
  }

  void trace_step() {
    Trajectory state = stored();
    Expr& u = state.moving[BuiltIn::kStability];
    const Expr z = Expr::input(Source::normal);
    const auto with_drift = [&](const Expr& at, const Expr& its_push, const Expr& more) {
      return shared(drive(0)) * its_push + more - given_.decay / kick_ * at;
    };
    state.sums[BuiltIn::kSwitchWork] +=
        shared((drive(0) - drive(-1)) * potential_factor()) * stored_integral();

    const Expr increment = with_drift(u, stored_push(), z);
    const Expr guess = u + kick_ * increment;
    u = Heun ? u + 0.5 * kick_ * (increment + with_drift(guess, push(guess), z)) : guess;
    if constexpr (BuiltIn::kSumsPathRatio) {
      const Expr reverse_noise = with_drift(u, push(u), increment);
      state.sums[BuiltIn::kTwicePathRatio] += (reverse_noise - z) * (reverse_noise + z);
    }
    if constexpr (Predicts) {
      const typename BuiltIn::template Constants<Expr> constants{
          given_.decay, given_.gain * given_.kick / (2 * kick_), given_.flips};
      BuiltIn::flip_prediction(state, constants, Expr::input(Source::uniform));
    }
    physics_.moving = moving(state);
    physics_.sums.assign(std::begin(state.sums.items), std::end(state.sums.items));
  }

  void trace_record() {
    Trajectory state = stored();
    // The start is measured as the present is, so that at step 0 nothing has changed, not even by rounding.
    const Expr started = Expr::input(Source::step) > 0;
    Expr& y = state.moving[BuiltIn::kStability];
    y = select(started, y / kick_, state.fixed[BuiltIn::kFirstStability]);
    const auto values =
        BuiltIn::report(state, given_, started, drive(-1), full_drive_ * Expr::input(Source::record, kFactor),
                        potential_factor() * stored_integral(), log_density);
    physics_.values.assign(std::begin(values.items), std::end(values.items));
  }

  const Problem& problem_;
  struct {
    Expr decay, kick, gain, flips;
  } given_;
  Expr full_drive_;
  Expr kick_;  // in the user's units
  TypedPhysics physics_;
  PushIntegral integral_;
};

template <bool... Chosen>
TypedPhysics trace(const Problem& problem, const Parameters& parameters, auto... choices) {
  if constexpr (sizeof...(choices) == 0) {
    return Tracer<Chosen...>(problem, parameters).trace();
  } else {
    return [&](bool first, auto... others) {
      return first ? trace<Chosen..., true>(problem, parameters, others...)
                   : trace<Chosen..., false>(problem, parameters, others...);
    }(choices...);
  }
}

}  // namespace

Compiled compile_typed(const Problem& problem, const Parameters& parameters) {
  return compile(trace(problem, parameters, problem.typed->is_constant(), problem.predicts(), problem.heun));
}

}  // namespace thermolearn::single_weight

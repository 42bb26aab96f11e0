// One weight w that learns one label c = +-1. With the stability u = c w,
//
//     du = [-k u + nu(t) M(u)] dt + sqrt(2T) dW,      V = k u^2 / 2 + nu(t) U(u).
//
// A step measures u in kicks, sqrt(2 T dt), so that its noise has unit variance and costs no multiplication:
//
//     y' = y + drive M(y) - decay y + z,              V / 2T = decay y^2 / 2 + drive U(y).
//
// Records report lengths in thermal widths, sqrt(T/k), and energies in T. No choice of units can therefore
// overflow or underflow a float.
#pragma once

#include "thermolearn/physics/learning_rules.hpp"
#include "thermolearn/physics/log_density.hpp"
#include "thermolearn/physics/piecewise.hpp"
#include "thermolearn/physics/trajectory.hpp"

namespace thermolearn::single_weight {

struct Parameters {
  double decay;  // k dt
  double kick;   // in thermal widths
  Ramp drive;
  double gain;   // the readout's log odds per thermal width
  double flips;  // flip_rate dt
};

/// What a record reports for each trajectory.
enum Value {
  kLabel,
  kWeight,
  kAligned,
  kHeat,
  kWork,
  kEntropyChange,      // of -ln p(w)
  kEntropyProduction,  // heat plus the change of -ln p(w | label)
  kIftExponent,        // minus the same, with the path ratio for the heat
  kIftTerm,
  kIftTermSquared,
  kReadoutWrong,  // its probability, or with a prediction process 0 or 1
  kSignWrong,
  kPredictionHeat,
  kValueCount
};

template <class Rule, bool Predicts, bool Heun>
struct Physics {
  using Parameters = single_weight::Parameters;
  using Record = LogDensity;  // of the stability

  enum Moving { kStability, kPrediction };  // the prediction is +1 while it equals the true label
  enum Fixed { kTrueLabel, kFirstStability };
  // A constant push needs no sum for the path ratio: it is (1 - k dt / 2) times the heat, step by step. With
  // Heun's steps the heat stands in for it, to the scheme's own order.
  static constexpr bool kSumsPathRatio = !Rule::kConstantPush && !Heun;
  static constexpr int kSwitchWork = 0;
  static constexpr int kTwicePathRatio = 1;
  static constexpr int kFlipHeat = kSumsPathRatio ? 2 : 1;
  static constexpr Sizes kSizes{
      .moving = 1 + Predicts, .fixed = 2, .sums = kFlipHeat + Predicts, .values = kValueCount};

  template <class Lane>
  using StartNoise = Noise<Lane, 1, 1 + Predicts>;
  template <class Lane>
  using StepNoise = Noise<Lane, 1, Predicts>;

  template <class Real>
  struct Constants {
    Real decay;
    Real half_gain;  // per kick
    Real flips;

    /// What the rule takes for the stability.
    template <class Lane>
    THERMOLEARN_INLINE Lane seen(Lane y) const {
      return y;
    }
  };

  /// What changes from step to step, alike for all trajectories.
  template <class Real>
  struct alignas(2 * sizeof(Real)) Control {
    Real drive;
    Real change;  // since the last step
  };

  template <class Real>
  THERMOLEARN_INLINE static Constants<Real> constants(const Parameters& parameters) {
    return {static_cast<Real>(parameters.decay), static_cast<Real>(parameters.gain * parameters.kick / 2),
            static_cast<Real>(parameters.flips)};
  }

  /// The drive is held at its value in the middle of the step.
  template <class Real>
  THERMOLEARN_INLINE static Control<Real> control(const Parameters& parameters, double step) {
    const double drive = parameters.drive.at(step + 0.5);
    return {static_cast<Real>(drive), static_cast<Real>(drive - parameters.drive.at(step - 0.5))};
  }

  template <class Trajectory, class Given, class Lane>
  THERMOLEARN_INLINE static void start(Trajectory& trajectory, const Given& parameters,
                                       const StartNoise<Lane>& noise) {
    trajectory.moving[kStability] = noise.normal[0] * Lane(1 / parameters.kick);
    trajectory.fixed[kFirstStability] = trajectory.moving[kStability];
    trajectory.fixed[kTrueLabel] = fair_sign(noise.uniform[0]);
    if constexpr (Predicts) trajectory.moving[kPrediction] = fair_sign(noise.uniform[1]);
  }

  /// One step, after the switch of the drive that does the work.
  template <class Trajectory, class Given, class Real, class Lane>
  THERMOLEARN_INLINE static void step(Trajectory& trajectory, const Given& constants,
                                      const Control<Real>& control, const StepNoise<Lane>& noise) {
    Lane& y = trajectory.moving[kStability];
    const Lane z = noise.normal[0];
    const Lane drive(control.drive);
    const Lane decay(constants.decay);
    trajectory.sums[kSwitchWork] =
        fma(Lane(control.change), Rule::potential(constants.seen(y)), trajectory.sums[kSwitchWork]);

    // The whole increment is formed first: a float cannot hold 1 - k dt.
    const Lane increment = fma(-decay, y, Rule::push(drive, constants.seen(y)) + z);
    if constexpr (Heun) {
      const Lane guess = y + increment;
      y = fma(Lane(0.5), increment + fma(-decay, guess, Rule::push(drive, constants.seen(guess)) + z), y);
    } else {
      y = y + increment;
    }
    if constexpr (kSumsPathRatio) {
      // ln P(y' | y) / P(y | y') = (reverse_noise^2 - z^2) / 2
      const Lane reverse_noise = fma(-decay, y, Rule::push(drive, constants.seen(y)) + increment);
      trajectory.sums[kTwicePathRatio] =
          fma(reverse_noise - z, reverse_noise + z, trajectory.sums[kTwicePathRatio]);
    }
    if constexpr (Predicts) flip_prediction(trajectory, constants, noise.uniform[0]);
  }

  template <class Lane, int... Counts>
  THERMOLEARN_INLINE static Array<Lane, kValueCount> observe(
      const TrajectoryState<Lane, Counts...>& trajectory, const Parameters& parameters, double step,
      const Record& density) {
    return report(trajectory, parameters, Lane(step) > Lane(0), parameters.drive.at(step - 0.5),
                  parameters.drive.at(step), Rule::potential(trajectory.moving[kStability]), density);
  }

  /// `held_drive` is that of the last step, `drive` that of this moment, and `potential` is U(y).
  template <class Lane, int... Counts, class Given, class Condition, class Number, class Density>
  THERMOLEARN_INLINE static Array<Lane, kValueCount> report(
      const TrajectoryState<Lane, Counts...>& trajectory, const Given& parameters, Condition started,
      Number held_drive, Number drive, Lane potential, const Density& density) {
    const Lane y = trajectory.moving[kStability];
    const Lane aligned = y * Lane(parameters.kick);
    const Lane first_aligned = trajectory.fixed[kFirstStability] * Lane(parameters.kick);

    // Every step's heat is the fall of V at a fixed drive (for a smooth force, the Stratonovich integral).
    // Their sum telescopes, which spares the hot loop both the arithmetic and its rounding errors.
    const Lane learning_energy = Lane(2) * potential;
    const Lane switch_work = Lane(2) * trajectory.sums[kSwitchWork];
    const Lane spring_energy_change = Lane(0.5) * (aligned - first_aligned) * (aligned + first_aligned);
    const Lane heat = fma(Lane(-held_drive), learning_energy, switch_work) - spring_energy_change;

    const Lane log_first = LogDensity{}.gaussian(first_aligned);
    const Lane log_given_label = density(aligned);
    const Lane log_marginal = log_add_exp(log_given_label, density(-aligned)) - Lane(0.6931471805599453);
    const Lane ift_exponent = log_given_label - log_first - path_ratio(trajectory, parameters, heat);
    const Lane ift_term = bounded_exp(ift_exponent);

    Array<Lane, kValueCount> values{};
    values[kLabel] = trajectory.fixed[kTrueLabel];
    values[kWeight] = trajectory.fixed[kTrueLabel] * aligned;
    values[kAligned] = aligned;
    values[kHeat] = heat;
    values[kWork] = fma(Lane(drive - held_drive), learning_energy, switch_work);
    values[kEntropyChange] = select(started, log_first - log_marginal, Lane(0));
    values[kEntropyProduction] = heat + (log_first - log_given_label);
    values[kIftExponent] = ift_exponent;
    values[kIftTerm] = ift_term;
    values[kIftTermSquared] = ift_term * ift_term;
    values[kSignWrong] = select(y < Lane(0), Lane(1), Lane(0));
    if constexpr (Predicts) {
      values[kReadoutWrong] = select(trajectory.moving[kPrediction] < Lane(0), Lane(1), Lane(0));
      values[kPredictionHeat] = trajectory.sums[kFlipHeat];
    } else {
      values[kReadoutWrong] = readout_error(Lane(parameters.gain) * aligned);
    }
    return values;
  }

  template <class Lane>
  THERMOLEARN_INLINE static Lane fair_sign(Lane uniform) {
    return select(uniform < Lane(0.5), Lane(-1), Lane(1));
  }

  template <class Trajectory, class Given, class Lane>
  THERMOLEARN_INLINE static Lane path_ratio(const Trajectory& trajectory, const Given& parameters,
                                            Lane heat) {
    if constexpr (kSumsPathRatio) {
      return Lane(0.5) * trajectory.sums[kTwicePathRatio];
    } else {
      return Heun ? heat : heat * Lane(1 - parameters.decay / 2);
    }
  }

  /// The two-state process, solved exactly over a step at the weight's new value.
  template <class Trajectory, class Real, class Lane>
  THERMOLEARN_INLINE static void flip_prediction(Trajectory& trajectory, const Constants<Real>& constants,
                                                 Lane uniform) {
    Lane& prediction = trajectory.moving[kPrediction];
    const Lane binding = Lane(constants.half_gain) * trajectory.moving[kStability] * prediction;
    // Most steps flip nothing: the probability is below flips / e^binding, and e^x >= (1 + x/4)^4.
    const Lane root = clamp(fma(binding, Lane(0.25), Lane(0.999)), Lane(0), Lane(10));
    if (!any_below(uniform * (root * root) * (root * root), Lane(constants.flips))) [[likely]]
      return;

    const Lane back = bounded_exp(binding);
    const Lane away = Lane(1) / back;
    const Lane relaxed = -expm1(-at_most(Lane(constants.flips) * (away + back), Lane(kLargestExponent)));
    const auto flips = uniform * (away + back) < relaxed * away;
    trajectory.sums[kFlipHeat] = trajectory.sums[kFlipHeat] - select(flips, binding + binding, Lane(0));
    prediction = select(flips, -prediction, prediction);
  }
};

struct ScheduledParameters : Parameters {
  static constexpr int kRoom = 448;

  double margin;  // in kicks
  Piecewise schedule;
  Array<double, kRoom> rows;

  /// In the middle of a step, and 0 before the first.
  [[nodiscard]] THERMOLEARN_INLINE double drive_in(double step) const {
    return step < 0 ? 0 : drive.full * schedule((step + 0.5) * decay);
  }
};

struct TypedRecord {
  double factor;  // of the schedule, at this very moment
  LogDensity density;
};

/// A built-in rule with a margin, M(u - margin), under any schedule. Compiled, it keeps the built-in rule's
/// speed, which the route of other formulas does not.
template <class Rule>
struct Scheduled : Physics<Rule, false, false> {
  using Ramped = Physics<Rule, false, false>;
  using Parameters = ScheduledParameters;
  using Record = TypedRecord;

  template <class Real>
  struct Constants {
    Real decay;
    Real margin;

    template <class Lane>
    THERMOLEARN_INLINE Lane seen(Lane y) const {
      return Rule::kConstantPush ? y : y - Lane(margin);
    }
  };

  template <class Real>
  THERMOLEARN_INLINE static Constants<Real> constants(const Parameters& parameters) {
    return {static_cast<Real>(parameters.decay), static_cast<Real>(parameters.margin)};
  }

  template <class Real>
  THERMOLEARN_INLINE static typename Ramped::template Control<Real> control(const Parameters& parameters,
                                                                            double step) {
    const double drive = parameters.drive_in(step);
    return {static_cast<Real>(drive), static_cast<Real>(drive - parameters.drive_in(step - 1))};
  }

  template <class Lane, int... Counts>
  THERMOLEARN_INLINE static Array<Lane, kValueCount> observe(TrajectoryState<Lane, Counts...> trajectory,
                                                             const Parameters& parameters, double step,
                                                             const Record& record) {
    // The steps count the potential from the margin, and records from u = 0.
    const double held_drive = parameters.drive_in(step - 1);
    const double at_zero = Rule::potential(-parameters.margin);
    Lane& switch_work = trajectory.sums[Ramped::kSwitchWork];
    switch_work = switch_work - Lane(held_drive * at_zero);
    const Lane potential =
        Rule::potential(trajectory.moving[Ramped::kStability] - Lane(parameters.margin)) - Lane(at_zero);
    return Ramped::report(trajectory, parameters, Lane(step) > Lane(0), held_drive,
                          parameters.drive.full * record.factor, potential, record.density);
  }
};

inline constexpr int kFirstScheduledVariant = 12;

/// The three rules, then the same with the prediction process, then all of that with Heun's steps; and the
/// three with a schedule.
struct SmallSystems
    : Variants<Physics<Hebbian, false, false>, Physics<Perceptron, false, false>,
               Physics<AdaTron, false, false>, Physics<Hebbian, true, false>,
               Physics<Perceptron, true, false>, Physics<AdaTron, true, false>, Physics<Hebbian, false, true>,
               Physics<Perceptron, false, true>, Physics<AdaTron, false, true>, Physics<Hebbian, true, true>,
               Physics<Perceptron, true, true>, Physics<AdaTron, true, true>, Scheduled<Hebbian>,
               Scheduled<Perceptron>, Scheduled<AdaTron>> {};

}  // namespace thermolearn::single_weight

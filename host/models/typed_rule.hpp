// A learning rule as a formula M(u). Its potential is U(u), the integral of -M from 0.
#pragma once

#include "formula/piecewise_fit.hpp"
#include "models/rate_schedule.hpp"

namespace thermolearn {

/// M(u) = scale times a built-in rule of u - margin, in thermal widths.
struct ShiftedRule {
  RuleName name;
  double scale;
  double margin;
};

class TypedRule {
 public:
  static constexpr Input kStability{Source::variable};

  /// The formula under `rule`, or that of the built-in rule named there. Throws InputError.
  TypedRule(const Settings& settings, const Units& units);

  /// Of the stability in the user's units.
  [[nodiscard]] const Expr& formula() const { return formula_; }
  [[nodiscard]] bool is_constant() const { return formula_.is_constant(); }

  // All that follows takes stabilities in thermal widths.
  [[nodiscard]] const UnaryFunction& push() const { return push_; }
  /// Good up to that distance from 0.
  [[nodiscard]] PiecewiseFit fit(double reach) const;
  [[nodiscard]] std::vector<double> potential_at(std::span<const double> rising_stabilities) const;

  /// The size of M among untrained weights: 1 for each of the built-in rules, at k = T = 1.
  [[nodiscard]] double strength() const { return strength_; }
  /// The greatest U'' there, or 0.
  [[nodiscard]] double curvature() const;
  [[nodiscard]] bool jumps() const;
  [[nodiscard]] std::optional<ShiftedRule> as_shifted() const;

  /// Names the user's term that is the first to stop being finite on the way out from 0, or is empty.
  [[nodiscard]] std::string fault() const;

 private:
  double length_;
  Expr formula_;
  UnaryFunction push_;
  double strength_;
};

/// The weak order of Heun's steps: a force that jumps, as the Perceptron's does, leaves them at the first.
/// `typed` may be null.
int heun_order(RuleName rule, const TypedRule* typed, const RateSchedule& schedule);

}  // namespace thermolearn

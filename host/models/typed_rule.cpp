#include "models/typed_rule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formula/antiderivative.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

Expr formula_of(const Settings& settings) {
  const Expr stability = Expr::input(Source::variable);
  if (rule_of(settings) != RuleName::typed) return push_of(rule_of(settings), Expr(1), stability);
  Expr formula;
  try {
    formula = settings.formula("rule", {{"u", stability}, {"t", Expr::input(Source::time)}});
  } catch (const InputError&) {
    if (!is_free_name(settings.word("rule"))) throw;
    settings.refuse("rule",
                    fmt::format("rule must be one of {}, or a formula in u, not '{:.60}'",
                                fmt::join(shared_key("rule").choices, ", "), settings.word("rule")),
                    "For example: rule = \"u < 1\"");
  }
  if (formula.reads(Source::time))
    settings.refuse("rule", "a rule cannot depend on t", "Put what changes with time into schedule.");
  return formula;
}

/// The middles of equal cells that span so many thermal widths on either side of 0.
std::vector<double> cell_middles(double reach, int cells) {
  std::vector<double> middles(cells);
  for (int cell = 0; cell < cells; ++cell) middles[cell] = reach * (2 * cell + 1 - cells) / cells;
  return middles;
}

double strength_of(const UnaryFunction& push) {
  constexpr double kReach = 5;
  constexpr int kCells = 200;
  const std::vector<double> stabilities = cell_middles(kReach, kCells);
  const std::vector<double> pushes = push.at(stabilities);
  double below = 0;
  double above = 0;
  for (int i = 0; i < kCells; ++i) {
    if (std::isfinite(pushes[i] * pushes[i]))
      (stabilities[i] < 0 ? below : above) += pushes[i] * pushes[i] * gaussian_density(stabilities[i], 0, 1);
  }
  // The root mean square on the stronger side. Rounded, it gives a built-in rule's formula that rule's step.
  return std::strtod(fmt::format("{:.3g}", std::sqrt(std::max(below, above) * 4 * kReach / kCells)).c_str(),
                     nullptr);
}

}  // namespace

TypedRule::TypedRule(const Settings& settings, const Units& units)
    : length_(units.length),
      formula_(formula_of(settings)),
      push_(substituted(formula_, {{kStability, length_ * Expr::input(Source::variable)}}), kStability),
      strength_(strength_of(push_)) {}

PiecewiseFit TypedRule::fit(double reach) const {
  std::vector<double> rising{1};
  while (rising.back() < reach) rising.push_back(2 * rising.back());
  std::vector<double> falling;
  std::ranges::transform(rising, std::back_inserter(falling), std::negate());
  return {push_, falling, rising, strength_ > 0 ? strength_ : 1};
}

std::vector<double> TypedRule::potential_at(std::span<const double> rising_stabilities) const {
  return fit(std::max(-rising_stabilities.front(), rising_stabilities.back()))
      .integral(-1)
      .at(rising_stabilities);
}

double TypedRule::curvature() const {
  double greatest = 0;
  for (const double slope :
       UnaryFunction(derivative(push_.expr(), kStability), kStability).at(cell_middles(3, 12)))
    greatest = std::isfinite(slope) ? std::max(greatest, -slope) : greatest;
  return greatest;
}

bool TypedRule::jumps() const {
  return std::ranges::any_of(push_.breaks(-16, 16),
                             [this](double x) { return push_.jumps_at(x, strength_); });
}

std::optional<ShiftedRule> TypedRule::as_shifted() const {
  if (is_constant()) return ShiftedRule{RuleName::hebbian, formula_->value, 0};
  // Polynomials and exponentials hide no narrow feature between the places that are compared.
  constexpr double kReach = 64;
  const std::vector<double> breaks = push_.breaks(-kReach, kReach);
  if (breaks.size() != 1 || !antiderivative(push_.expr(), kStability, 1)) return std::nullopt;
  const std::vector<double> places = cell_middles(kReach, 1024);
  const std::vector<double> pushes = push_.at(places);
  for (const RuleName name : {RuleName::perceptron, RuleName::adatron}) {
    const ShiftedRule rule{name, push_(breaks.front() - 1), breaks.front()};
    const auto agrees = [&rule](double x, double push) {
      return std::abs(push_of(rule.name, rule.scale, x - rule.margin) - push) <= 1e-12 * std::abs(rule.scale);
    };
    if (std::ranges::equal(places, pushes, agrees)) return rule;
  }
  return std::nullopt;
}

std::string TypedRule::fault() const {
  for (double distance = 1e-3; distance < 1e6; distance *= 1.02) {
    for (const double x : {-distance, distance}) {
      if (std::isfinite(push_(x))) continue;
      const std::string term = failing_term(formula_, {{kStability, x * length_}});
      constexpr double kBeyondChance = 30;  // thermal widths
      if (std::isinf(push_(x)) && distance > kBeyondChance)
        return fmt::format(
            "the weights have run away, and '{}' in rule overflows; lower learning_rate, or bound the rule",
            term);
      return fmt::format("'{}' in rule is not finite, as at u = {:.3g}", term, x * length_);
    }
  }
  return {};
}

int heun_order(RuleName rule, const TypedRule* typed, const RateSchedule& schedule) {
  return (typed != nullptr ? typed->jumps() : rule == RuleName::perceptron) || schedule.jumps() ? 1 : 2;
}

}  // namespace thermolearn

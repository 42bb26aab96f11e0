#include "formula/calculus.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <unordered_map>

#include "formula/evaluator.hpp"

namespace thermolearn {
namespace {

/// Calls rule(expr, again) once for each node that it is asked about, however many others share it.
template <class Result, class Rule>
class Memoised {
 public:
  explicit Memoised(Rule rule) : rule_(rule) {}

  Result operator()(const Expr& expr) {
    const auto known = results_.find(&*expr);
    if (known != results_.end()) return known->second.second;
    Result result = rule_(expr, *this);
    results_.try_emplace(&*expr, expr, result);
    return result;
  }

 private:
  Rule rule_;
  std::unordered_map<const Expr::Node*, std::pair<Expr, Result>> results_;
};

template <class Result, class Rule>
Memoised<Result, Rule> memoised(Rule rule) {
  return Memoised<Result, Rule>(rule);
}

auto substituting(const Substitution& inputs) {
  unsigned sources = 0;
  for (const auto& [input, replacement] : inputs) sources |= Expr::input(input.source)->sources;
  return memoised<Expr>([&inputs, sources](const Expr& expr, auto& again) -> Expr {
    if ((expr->sources & sources) == 0) return expr;
    if (expr->op == Op::input) return inputs.contains(expr->input) ? inputs.at(expr->input) : expr;
    return Expr::make(expr->op, again(expr.operand(0)), again(expr.operand(1)), again(expr.operand(2)),
                      again(expr.operand(3)));
  });
}

/// Of a function of one operand, whose value is `whole`.
Expr slope_of(const Expr& whole, const Expr& a) {
  switch (whole->op) {
    case Op::negate: return -1;
    case Op::sqrt: return 0.5 / whole;
    case Op::exp: return whole;
    case Op::expm1: return whole + 1;
    case Op::log: return 1 / a;
    case Op::log1p: return 1 / (1 + a);
    case Op::sin: return Expr::make(Op::cos, a);
    case Op::cos: return -Expr::make(Op::sin, a);
    case Op::tan: return 1 + whole * whole;
    case Op::asin: return 1 / sqrt(1 - a * a);
    case Op::acos: return -1 / sqrt(1 - a * a);
    case Op::atan: return 1 / (1 + a * a);
    case Op::sinh: return Expr::make(Op::cosh, a);
    case Op::cosh: return Expr::make(Op::sinh, a);
    case Op::tanh: return 1 - whole * whole;
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * exp(-(a * a));
    case Op::erfc: return -2 * std::numbers::inv_sqrtpi * exp(-(a * a));
    default: return 0;
  }
}

/// What changes sign, or its whole part, where the expression breaks. Nothing if it is smooth.
std::optional<Expr> switch_of(const Expr& expr) {
  switch (expr->op) {
    case Op::floor: return expr;
    case Op::abs: return expr.operand(0) < 0;
    case Op::less:
    case Op::at_most:
    case Op::min:
    case Op::max: return expr.operand(0) < expr.operand(1);
    default: return std::nullopt;
  }
}

}  // namespace

Expr substituted(const Expr& expr, const Substitution& inputs) { return substituting(inputs)(expr); }

Expr derivative(const Expr& expr, Input input) {
  return memoised<Expr>([input](const Expr& whole, auto& again) -> Expr {
    if (!whole.reads(input.source)) return 0;
    if (whole->op == Op::input) return whole->input == input ? 1 : 0;
    const Expr a = whole.operand(0);
    const Expr b = whole.operand(1);
    switch (whole->op) {
      case Op::add: return again(a) + again(b);
      case Op::subtract: return again(a) - again(b);
      case Op::multiply: return again(a) * b + a * again(b);
      case Op::divide: return (again(a) - whole * again(b)) / b;
      case Op::power: return b * pow(a, b - 1) * again(a) + whole * log(a) * again(b);
      case Op::abs: return select(a < 0, -again(a), again(a));
      case Op::min: return select(a < b, again(a), again(b));
      case Op::max: return select(b < a, again(a), again(b));
      case Op::select: return select(a, again(b), again(whole.operand(2)));
      default: return slope_of(whole, a) * again(a);
    }
  })(expr);
}

Expr difference(const Expr& expr, const Substitution& before, const Substitution& after) {
  auto earlier = substituting(before);
  auto later = substituting(after);
  return memoised<Expr>([&](const Expr& whole, auto& again) -> Expr {
    if (earlier(whole).same_as(later(whole))) return 0;
    const Expr a = whole.operand(0);
    const Expr b = whole.operand(1);
    switch (whole.reads(Source::variable) ? whole->op : Op::count) {
      case Op::add: return again(a) + again(b);
      case Op::subtract: return again(a) - again(b);
      case Op::negate: return -again(a);
      case Op::multiply:
        return a.same_as(b) ? again(a) * (earlier(a) + later(a))
                            : again(a) * later(b) + earlier(a) * again(b);
      default: return later(whole) - earlier(whole);
    }
  })(expr);
}

int degree_in(const Expr& expr, Source source) {
  return memoised<int>([source](const Expr& whole, auto& again) -> int {
    if (!whole.reads(source)) return 0;
    const auto of = [&](int operand) { return again(whole.operand(operand)); };
    switch (whole->op) {
      case Op::input: return 1;
      case Op::negate:
      case Op::add:
      case Op::subtract: return std::max(of(0), of(1));
      case Op::multiply: return std::min(kNoPolynomial, of(0) + of(1));
      case Op::divide: return of(1) == 0 ? of(0) : kNoPolynomial;
      case Op::select: return of(0) == 0 ? std::max(of(1), of(2)) : kNoPolynomial;
      default: return kNoPolynomial;
    }
  })(expr);
}

bool jumps_with(const Expr& expr, Source source) {
  return memoised<bool>([source](const Expr& whole, auto& again) -> bool {
    if (!whole.reads(source)) return false;
    const bool only_kinks = whole->op == Op::abs || whole->op == Op::min || whole->op == Op::max;
    if (const auto found = switch_of(whole); found && found->reads(source) && !only_kinks) return true;
    return again(whole.operand(0)) || again(whole.operand(1)) || again(whole.operand(2)) ||
           again(whole.operand(3));
  })(expr);
}

double value_of(const Expr& expr, const std::map<Input, double>& inputs) {
  return memoised<double>([&](const Expr& whole, auto& again) -> double {
    if (whole.is_constant()) return whole->value;
    if (whole->op == Op::input) return inputs.at(whole->input);
    return apply(whole->op, again(whole.operand(0)), again(whole.operand(1)), again(whole.operand(2)),
                 again(whole.operand(3)));
  })(expr);
}

std::string failing_term(const Expr& expr, const std::map<Input, double>& inputs) {
  if (std::isfinite(value_of(expr, inputs))) return "";
  for (int i = 0; i < operand_count(expr->op); ++i) {
    if (expr->op == Op::select && i == (value_of(expr.operand(0), inputs) != 0 ? 2 : 1)) continue;
    if (std::string inner = failing_term(expr.operand(i), inputs); !inner.empty()) return inner;
  }
  return expr->text;
}

std::vector<double> breaks_in(const std::vector<Expr>& exprs, Input input, double from, double to) {
  constexpr int kSamples = 1024;
  std::vector<Expr> switches;
  auto collect = memoised<bool>([&](const Expr& whole, auto& again) -> bool {
    if (!whole.reads(input.source)) return false;
    for (int i = 0; i < operand_count(whole->op); ++i) again(whole.operand(i));
    if (const auto found = switch_of(whole); found && (*found)->sources == Expr::input(input.source)->sources)
      switches.push_back(*found);
    return true;
  });
  for (const Expr& expr : exprs) collect(expr);

  std::vector<double> samples;
  for (int i = 0; i <= kSamples; ++i)
    samples.push_back(std::lerp(from, to, static_cast<double>(i) / kSamples));
  Evaluator evaluator(switches);
  evaluator.evaluate(samples.size(), [&](Input /*input*/) { return std::span<const double>(samples); });
  const double resolution = 1e-12 * (to - from);
  std::vector<double> breaks;
  for (std::size_t which = 0; which < switches.size(); ++which) {
    const std::span<const double> sides = evaluator.output(which);
    for (int i = 0; i < kSamples; ++i) {
      if (!(std::abs(sides[i] - sides[i + 1]) > 0)) continue;
      double low = samples[i];
      double high = samples[i + 1];
      for (int halving = 0; halving < 50; ++halving) {
        const double middle = (low + high) / 2;
        (value_of(switches[which], {{input, middle}}) == sides[i] ? low : high) = middle;
      }
      if (high - from > resolution && to - high > resolution) breaks.push_back(high);
    }
  }
  std::ranges::sort(breaks);
  breaks.erase(
      std::unique(breaks.begin(), breaks.end(), [&](double a, double b) { return b - a <= resolution; }),
      breaks.end());
  return breaks;
}

}  // namespace thermolearn

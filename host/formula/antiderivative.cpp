#include "formula/antiderivative.hpp"

#include <cmath>
#include <unordered_map>

#include "formula/calculus.hpp"

namespace thermolearn {
namespace {

class Integrator {
 public:
  Integrator(Input input, double width) : input_(input), width_(width) {}

  /// Over the part of the way from 0 to the input that lies between two bounds.
  std::optional<Expr> between(const Expr& expr, const std::optional<Expr>& low,
                              const std::optional<Expr>& high) {
    constexpr int kMostAttempts = 32;
    if (++attempts_ > kMostAttempts) return std::nullopt;
    Break found{};
    const Expr below = resolved(expr, found, true);
    if (!found.place) {
      const auto primitive = of_smooth(expr);
      if (!primitive) return std::nullopt;
      const auto up_to = [&](Expr x) {
        if (low) x = at_least(x, *low);
        return substituted(*primitive, {{input_, high ? at_most(x, *high) : x}});
      };
      return up_to(Expr::input(input_.source, input_.index)) - up_to(0);
    }
    const Expr place = *found.place;
    const Expr above = resolved(expr, found, false);
    if (low && place->value <= (*low)->value) return between(above, low, high);
    if (high && place->value >= (*high)->value) return between(below, low, high);
    const auto first = between(below, low, place);
    const auto second = between(above, place, high);
    return first && second ? std::optional(*first + *second) : std::nullopt;
  }

 private:
  /// A comparison, min, max or abs whose sides cross once.
  struct Break {
    const Expr::Node* node = nullptr;
    std::optional<Expr> place;
    bool rises = false;  // the first operand, against the second
  };

  [[nodiscard]] Expr at_zero(const Expr& expr) const { return substituted(expr, {{input_, 0}}); }

  /// Nothing unless the expression is a straight line that is not flat.
  [[nodiscard]] std::optional<Expr> slope_of(const Expr& expr) const {
    if (degree_in(expr, input_.source) != 1) return std::nullopt;
    const Expr slope = derivative(expr, input_);
    return slope.is_constant() && slope->value != 0 ? std::optional(slope) : std::nullopt;
  }

  /// The expression on one side of `found`, which becomes the first break there is if it is none yet.
  Expr resolved(const Expr& whole, Break& found, bool below) const {
    std::unordered_map<const Expr::Node*, Expr> done;
    const auto resolve = [&](const Expr& expr, const auto& again) -> Expr {
      if (!expr.reads(input_.source) || expr->op == Op::input) return expr;
      if (done.contains(&*expr)) return done.at(&*expr);
      const Op op = expr->op;
      const Expr a = expr.operand(0);
      const Expr b = expr.operand(1);
      const bool compares = op == Op::less || op == Op::at_most;
      if (!found.place && (compares || op == Op::min || op == Op::max || op == Op::abs)) {
        if (const auto slope = slope_of(a - b))
          found = {&*expr, -at_zero(a - b) / *slope, (*slope)->value > 0};
      }
      if (&*expr != found.node) {
        return done[&*expr] = Expr::make(op, again(a, again), again(b, again), again(expr.operand(2), again));
      }
      const bool smaller = below == found.rises;
      if (compares) return smaller ? 1 : 0;
      if (op == Op::abs) return smaller ? -a : a;
      return smaller == (op == Op::min) ? a : b;
    };
    return resolve(whole, resolve);
  }

  [[nodiscard]] std::optional<Expr> of_smooth(const Expr& expr) const {
    constexpr int kHighestDegree = 4;
    if (const int degree = degree_in(expr, input_.source); degree <= kHighestDegree)
      return of_polynomial(expr, degree);
    const Expr a = expr.operand(0);
    const Expr b = expr.operand(1);
    if (expr->op == Op::exp) {
      const auto slope = slope_of(a);
      return slope && std::abs((*slope)->value) * width_ > 0.1 ? std::optional(expr / *slope) : std::nullopt;
    }
    const bool scales = expr->op == Op::multiply && a.is_constant();
    if (!scales && expr->op != Op::add && expr->op != Op::subtract && expr->op != Op::negate)
      return std::nullopt;
    const auto first = scales ? a : of_smooth(a);
    const auto second = of_smooth(b);
    return first && second ? std::optional(Expr::make(expr->op, *first, *second)) : std::nullopt;
  }

  /// Taylor's series ends, and Horner's scheme sums it.
  [[nodiscard]] Expr of_polynomial(const Expr& expr, int degree, int power = 1) const {
    const Expr higher = degree > 0 ? of_polynomial(derivative(expr, input_), degree - 1, power + 1) : 0;
    return (at_zero(expr) + higher) * Expr::input(input_.source, input_.index) / power;
  }

  Input input_;
  double width_;
  int attempts_ = 0;
};

}  // namespace

std::optional<Expr> antiderivative(const Expr& expr, Input input, double width) {
  return Integrator(input, width).between(expr, std::nullopt, std::nullopt);
}

}  // namespace thermolearn

#include "formula/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <vector>

#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

using Arguments = Function::Arguments;

template <Op Which>
Expr plain(Arguments a) {
  return Expr::make(Which, a[0], a.size() > 1 ? a[1] : Expr(), a.size() > 2 ? a[2] : Expr());
}

struct Knot {
  Expr place;
  Expr value;
};

/// By halves, so that a long table is not a deep expression.
Expr between(const Expr& x, std::span<const Knot> knots) {
  if (knots.size() > 2) {
    const std::size_t middle = knots.size() / 2;
    return select(x < knots[middle].place, between(x, knots.first(middle + 1)),
                  between(x, knots.subspan(middle)));
  }
  const auto& [left, right] = std::tie(knots.front(), knots.back());
  if (left.place->value == right.place->value) return right.value;
  return left.value + (right.value - left.value) / (right.place - left.place) * (x - left.place);
}

/// Its numbers count as parameters, so that tables of the same length share their code.
Expr table(Arguments a) {
  if (a.size() < 3 || a.size() % 2 == 0 || !std::ranges::all_of(a.subspan(1), &Expr::is_constant))
    throw InputError(
        "write table(t, t1, value1, t2, value2, ...), with numbers or constants for the points.");
  std::vector<Knot> knots;
  for (std::size_t i = 1; i < a.size(); i += 2) {
    if (i > 1 && a[i]->value < a[i - 2]->value)
      throw InputError(
          fmt::format("a table's points must not go back, but {} follows {}.", a[i]->value, a[i - 2]->value));
    knots.push_back({Expr::parameter(fmt::format("place {}", i), a[i]->value),
                     Expr::parameter(fmt::format("value {}", i), a[i + 1]->value)});
  }
  return select(knots.front().place < a[0],
                select(a[0] < knots.back().place, between(a[0], knots), knots.back().value),
                knots.front().value);
}

constexpr Function kFunctions[] = {
    {"abs", 1, plain<Op::abs>},
    {"sign", 1, [](Arguments a) { return (0 < a[0]) - (a[0] < 0); }},
    {"heaviside", 1, [](Arguments a) { return 0 < a[0]; }},
    {"floor", 1, plain<Op::floor>},
    {"mod", 2, [](Arguments a) { return a[0] - a[1] * floor(a[0] / a[1]); }},
    {"min", 2, plain<Op::min>},
    {"max", 2, plain<Op::max>},
    {"clamp", 3, [](Arguments a) { return clamp(a[0], a[1], a[2]); }},
    {"where", 3, plain<Op::select>},
    {"table", 0, table},
    {"sqrt", 1, plain<Op::sqrt>},
    {"pow", 2, plain<Op::power>},
    {"exp", 1, plain<Op::exp>},
    {"expm1", 1, plain<Op::expm1>},
    {"log", 1, plain<Op::log>},
    {"ln", 1, plain<Op::log>},
    {"log10", 1, [](Arguments a) { return std::numbers::log10e * log(a[0]); }},
    {"log1p", 1, plain<Op::log1p>},
    {"sigmoid", 1, [](Arguments a) { return 1 / (1 + exp(at_most(-a[0], 80))); }},
    {"sin", 1, plain<Op::sin>},
    {"cos", 1, plain<Op::cos>},
    {"tan", 1, plain<Op::tan>},
    {"asin", 1, plain<Op::asin>},
    {"acos", 1, plain<Op::acos>},
    {"atan", 1, plain<Op::atan>},
    {"sinh", 1, plain<Op::sinh>},
    {"cosh", 1, plain<Op::cosh>},
    {"tanh", 1, plain<Op::tanh>},
    {"erf", 1, plain<Op::erf>},
    {"erfc", 1, plain<Op::erfc>},
};

}  // namespace

Expr Function::call(Arguments given) const {
  if (arguments > 0 && std::ssize(given) != arguments)
    throw InputError(fmt::format("{} takes {} argument{}, not {}.", name, arguments,
                                 arguments == 1 ? "" : "s", given.size()));
  return build(given);
}

std::span<const Function> functions() { return kFunctions; }

const Function* find_function(std::string_view name) {
  const Function* found = std::ranges::find(kFunctions, name, &Function::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

}  // namespace thermolearn

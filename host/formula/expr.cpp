#include "formula/expr.hpp"

#include <algorithm>
#include <bit>
#include <boost/mp11/algorithm.hpp>
#include <optional>

namespace thermolearn {
namespace {

std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  hash = (std::rotl(hash, 23) ^ more) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

/// Is a constant times something else.
bool is_scaled(const Expr& a) { return a->op == Op::multiply && a.operand(0).is_constant(); }

/// Constants go first and gather, so that they cost one multiplication.
std::optional<Expr> simpler_product(const Expr& a, const Expr& b) {
  if (a.is(0) || b.is(0)) return 0;
  if (a.is(1)) return b;
  if (a.is(-1)) return -b;
  if (b.is_constant() && !a.is_constant()) return b * a;
  if (b.is(1)) return a;
  if (a->op == Op::negate) return -(a.operand(0) * b);
  if (b->op == Op::negate) return a.is_constant() ? -a * b.operand(0) : -(a * b.operand(0));
  if (is_scaled(b))
    return a.is_constant() ? (a * b.operand(0)) * b.operand(1) : b.operand(0) * (a * b.operand(1));
  if (is_scaled(a)) return a.operand(0) * (a.operand(1) * b);
  return std::nullopt;
}

std::optional<Expr> simpler_power(const Expr& base, const Expr& exponent) {
  constexpr double kLargestByProducts = 64;
  if (exponent->op != Op::number || base.is_constant()) return std::nullopt;
  const double power = exponent->value;
  if (power == 0.5) return sqrt(base);
  if (power != std::floor(power) || std::abs(power) > kLargestByProducts) return std::nullopt;
  if (power < 0) return 1 / pow(base, -power);
  if (power < 2) return power == 0 ? 1 : base;
  const Expr half = pow(base, std::floor(power / 2));
  return half * half * pow(base, std::fmod(power, 2));
}

std::optional<Expr> simpler(Op op, const Expr& a, const Expr& b, const Expr& c) {
  switch (op) {
    case Op::add:
      if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
      if (b->op == Op::negate) return a - b.operand(0);
      if (a->op == Op::negate) return b - a.operand(0);
      if (a.same_as(b)) return 2 * a;
      break;
    case Op::subtract:
      if (a.is(0) || b.is(0)) return b.is(0) ? a : -b;
      if (b->op == Op::negate) return a + b.operand(0);
      if (a.same_as(b)) return 0;
      break;
    case Op::negate:
      if (a->op == Op::negate) return a.operand(0);
      if (a->op == Op::subtract) return a.operand(1) - a.operand(0);
      if (is_scaled(a)) return -a.operand(0) * a.operand(1);
      break;
    case Op::multiply: return simpler_product(a, b);
    case Op::divide:
      if (a.is(0) && !b.is_constant()) return 0;
      if (b.is_constant() && !a.is_constant()) return (1 / b) * a;
      break;
    case Op::power: return simpler_power(a, b);
    case Op::select:
      if (a->op == Op::number) return a->value != 0 ? b : c;
      if (b.same_as(c)) return b;
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace

double apply(Op op, double a, double b, double c, double d) {
  return boost::mp11::mp_with_index<static_cast<std::size_t>(Op::count)>(
      static_cast<std::size_t>(op), [&](auto which) { return apply<static_cast<Op>(which())>(a, b, c, d); });
}

Expr Expr::of(Node node) { return Expr(std::make_shared<const Node>(std::move(node))); }

Expr::Expr(double number)
    : Expr(of({.value = number + 0.0, .shape = mixed(1, std::bit_cast<std::uint64_t>(number + 0.0))})) {}

Expr Expr::parameter(std::string_view name, double value) {
  return of({.op = Op::parameter, .value = value, .shape = mixed(2, std::hash<std::string_view>()(name))});
}

Expr Expr::input(Source source, int index) {
  const auto kind = static_cast<unsigned>(source);
  return of({.op = Op::input,
             .input = {source, index},
             .shape = mixed(mixed(3, kind), index),
             .sources = 1U << kind});
}

Expr Expr::make(Op op, const Expr& a, const Expr& b, const Expr& c, const Expr& d) {
  if (std::optional<Expr> simple = simpler(op, a, b, c)) return *simple;
  Node node{.op = op, .shape = mixed(4, static_cast<std::uint64_t>(op))};
  bool constant = op > Op::record_entry;
  bool plain_number = constant;
  const std::array operands{&a, &b, &c, &d};
  for (int i = 0; i < operand_count(op); ++i) {
    const Expr& operand = *operands[i];
    node.operands[i] = operand.node_;
    node.shape = mixed(node.shape, operand->shape);
    node.sources |= operand->sources;
    node.depth = std::max(node.depth, operand->depth + 1);
    constant &= operand.is_constant();
    plain_number &= operand->op == Op::number;
  }
  if (!constant) return of(std::move(node));
  const double value = apply(op, a->value, b->value, c->value, d->value);
  return plain_number ? Expr(value) : of({.op = Op::parameter, .value = value, .shape = node.shape});
}

Expr Expr::operand(int index) const {
  return index < operand_count(node_->op) ? Expr(node_->operands[index]) : Expr();
}

bool Expr::is_constant() const { return node_->op == Op::number || node_->op == Op::parameter; }
bool Expr::is(double number) const { return node_->op == Op::number && node_->value == number; }
bool Expr::reads(Source source) const { return (node_->sources >> static_cast<unsigned>(source) & 1) != 0; }

bool Expr::same_as(const Expr& other) const {
  if (node_ == other.node_) return true;
  if (node_->shape != other->shape || node_->op != other->op || node_->value != other->value) return false;
  for (int i = 0; i < operand_count(node_->op); ++i) {
    if (!operand(i).same_as(other.operand(i))) return false;
  }
  return node_->input == other->input;
}

Expr Expr::written_as(std::string text) const {
  Node node = *node_;
  node.text = std::move(text);
  return of(std::move(node));
}

}  // namespace thermolearn

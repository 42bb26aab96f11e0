// Expressions: what a typed formula becomes, and the lane type in which typed physics is written. They are
// immutable graphs that share their parts, and simplify as they are built.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "thermolearn/physics/operations.hpp"

namespace thermolearn {

/// What a leaf reads. `variable` is a name in a user's formula, until it is substituted.
enum class Source { variable, time, step, record, moving, fixed, sum, normal, uniform };

struct Input {
  Source source = Source::variable;
  int index = 0;

  bool operator==(const Input&) const = default;
  bool operator<(const Input& other) const {
    return source != other.source ? source < other.source : index < other.index;
  }
};

class Expr {
 public:
  struct Node;

  Expr(double number = 0);
  /// A number that may differ from point to point of a sweep. Nothing is simplified on account of its value,
  /// so all points get the same code. Parameters of the same name and value are one.
  static Expr parameter(std::string_view name, double value);
  static Expr input(Source source, int index = 0);
  static Expr make(Op op, const Expr& a, const Expr& b = {}, const Expr& c = {}, const Expr& d = {});

  [[nodiscard]] const Node& operator*() const { return *node_; }
  [[nodiscard]] const Node* operator->() const { return node_.get(); }
  [[nodiscard]] Expr operand(int index) const;

  /// A number or a parameter, whose value is known.
  [[nodiscard]] bool is_constant() const;
  /// Is this very number, at every point of a sweep.
  [[nodiscard]] bool is(double number) const;
  [[nodiscard]] bool reads(Source source) const;
  [[nodiscard]] bool same_as(const Expr& other) const;

  /// The same, remembering how the user wrote it.
  [[nodiscard]] Expr written_as(std::string text) const;

 private:
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  static Expr of(Node node);

  std::shared_ptr<const Node> node_;
};

struct Expr::Node {
  Op op = Op::number;
  std::array<std::shared_ptr<const Node>, 4> operands{};
  double value = 0;
  Input input{};
  std::uint64_t shape = 0;  // a hash of all but the parameters' values
  unsigned sources = 0;     // a bit for each Source that it reads
  int depth = 0;
  std::string text{};
};

inline bool is_comparison(const Expr& a) { return a->op >= Op::less && a->op <= Op::equal; }

/// One operation on doubles.
double apply(Op op, double a, double b = 0, double c = 0, double d = 0);

inline Expr operator+(const Expr& a, const Expr& b) { return Expr::make(Op::add, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return Expr::make(Op::subtract, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return Expr::make(Op::multiply, a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return Expr::make(Op::divide, a, b); }
inline Expr operator-(const Expr& a) { return Expr::make(Op::negate, a); }
inline Expr operator<(const Expr& a, const Expr& b) { return Expr::make(Op::less, a, b); }
inline Expr operator>(const Expr& a, const Expr& b) { return b < a; }
inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }

// The vocabulary of physics/portable.hpp, so that templates over a lane type can build expressions too.
inline Expr fma(const Expr& a, const Expr& b, const Expr& c) { return a * b + c; }
inline Expr select(const Expr& condition, const Expr& a, const Expr& b) {
  return Expr::make(Op::select, condition, a, b);
}
inline bool any_below(const Expr& /*a*/, const Expr& /*b*/) { return true; }
inline Expr at_least(const Expr& a, const Expr& limit) { return Expr::make(Op::max, a, limit); }
inline Expr at_most(const Expr& a, const Expr& limit) { return Expr::make(Op::min, a, limit); }
inline Expr abs(const Expr& a) { return Expr::make(Op::abs, a); }
inline Expr floor(const Expr& a) { return Expr::make(Op::floor, a); }
inline Expr sqrt(const Expr& a) { return Expr::make(Op::sqrt, a); }
inline Expr exp(const Expr& a) { return Expr::make(Op::exp, a); }
inline Expr expm1(const Expr& a) { return Expr::make(Op::expm1, a); }
inline Expr log(const Expr& a) { return Expr::make(Op::log, a); }
inline Expr pow(const Expr& a, const Expr& b) { return Expr::make(Op::power, a, b); }

/// Entries of the point's table and of the record's data. The index must be a whole number within them.
inline Expr point_entry(const Expr& index) { return Expr::make(Op::point_entry, index); }
inline Expr record_entry(const Expr& index) { return Expr::make(Op::record_entry, index); }

}  // namespace thermolearn

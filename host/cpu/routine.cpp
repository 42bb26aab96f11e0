// An operation is lowered by running its one definition, in physics/operations.hpp, on a lane that takes
// notes.
#include "cpu/routine.hpp"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>
#include <map>
#include <optional>

#include "cpu/sine.hpp"

namespace thermolearn::cpu {
namespace {

using Kind = MachineStep::Kind;

/// A step of a routine, or a number that is in none yet. A minus sign waits, since a multiply-add absorbs it.
class Traced {
 public:
  struct Below;

  explicit Traced(double number = 0) : number_(number) {}
  Traced(Routine& routine, MachineStep step) : routine_(&routine), step_(static_cast<int>(routine.size())) {
    routine.push_back(std::move(step));
  }

  static Traced at(Routine& routine, int step) {
    Traced traced;
    traced.routine_ = &routine;
    traced.step_ = step;
    return traced;
  }

  [[nodiscard]] int step_in(Routine& routine) const {
    if (routine_ == nullptr) return Traced(routine, {.kind = Kind::constant, .constant = number_}).step_;
    return negated_ ? noted(Kind::bitwise_xor, {-*this, Traced(-0.0)}).step_ : step_;
  }

  friend Traced operator-(Traced a) {
    a.number_ = -a.number_;
    a.negated_ = a.routine_ != nullptr && !a.negated_;
    return a;
  }
  friend Traced operator+(const Traced& a, const Traced& b) { return noted(Kind::add, {a, b}); }
  friend Traced operator-(const Traced& a, const Traced& b) { return noted(Kind::subtract, {a, b}); }
  friend Traced operator*(const Traced& a, const Traced& b) { return noted(Kind::multiply, {a, b}); }
  friend Traced operator/(const Traced& a, const Traced& b) { return noted(Kind::divide, {a, b}); }
  friend Traced at_least(const Traced& a, const Traced& b) { return noted(Kind::max, {a, b}); }
  friend Traced at_most(const Traced& a, const Traced& b) { return noted(Kind::min, {a, b}); }
  friend Traced abs(const Traced& a) { return at_least(a, -a); }
  friend Traced sqrt(const Traced& a) { return noted(Kind::sqrt, {a}); }
  friend Traced floor(const Traced& a) { return noted(Kind::floor, {a}); }
  friend Traced fma(const Traced& a, const Traced& b, const Traced& c) {
    if (a.negated_) return noted(Kind::subtract_product, {-a, b, c});
    return c.negated_ ? noted(Kind::multiply_subtract, {a, b, -c}) : noted(Kind::multiply_add, {a, b, c});
  }
  friend Traced negated_if_odd(const Traced& a, const Traced& b) {
    return noted(Kind::bitwise_xor, {a, noted(Kind::lowest_bit_as_sign, {b})});
  }

  /// One of the operands must be in a routine.
  static Traced noted(Kind kind, std::initializer_list<Traced> operands) {
    Routine& routine =
        *std::ranges::find_if(operands, [](const Traced& a) { return a.routine_ != nullptr; })->routine_;
    MachineStep step{kind};
    for (const Traced& operand : operands) step.operands.push_back(operand.step_in(routine));
    return {routine, std::move(step)};
  }

 private:
  Routine* routine_ = nullptr;
  int step_ = 0;
  double number_ = 0;
  bool negated_ = false;
};

struct Traced::Below {
  Traced low;
  Traced high;
};

Traced::Below operator<(const Traced& a, const Traced& b) { return {a, b}; }
Traced::Below operator>(const Traced& a, const Traced& b) { return {b, a}; }
Traced select(const Traced::Below& condition, const Traced& a, const Traced& b) {
  return Traced::noted(Kind::select_less, {condition.low, condition.high, a, b});
}
Traced quick_sin(const Traced& a) { return sine_or_cosine<false>(a); }
Traced quick_cos(const Traced& a) { return sine_or_cosine<true>(a); }

constexpr bool is_arithmetic(Op op) {
  return (op >= Op::copy && op <= Op::sqrt) || (op >= Op::add && op != Op::power);
}
constexpr bool is_circular(Op op) { return op >= Op::sin && op <= Op::tan; }

Traced traced(Op op, const std::array<Traced, 4>& operands) {
  return boost::mp11::mp_with_index<static_cast<std::size_t>(Op::count)>(
      static_cast<std::size_t>(op), [&](auto index) {
        constexpr auto kOp = static_cast<Op>(index());
        constexpr Op kLowered = is_arithmetic(kOp) || is_circular(kOp) ? kOp : Op::copy;
        return apply<kLowered>(operands[0], operands[1], operands[2], operands[3]);
      });
}

}  // namespace

bool can_be_lowered(Op op, bool single_precision) {
  return is_arithmetic(op) || (is_circular(op) && single_precision);
}

Routine lowered(const Tape& tape, std::span<const int> stretch, std::span<const Location> locations) {
  const std::vector<int> last_uses = tape.last_uses();
  Routine routine;
  std::map<int, Traced> results;
  const auto result_of = [&](int index) {
    if (!results.contains(index)) {
      const Kind fetch = tape.code[index].varies ? Kind::load : Kind::shared;
      results.emplace(index, Traced(routine, {fetch, {}, locations[index]}));
    }
    return results.at(index);
  };
  for (const int index : stretch) {
    const Instruction& instruction = tape.code[index];
    std::array<Traced, 4> operands;
    for (int i = 0; i < operand_count(instruction.op); ++i) operands[i] = result_of(instruction.operands[i]);
    const int step = traced(instruction.op, operands).step_in(routine);
    results.emplace(index, Traced::at(routine, step));
    if (last_uses[index] > stretch.back()) routine.push_back({Kind::store, {step}, locations[index]});
  }
  return routine;
}

Routine repeated(const Routine& step, int rows, RowStrides strides) {
  Routine routine;
  std::map<int, int> state;  // by offset
  for (int row = 0; row < rows; ++row) {
    const std::map<int, int> before = state;
    std::vector<int> moved_to;
    for (MachineStep copy : step) {
      for (int& operand : copy.operands) operand = moved_to[operand];
      auto& [area, offset] = copy.location;
      offset += row * (area == Location::noise    ? strides.noise
                       : area == Location::shared ? strides.shared
                                                  : 0);
      const bool carried = area == Location::before && row > 0;
      moved_to.push_back(carried ? before.at(offset) : static_cast<int>(routine.size()));
      if (copy.kind == Kind::store) state[offset] = copy.operands.front();
      if (!carried && (copy.kind != Kind::store || row + 1 == rows)) routine.push_back(std::move(copy));
    }
  }
  return routine;
}

}  // namespace thermolearn::cpu

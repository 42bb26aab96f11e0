#include "formula/program.hpp"

#include <algorithm>
#include <mutex>

namespace thermolearn {
namespace {

std::vector<Expr> joined(std::vector<Expr> first, const std::vector<Expr>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::shared_ptr<const Program> shared(Program program) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<const Program>> in_use;
  const std::scoped_lock lock(mutex);
  std::erase_if(in_use, [](const auto& other) { return other.expired(); });
  for (const auto& weak : in_use) {
    if (auto other = weak.lock(); other && other->same_as(program)) return other;
  }
  static std::uint64_t made_so_far = 0;
  program.serial = ++made_so_far;
  auto made = std::make_shared<const Program>(std::move(program));
  in_use.push_back(made);
  return made;
}

}  // namespace

double Program::cost() const {
  double sum = step.inputs_from(Source::normal) + step.inputs_from(Source::uniform);
  for (const Instruction& instruction : step.code) {
    const int operands = operand_count(instruction.op);
    if (instruction.varies && operands > 0) sum += operands == 1 || instruction.op == Op::power ? 1 : 0.15;
  }
  return std::max(1.0, sum);
}

Compiled compile(const TypedPhysics& physics) {
  const auto count = [](const std::vector<Expr>& exprs) { return static_cast<int>(exprs.size()); };
  std::vector<double> numbers = physics.table;
  Program program;
  program.sizes = {count(physics.moving), count(physics.fixed), count(physics.sums), count(physics.values)};
  program.rounds_at = static_cast<int>(numbers.size());
  numbers.push_back(physics.settling_rounds);
  program.first = tape_of(physics.first_moving, numbers);
  program.settle = tape_of(physics.settled_moving, numbers);
  program.start = tape_of(joined(physics.start_moving, physics.fixed), numbers);
  program.step = tape_of(joined(physics.moving, physics.sums), numbers);
  program.observe = tape_of(physics.values, numbers);
  program.numbers = static_cast<int>(numbers.size());
  return {shared(std::move(program)), std::move(numbers)};
}

}  // namespace thermolearn

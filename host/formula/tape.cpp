#include "formula/tape.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

namespace thermolearn {
namespace {

class Writer {
 public:
  explicit Writer(std::vector<double>& numbers) : numbers_(numbers) {}

  int write(const Expr& expr) {
    if (const auto known = written_.find(&*expr); known != written_.end()) return known->second;
    Instruction instruction{
        .op = expr->op, .input = expr->input, .varies = expr->op == Op::input && varies(expr->input.source)};
    if (expr->op == Op::number) instruction.number = expr->value;
    if (expr->op == Op::parameter) instruction.parameter = place_of(expr);
    for (int i = 0; i < operand_count(expr->op); ++i) {
      instruction.operands[i] = write(expr.operand(i));
      instruction.varies |= code[instruction.operands[i]].varies;
    }
    instruction.varies |= expr->op == Op::point_entry || expr->op == Op::record_entry;
    const auto [found, is_new] = places_.try_emplace(
        std::tuple(instruction.op, instruction.operands, instruction.input,
                   std::bit_cast<std::uint64_t>(instruction.number), instruction.parameter),
        static_cast<int>(code.size()));
    if (is_new) code.push_back(instruction);
    return written_[&*expr] = found->second;
  }

  std::vector<Instruction> code;

 private:
  static bool varies(Source source) {
    return source != Source::time && source != Source::step && source != Source::record;
  }

  int place_of(const Expr& parameter) {
    const auto [found, is_new] =
        parameters_.try_emplace({parameter->shape, std::bit_cast<std::uint64_t>(parameter->value)},
                                static_cast<int>(numbers_.size()));
    if (is_new) numbers_.push_back(parameter->value);
    return found->second;
  }

  std::vector<double>& numbers_;
  std::unordered_map<const Expr::Node*, int> written_;
  std::map<std::tuple<Op, std::array<int, 4>, Input, std::uint64_t, int>, int> places_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, int> parameters_;
};

std::vector<int> count_uses(const Tape& tape) {
  std::vector<int> uses(tape.code.size());
  for (const int output : tape.outputs) ++uses[output];
  for (auto index = std::ssize(tape.code) - 1; index >= 0; --index) {
    const Instruction& instruction = tape.code[index];
    for (int i = 0; i < operand_count(instruction.op) && uses[index] > 0; ++i)
      ++uses[instruction.operands[i]];
  }
  return uses;
}

/// Fewer instructions are faster on every back end.
void fuse(Tape& tape) {
  const std::vector<int> uses = count_uses(tape);
  const auto lone = [&](int index, Op op) {
    return tape.code[index].op == op && tape.code[index].varies && uses[index] == 1;
  };
  for (Instruction& instruction : tape.code) {
    if (instruction.op != Op::add && instruction.op != Op::subtract) continue;
    const int side = lone(instruction.operands[1], Op::multiply) ? 1 : 0;
    if (!lone(instruction.operands[side], Op::multiply)) continue;
    const std::array factors = tape.code[instruction.operands[side]].operands;
    instruction.op = instruction.op == Op::add ? Op::multiply_add
                     : side == 0               ? Op::multiply_subtract
                                               : Op::subtract_product;
    instruction.operands = {factors[0], factors[1], instruction.operands[1 - side]};
    const int sum = lone(factors[1], Op::add) ? 1 : 0;
    if (instruction.op != Op::multiply_add || !lone(factors[sum], Op::add)) continue;
    const std::array terms = tape.code[factors[sum]].operands;
    instruction.op = Op::sum_times_plus;
    instruction.operands = {terms[0], terms[1], factors[1 - sum], instruction.operands[2]};
  }
}

Tape without_unused(const Tape& tape) {
  const std::vector<int> uses = count_uses(tape);
  std::vector<int> moved_to(uses.size());
  Tape kept;
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (uses[index] == 0) continue;
    moved_to[index] = static_cast<int>(kept.code.size());
    Instruction& instruction = kept.code.emplace_back(tape.code[index]);
    for (int i = 0; i < operand_count(instruction.op); ++i)
      instruction.operands[i] = moved_to[instruction.operands[i]];
  }
  for (const int output : tape.outputs) kept.outputs.push_back(moved_to[output]);
  return kept;
}

}  // namespace

int Tape::inputs_from(Source source) const {
  int count = 0;
  for (const Instruction& instruction : code) {
    if (instruction.op == Op::input && instruction.input.source == source)
      count = std::max(count, instruction.input.index + 1);
  }
  return count;
}

std::vector<int> Tape::last_uses() const {
  std::vector<int> uses(code.size());
  for (int index = 0; index < std::ssize(code); ++index) {
    for (int i = 0; i < operand_count(code[index].op); ++i) uses[code[index].operands[i]] = index;
  }
  for (const int output : outputs) uses[output] = static_cast<int>(code.size());
  return uses;
}

std::vector<int> Tape::shared_results() const {
  std::vector<int> needed = outputs;
  for (const Instruction& instruction : code) {
    if (instruction.varies)
      needed.insert(needed.end(), instruction.operands.begin(),
                    instruction.operands.begin() + operand_count(instruction.op));
  }
  std::erase_if(needed, [this](int index) { return code[index].varies; });
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
  return needed;
}

Tape tape_of(const std::vector<Expr>& outputs, std::vector<double>& numbers) {
  Writer writer(numbers);
  Tape tape;
  for (const Expr& output : outputs) tape.outputs.push_back(writer.write(output));
  tape.code = std::move(writer.code);
  fuse(tape);
  return without_unused(tape);
}

}  // namespace thermolearn

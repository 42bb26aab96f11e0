#include "cuda/tape_writer.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thermolearn::gpu {
namespace {

using Kind = Statement::Kind;

std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:a}", value)
         : std::isnan(value)  ? "(0.0 * (1e300 * 1e300))"
                              : fmt::format("({} * 1e300)", std::copysign(1e300, value));
}

std::string operation(const Instruction& instruction, char prefix) {
  const auto operand = [&](int i) {
    return fmt::format("{}{}", prefix, instruction.operands[i < operand_count(instruction.op) ? i : 0]);
  };
  if (instruction.op < Op::copy)
    return fmt::format("gather({}, {})", instruction.op == Op::point_entry ? "numbers" : "record",
                       operand(0));
  return fmt::format("apply<Op({})>({}, {}, {}, {})", static_cast<int>(instruction.op), operand(0),
                     operand(1), operand(2), operand(3));
}

std::string input(Input input, const NoiseText& noise) {
  if (input.source == Source::step) return "step";
  if (input.source == Source::normal || input.source == Source::uniform)
    return noise(input.source == Source::normal ? "normal" : "uniform", input.index);
  return fmt::format("{}[{}]",
                     input.source == Source::record   ? "record"
                     : input.source == Source::moving ? "state.moving"
                     : input.source == Source::fixed  ? "state.fixed"
                                                      : "state.sums",
                     input.index);
}

int double_at(int index) { return 2 * index; }
int real_at(int index) { return 2 * index + 1; }

/// In the instruction's own type.
Statement statement_of(const Instruction& instruction, int index, const NoiseText& noise) {
  const char prefix = instruction.varies ? 'r' : 'd';
  Statement statement{Kind::load, fmt::format("{}{}", prefix, index), "", !instruction.varies, {}};
  if (instruction.op == Op::number) {
    statement.kind = Kind::literal;
    statement.value = number(instruction.number);
  } else if (instruction.op == Op::parameter) {
    statement.value = fmt::format("numbers[{}]", instruction.parameter);
  } else if (instruction.op == Op::input) {
    statement.value = input(instruction.input, noise);
  } else {
    statement.kind = Kind::operation;
    statement.value = operation(instruction, prefix);
    for (int i = 0; i < operand_count(instruction.op); ++i)
      statement.reads.push_back((instruction.varies ? real_at : double_at)(instruction.operands[i]));
  }
  return statement;
}

Statement as_real(const Statement& shared, int index, const Fetched& fetched) {
  const std::string name = fmt::format("r{}", index);
  if (shared.kind == Kind::literal)
    return {Kind::literal, name, fmt::format("Real({})", shared.value), false, {}};
  if (fetched.contains(index)) return {Kind::load, name, fetched.at(index), false, {}};
  return {Kind::operation, name, fmt::format("Real({})", shared.name), false, {double_at(index)}};
}

}  // namespace

std::string drawn_noise(const char* kind, int index) { return fmt::format("noise.{}[{}]", kind, index); }

std::vector<int> shared_results(const Tape& tape, bool changing) {
  std::vector<bool> follows_step(tape.code.size());
  for (std::size_t index = 0; index < tape.code.size(); ++index) {
    const Instruction& instruction = tape.code[index];
    follows_step[index] = instruction.op == Op::input;
    for (int i = 0; i < operand_count(instruction.op); ++i)
      follows_step[index] = follows_step[index] || follows_step[instruction.operands[i]];
  }
  std::vector<int> results = tape.shared_results();
  std::erase_if(results, [&](int index) {
    return follows_step[index] != changing || tape.code[index].op == Op::number;
  });
  return results;
}

std::vector<Statement> statements_of(const Tape& tape, const std::vector<int>& outputs, const Places& targets,
                                     const Fetched& fetched, const NoiseText& noise) {
  std::vector<Statement> all;
  for (int index = 0; index < std::ssize(tape.code); ++index) {
    const Statement own = statement_of(tape.code[index], index, noise);
    all.push_back(own);  // nothing reads the double of an instruction that varies
    all.push_back(own.is_double ? as_real(own, index, fetched) : own);
  }
  std::vector<Statement> assignments;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    int source = real_at(outputs[i]);
    if (all[source].kind == Kind::load) {
      if (all[source].value == targets[i]) continue;
      all.push_back({Kind::operation, fmt::format("c{}", i), all[source].name, false, {source}});
      source = static_cast<int>(all.size()) - 1;
    }
    assignments.push_back({Kind::assignment, targets[i], all[source].name, false, {source}});
  }
  all.insert(all.end(), assignments.begin(), assignments.end());
  return all;
}

}  // namespace thermolearn::gpu

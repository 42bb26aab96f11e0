// Expressions as a list of operations, in which each common part appears once.
#pragma once

#include <vector>

#include "formula/expr.hpp"

namespace thermolearn {

struct Instruction {
  Op op = Op::number;
  std::array<int, 4> operands{};  // earlier instructions
  Input input{};
  double number = 0;
  int parameter = 0;    // its place among the point's numbers
  bool varies = false;  // from trajectory to trajectory. The others are worked out once, in doubles

  bool operator==(const Instruction&) const = default;
};

struct Tape {
  std::vector<Instruction> code;
  std::vector<int> outputs;

  bool operator==(const Tape&) const = default;

  /// One more than the highest index read from a source.
  [[nodiscard]] int inputs_from(Source source) const;
  /// For each instruction, the last that reads it. Outputs are read beyond the end.
  [[nodiscard]] std::vector<int> last_uses() const;
  /// The instructions that do not vary but whose results those that do, or the outputs, need.
  [[nodiscard]] std::vector<int> shared_results() const;
};

/// Appends the parameters' values to `numbers`. Products that feed one sum are fused with it.
Tape tape_of(const std::vector<Expr>& outputs, std::vector<double>& numbers);

}  // namespace thermolearn

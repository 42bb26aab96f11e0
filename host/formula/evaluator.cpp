#include "formula/evaluator.hpp"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>

namespace thermolearn {

void evaluate(const Tape& tape, const double* numbers, std::size_t count, const InputValues& inputs,
              bool shared_only, std::vector<double>& results) {
  results.resize(tape.code.size() * count);
  std::vector<char> alike(tape.code.size());  // for all of the `count`, so that it is worked out once
  for (std::size_t index = 0; index < tape.code.size(); ++index) {
    const Instruction& instruction = tape.code[index];
    if (shared_only && instruction.varies) continue;
    double* const result = &results[index * count];
    bool once = true;
    if (instruction.op == Op::input) {
      const std::span<const double> values = inputs(instruction.input);
      once = values.size() < count;
      std::copy_n(values.begin(), once ? 1 : count, result);
    } else if (operand_count(instruction.op) == 0) {
      *result = instruction.op == Op::number ? instruction.number : numbers[instruction.parameter];
    } else {
      std::array<const double*, 4> from{result, result, result, result};
      for (int i = 0; i < operand_count(instruction.op); ++i) {
        from[i] = &results[instruction.operands[i] * count];
        once &= alike[instruction.operands[i]] != 0;
      }
      boost::mp11::mp_with_index<static_cast<std::size_t>(Op::count)>(
          static_cast<std::size_t>(instruction.op), [&](auto op) {
            for (std::size_t i = 0; i < (once ? 1 : count); ++i)
              result[i] = apply<static_cast<Op>(op())>(from[0][i], from[1][i], from[2][i], from[3][i]);
          });
    }
    alike[index] = once ? 1 : 0;
    if (once) std::fill_n(result + 1, count - 1, *result);
  }
}

}  // namespace thermolearn

// Evaluates expressions on the host, in doubles, for many values of their inputs at once.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "formula/tape.hpp"

namespace thermolearn {

/// The values of one input: as many as are evaluated, or one for all.
using InputValues = std::function<std::span<const double>(Input)>;

/// Fills results[instruction][count]. With `shared_only` it skips the instructions that vary. Tables are not
/// looked up.
void evaluate(const Tape& tape, const double* numbers, std::size_t count, const InputValues& inputs,
              bool shared_only, std::vector<double>& results);

class Evaluator {
 public:
  explicit Evaluator(const std::vector<Expr>& outputs) : tape_(tape_of(outputs, numbers_)) {}

  void evaluate(std::size_t count, const InputValues& inputs) {
    thermolearn::evaluate(tape_, numbers_.data(), count_ = count, inputs, false, results_);
  }
  [[nodiscard]] std::span<const double> output(std::size_t index) const {
    return std::span(results_).subspan(tape_.outputs[index] * count_, count_);
  }

 private:
  std::vector<double> numbers_;
  Tape tape_;
  std::size_t count_ = 0;
  std::vector<double> results_;
};

}  // namespace thermolearn

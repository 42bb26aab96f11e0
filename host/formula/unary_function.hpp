// An expression of one input, ready to be evaluated often and from any thread.
#pragma once

#include "formula/calculus.hpp"
#include "formula/evaluator.hpp"

namespace thermolearn {

class UnaryFunction {
 public:
  UnaryFunction(const Expr& expr, Input input)
      : expr_(expr), input_(input), tape_(tape_of({expr}, numbers_)) {}

  [[nodiscard]] const Expr& expr() const { return expr_; }

  [[nodiscard]] std::vector<double> at(std::span<const double> arguments) const {
    std::vector<double> results;
    evaluate(
        tape_, numbers_.data(), arguments.size(), [arguments](Input /*input*/) { return arguments; }, false,
        results);
    const auto first = results.begin() + tape_.outputs.front() * std::ssize(arguments);
    return {first, first + std::ssize(arguments)};
  }
  double operator()(double argument) const { return at({&argument, 1}).front(); }

  [[nodiscard]] std::vector<double> breaks(double from, double to) const {
    return breaks_in({expr_}, input_, from, to);
  }
  /// `scale` is the size of a typical value.
  [[nodiscard]] bool jumps_at(double argument, double scale) const {
    const double nearby = 1e-10 * (1 + std::abs(argument));
    return std::abs((*this)(argument + nearby) - (*this)(argument - nearby)) > 1e-4 * scale;
  }

 private:
  Expr expr_;
  Input input_;
  std::vector<double> numbers_;
  Tape tape_;
};

}  // namespace thermolearn

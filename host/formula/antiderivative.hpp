#pragma once

#include <optional>

#include "formula/expr.hpp"

namespace thermolearn {

/// The integral from 0 of an expression of one input, if it is made of polynomials and exponentials between a
/// few breaks. An exponential must change noticeably over `width`, or its integral would be a small
/// difference of large numbers.
std::optional<Expr> antiderivative(const Expr& expr, Input input, double width);

}  // namespace thermolearn

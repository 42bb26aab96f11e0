// What can be worked out about an expression without running it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formula/expr.hpp"

namespace thermolearn {

using Substitution = std::map<Input, Expr>;

Expr substituted(const Expr& expr, const Substitution& inputs);

/// Piece by piece: a jump adds nothing.
Expr derivative(const Expr& expr, Input input);

/// The expression under `after` less that under `before`, arranged so that its large parts cancel exactly.
Expr difference(const Expr& expr, const Substitution& before, const Substitution& after);

inline constexpr int kNoPolynomial = 1000;

/// As a polynomial in the inputs of one source; kNoPolynomial if it is none.
int degree_in(const Expr& expr, Source source);

/// Whether it may be discontinuous in the inputs of one source.
bool jumps_with(const Expr& expr, Source source);

/// For an expression of one input or none, or with values for all of them.
double value_of(const Expr& expr, const std::map<Input, double>& inputs = {});

/// The innermost term, as the user wrote it, that is not finite there; empty if the expression is finite.
std::string failing_term(const Expr& expr, const std::map<Input, double>& inputs);

/// The rising values of one input, strictly between two, at which a part that reads only it has a jump or a
/// kink.
std::vector<double> breaks_in(const std::vector<Expr>& exprs, Input input, double from, double to);

}  // namespace thermolearn

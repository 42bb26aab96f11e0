// Reads a formula. docs/formulas.md has the language.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formula/expr.hpp"

namespace thermolearn {

inline constexpr std::size_t kMaxFormulaLength = 20'000;
inline constexpr int kMaxFormulaNesting = 100;
/// Of operations on one another's results, as in a long sum.
inline constexpr int kMaxFormulaDepth = 1000;

using Names = std::map<std::string, Expr, std::less<>>;

/// Throws InputError: the mistake and a remedy, then the formula with a caret under the place.
Expr parse_formula(std::string_view text, const Names& names);

/// Whether a formula could use this word for a coordinate or a constant, and not mistake it for its own.
bool is_free_name(std::string_view word);

}  // namespace thermolearn

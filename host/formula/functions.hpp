// The functions that a formula may call.
#pragma once

#include <span>
#include <string_view>

#include "formula/expr.hpp"

namespace thermolearn {

struct Function {
  using Arguments = std::span<const Expr>;

  std::string_view name;
  int arguments;  // 0 if it counts them itself
  Expr (*build)(Arguments);

  /// Throws InputError for arguments that do not suit it.
  [[nodiscard]] Expr call(Arguments given) const;
};

std::span<const Function> functions();
/// Null if there is none.
const Function* find_function(std::string_view name);

}  // namespace thermolearn

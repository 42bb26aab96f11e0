// Writes a program as the Physics class `Typed`. Nothing of the user's text gets in: only numbered
// temporaries, numbered operations and hexadecimal numbers.
#pragma once

#include <string>

#include "formula/program.hpp"

namespace thermolearn::gpu {

struct TypedSource {
  std::string text;
  std::string real;
  std::string observer;
  int widest_fusion;

  /// What instantiates each kernel.
  [[nodiscard]] std::string start_kernel() const;
  [[nodiscard]] std::string advance_kernel(int width) const;
  [[nodiscard]] std::string record_kernel() const;
};

TypedSource write_source(const Program& program, std::size_t real_bytes);

}  // namespace thermolearn::gpu

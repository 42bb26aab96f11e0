// Lays generated code out so that it fits a thread's registers, however many numbers it works on.
#pragma once

#include <string>
#include <vector>

namespace thermolearn::gpu {

struct Statement {
  enum class Kind {
    literal,
    load,  // `value` names memory, and can be read again until an assignment to it
    operation,
    assignment  // to `name`, of what it reads, which is no load; these come last
  };

  Kind kind;
  std::string name;
  std::string value;
  bool is_double = false;  // or else a Real
  std::vector<int> reads;  // earlier statements
};

struct Room {
  int in_one_piece;  // registers of 32 bits
  int in_a_stage;
  std::size_t longest_stage;  // the compiler overlaps a stage's functions, which takes more registers
};

struct Code {
  std::string text;
  bool is_staged;  // then what it loads and assigns stays in memory
};

/// Code for the assignments, which act as if all at once, and for what they need. What does not fit in one
/// piece is cut into stages. Each is a function that loads what it needs first and stores what later ones
/// need, so the compiler has nothing to spill, and its time grows only with the length.
Code lay_out(const std::vector<Statement>& statements, int registers_per_real, const Room& room);

}  // namespace thermolearn::gpu

// Turns a routine into AVX2 or AVX-512 code that gives the interpreter's bits.
#pragma once

#include <memory>

#include "cpu/routine.hpp"
#include "cpu/typed_operations.hpp"

namespace thermolearn::cpu {

struct MachineCode {
  /// Null where the processor or the system cannot run generated code. The call's pointers are the starts of
  /// the areas.
  decltype(TileCall::run) run = nullptr;
  std::shared_ptr<void> memory;
};

MachineCode assembled(const Routine& routine, const TileRoutines& tile, int real_bytes);

}  // namespace thermolearn::cpu

// The interpreter's instructions, each over a whole tile, as plain functions for code without SIMD flags.
#pragma once

#include "backend/kernel_choice.hpp"
#include "thermolearn/physics/operations.hpp"

namespace thermolearn::cpu {

/// An operand is a tile of Real, or one Real that all its lanes share. A table's second operand is the table.
struct TileCall {
  void (*run)(const TileCall& call);
  void* result;
  const void* operands[4];
};

struct TileRoutines {
  int lanes;
  int register_bytes;
  /// Bit i of `shared` says that operand i is one number.
  decltype(TileCall::run) (*operation)(Op op, unsigned shared);
  /// As in tile.hpp, with numbers of the routines' precision.
  using Fill = void (*)(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw,
                        int draws, void* numbers);
  Fill fill_normals;
  Fill fill_joined_normals;
  Fill fill_uniforms;
};

template <Target Hardware>
TileRoutines tile_routines(Precision precision);

}  // namespace thermolearn::cpu

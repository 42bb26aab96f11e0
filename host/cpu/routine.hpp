// A stretch of a tape, lowered to what x86 does in one instruction.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "formula/tape.hpp"

namespace thermolearn::cpu {

/// Where a machine keeps a result. The areas are in the order of a TileCall's pointers.
struct Location {
  enum Area { after, scratch, noise, shared, before };

  Area area = scratch;
  int offset = 0;  // in numbers

  bool operator==(const Location&) const = default;
};

struct MachineStep {
  enum class Kind {
    constant,
    shared,
    load,
    store,
    sqrt,
    floor,
    lowest_bit_as_sign,
    add,
    subtract,
    multiply,
    divide,
    min,
    max,
    bitwise_xor,
    multiply_add,
    multiply_subtract,
    subtract_product,
    select_less  // the third if the first is below the second, else the fourth
  };

  Kind kind;
  std::vector<int> operands{};  // earlier steps
  Location location{};
  double constant = 0;

  /// The same in all lanes.
  [[nodiscard]] bool uniform() const { return kind <= Kind::shared; }
};

using Routine = std::vector<MachineStep>;

/// False for what takes a library call or a table.
bool can_be_lowered(Op op, bool single_precision);

/// The instructions of `stretch` are neighbours among those that vary. Only results that others need are
/// stored.
Routine lowered(const Tape& tape, std::span<const int> stretch, std::span<const Location> locations);

/// How far the next row's numbers lie from this one's.
struct RowStrides {
  int noise;
  int shared;
};

/// A step's routine for several rows, between which the state stays in registers. It must store only the
/// state.
Routine repeated(const Routine& step, int rows, RowStrides strides);

}  // namespace thermolearn::cpu

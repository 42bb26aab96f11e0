#pragma once

#include <cstddef>
#include <span>

#include "thermolearn/errors.hpp"
#include "thermolearn/physics/kernel_table.hpp"

namespace thermolearn {

/// A block's fields and then its totals in one piece of memory, which is all that a checkpoint has to copy.
struct StateLayout {
  StateLayout(const Footprint& footprint, std::size_t trajectories)
      : totals_offset((trajectories * footprint.field_bytes + kAlignment - 1) / kAlignment * kAlignment),
        bytes(totals_offset + trajectories * footprint.totals * sizeof(double)) {}

  [[nodiscard]] double* totals(std::byte* state) const {
    return reinterpret_cast<double*>(state + totals_offset);
  }

  [[nodiscard]] std::span<const std::byte> checked(std::span<const std::byte> state) const {
    if (state.size() != bytes) throw RunError("the checkpoint's trajectories do not fit this run's kernels.");
    return state;
  }

  static constexpr std::size_t kAlignment = 256;
  std::size_t totals_offset;
  std::size_t bytes;
};

}  // namespace thermolearn

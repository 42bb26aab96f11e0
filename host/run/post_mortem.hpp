// Why a trajectory stopped being finite.
#pragma once

#include <string>

#include "run/plan.hpp"

namespace thermolearn {

struct Overflow {
  const Job& job;
  std::size_t position;  // of the point in the job
  Range block;
  std::uint64_t step;  // of the record that showed it
};

/// The message for the user. Typed physics is run again for that block, to find the step and the term.
std::string post_mortem(Backend& backend, const Point& point, const Overflow& overflow, double dt);

}  // namespace thermolearn

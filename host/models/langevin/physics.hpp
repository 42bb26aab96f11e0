// A Langevin system's start, step and record, as expressions. docs/langevin.md has the definitions.
#pragma once

#include "formula/program.hpp"
#include "models/langevin/mala.hpp"
#include "models/langevin/setup.hpp"

namespace thermolearn::langevin {

/// The numbers of a run that its program does not depend on.
struct Stepping {
  double dt = 1;
  double end_time = 1;
  MalaTuning mala{};
  MalaTuning reversed_mala{};
};

/// `last_equilibrium` is where a reversed run starts, if there is one.
TypedPhysics physics_of(const Setup& setup, const std::optional<Start>& last_equilibrium,
                        const Stepping& stepping);

}  // namespace thermolearn::langevin

// A small system whose physics is only known at run time. A model writes it as expressions; the CPU runs
// it over tiles of trajectories, and the GPU compiles it into the kernels of any other small system.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "formula/tape.hpp"
#include "thermolearn/physics/kernel_table.hpp"

namespace thermolearn {

/// The numbers that differ between points must be Expr::parameter.
struct TypedPhysics {
  /// The first state, from Source::normal and uniform.
  std::vector<Expr> first_moving;
  /// Optional. Replaces the moving numbers `settling_rounds` times before the start, with fresh noise each
  /// time.
  std::vector<Expr> settled_moving;
  int settling_rounds = 0;
  /// From the moving numbers and the same noise as first_moving: the moving numbers once more, and the fixed
  /// ones.
  std::vector<Expr> start_moving;
  std::vector<Expr> fixed;

  /// After one step, from Source::moving, sum, normal, uniform and step, which counts from 0.
  std::vector<Expr> moving;
  std::vector<Expr> sums;

  /// What a record reports, from Source::moving, fixed, sum, step and record.
  std::vector<Expr> values;

  std::vector<double> table;  // for point_entry
};

struct Program {
  Sizes sizes;
  Tape first;
  Tape settle;
  Tape start;  // the moving numbers, then the fixed
  Tape step;   // the moving numbers, then the sums
  Tape observe;
  int rounds_at = 0;         // the place of settling_rounds among a point's numbers
  int numbers = 0;           // of a point
  std::uint64_t serial = 0;  // no other program of this process has it

  [[nodiscard]] bool same_as(const Program& other) const {
    const auto parts = [](const Program& of) {
      return std::tie(of.sizes.moving, of.first, of.settle, of.start, of.step, of.observe, of.rounds_at,
                      of.numbers);
    };
    return parts(*this) == parts(other);
  }

  [[nodiscard]] int start_noise(Source source) const {
    return std::max(first.inputs_from(source), start.inputs_from(source));
  }
  /// Of a step, in the units of Workload::cost.
  [[nodiscard]] double cost() const;
};

struct Compiled {
  /// Points whose physics differs only in its parameters get the same one.
  std::shared_ptr<const Program> program;
  std::vector<double> numbers;  // the point's, for PointPlan::parameters
};

Compiled compile(const TypedPhysics& physics);

}  // namespace thermolearn

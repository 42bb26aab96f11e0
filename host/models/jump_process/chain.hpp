// A jump process as a list of its jumps, from a preset or from the user's matrices.
#pragma once

#include "models/plain_model.hpp"
#include "theory/linear_algebra.hpp"
#include "thermolearn/models/jump_process.hpp"

namespace thermolearn::jump_process {

struct Jump {
  int from;
  int to;
  double rate;
};

/// What each jump adds, in the order of the jumps.
using Current = Vector;

struct Chain {
  /// Throws InputError, naming the states, unless every state can be reached and every jump undone.
  explicit Chain(const Settings& settings);

  /// Fills in the rest, which takes long for many states.
  void settle(const Settings& settings, const Heartbeat& heartbeat);

  [[nodiscard]] double fastest_exit() const { return std::ranges::max(exit_rates); }
  [[nodiscard]] double flux(std::size_t jump) const {
    return stationary[jumps[jump].from] * jumps[jump].rate;
  }
  [[nodiscard]] double mean_rate(const Current& weights) const;
  [[nodiscard]] std::size_t reverse_of(const Jump& jump) const;

  int states;
  std::vector<Jump> jumps;  // ordered by their states
  Vector exit_rates;
  Vector stationary;
  Current current;
  Current entropy;
};

}  // namespace thermolearn::jump_process

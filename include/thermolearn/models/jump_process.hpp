// A Markov jump process by Gillespie's algorithm, with each jump picked from an alias table. A step is only a slice
// of time: jump number n always takes draw number n. Times are in steps, which subtract exactly.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::jump_process {

struct Parameters {
  double states;
  double columns;  // of a state's alias table: a power of two
  double tilt;
  double follows_best;
  // Tables. A cell is columns state + column, and has the outcomes 2 cell and 2 cell + 1.
  double stationary_below;  // [state]
  double mean_wait;         // [state]
  double first_outcome;     // [cell]: its probability, which is the smaller
  double target;            // [outcome], like the rest
  double current;
  double entropy;
  double best_current;
};

/// The theory's values, which keep squares and exponentials small.
struct Record {
  double current;
  double best_current;
  double log_generating;
};

enum Value { kCurrent, kCurrentSquare, kEntropy, kJumps, kBest, kBestSquare, kExponent, kTerm, kValueCount };

struct Physics : LargeSystem {
  using Parameters = jump_process::Parameters;
  using Record = jump_process::Record;

  enum Moving { kState, kWait, kJumpsHigh, kJumpsLow };
  enum Sum { kCurrentSum, kEntropySum, kBestSum };
  static constexpr Sizes kSizes{.moving = 4, .sums = 3, .values = kValueCount};
  static constexpr double kPerHigh = 65536;

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    using Lane = typename Team::Lane;
    const int states = whole(given.states);
    const auto u = team.uniforms(Purpose::start_uniform, 0);
    Lane state(0);
    for (int left = states; left > 1; left -= left / 2) {
      const int skipped = left / 2;
      const Lane later = state + Lane(skipped);
      state = select(u[0] > look_up(team.table(given, given.stationary_below), states, later), later, state);
    }
    replica.moving[kState] = state;
    replica.moving[kWait] = -log(u[1]) * look_up(team.table(given, given.mean_wait), states, state);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given, std::uint64_t /*step*/) {
    using Lane = typename Team::Lane;
    auto& now = replica.moving;
    const int states = whole(given.states);
    const int cells = states * whole(given.columns);
    const Lane columns(given.columns);
    Lane state = now[kState];
    Lane wait = now[kWait] - Lane(1);
    Lane jumps = now[kJumpsLow];
    // A lane that has stopped stays stopped, so the draws need not wait for the jumps.
    for (Lane draw = jumps; any_below(wait, Lane(0)); draw = draw + Lane(1)) {
      const auto u = team.uniforms(Purpose::step_uniform, now[kJumpsHigh], draw);
      const Lane time = -log(u[2]);
      const Lane cell = fma(state, columns, at_most(whole_part(u[0] * columns), columns - Lane(1)));
      const Lane first = cell + cell;
      const Lane outcome =
          select(u[1] < look_up(team.table(given, given.first_outcome), cells, cell), first, first + Lane(1));
      const auto jumping = wait < Lane(0);
      const auto add = [&](Lane& sum, double table) THERMOLEARN_BODY {
        sum = select(jumping, sum + look_up(team.table(given, table), 2 * cells, outcome), sum);
      };
      state = select(jumping, look_up(team.table(given, given.target), 2 * cells, outcome), state);
      wait = select(jumping, fma(time, look_up(team.table(given, given.mean_wait), states, state), wait), wait);
      jumps = select(jumping, jumps + Lane(1), jumps);
      add(replica.sums[kCurrentSum], given.current);
      add(replica.sums[kEntropySum], given.entropy);
      if (given.follows_best > 0) add(replica.sums[kBestSum], given.best_current);
    }
    const Lane carried = whole_part(jumps * Lane(1 / kPerHigh));
    now = {{state, wait, now[kJumpsHigh] + carried, fma(carried, Lane(-kPerHigh), jumps)}};
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& /*team*/, const Replica& replica, const Parameters& given,
                                         double /*step*/, const Record& record) {
    using Lane = typename Team::Lane;
    const Lane current = replica.sums[kCurrentSum];
    const Lane excess = current - Lane(record.current);
    const Lane best_excess = replica.sums[kBestSum] - Lane(record.best_current);
    const Lane exponent = fma(Lane(given.tilt), current, Lane(-record.log_generating));
    return Array<Lane, kValueCount>{{current, excess * excess, replica.sums[kEntropySum],
                                     fma(replica.moving[kJumpsHigh], Lane(kPerHigh), replica.moving[kJumpsLow]),
                                     replica.sums[kBestSum], best_excess * best_excess, exponent,
                                     bounded_exp(exponent)}};
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::jump_process

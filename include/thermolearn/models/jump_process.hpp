// A Markov jump process by Gillespie's algorithm, with each jump picked from an alias table. A step is only a
// slice of time: jumps 2n and 2n + 1 always take draw n. Times are in steps, which subtract exactly.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::jump_process {

struct Parameters {
  double states;
  double columns;  // of a state's alias table: a power of two
  double column_bits;
  double tilt;
  // Tables
  double stationary_below;  // [state]
  double mean_wait;         // [state]
  double cells;             // [state][column][Entry]
  double few_cells;         // [Entry][state][column], if SIMD can hold a row; else 0
  double best_currents;     // [state][column][jump]; 0 if that current is not followed
};

/// A cell holds two jumps, of which the first is the rarer. Its targets are packed as first + second /
/// kMostStates.
enum Entry {
  kFirstShare,
  kTargets,
  kWaits,
  kCurrents = kWaits + 2,
  kEntropies = kCurrents + 2,
  kEntries = kEntropies + 2
};

inline constexpr int kMostStates = 2048;
inline constexpr int kFewCells = 16;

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
  static constexpr Form kForm = Form::scalar;

  enum Moving { kState, kWait, kJumpsHigh, kJumpsLow };
  enum Sum { kCurrentSum, kEntropySum, kBestSum };
  static constexpr Sizes kSizes{.moving = 4, .sums = 3, .values = kValueCount};
  static constexpr double kPerHigh = 2 * 65536;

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
    replica.moving[kWait] = -quick_log(u[1]) * look_up(team.table(given, given.mean_wait), states, state);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t /*step*/) {
    using Lane = typename Team::Lane;
    auto& now = replica.moving;
    Lane state = now[kState];
    Lane wait = now[kWait] - Lane(1);
    Lane jumps = now[kJumpsLow];
    const auto jump = [&](const auto& is_odd, const Choice<Lane>& if_odd,
                          const Choice<Lane>& if_even) THERMOLEARN_BODY {
      const Lane cell = fma(state, Lane(given.columns), select(is_odd, if_odd.column, if_even.column));
      const auto entries = entries_of(team, given, cell);
      const auto is_first = select(is_odd, if_odd.within, if_even.within) < entries[kFirstShare];
      const auto jumping = wait < Lane(0);
      const auto taken = [&](Entry entry) THERMOLEARN_BODY {
        return select(is_first, entries[entry], entries[entry + 1]);
      };
      const auto add = [&](Lane& sum, Lane term) THERMOLEARN_BODY { sum = select(jumping, sum + term, sum); };
      const Lane first_target = whole_part(entries[kTargets]);
      state = select(jumping,
                     select(is_first, first_target, (entries[kTargets] - first_target) * Lane(kMostStates)),
                     state);
      add(wait, -quick_log(select(is_odd, if_odd.spare, if_even.spare)) * taken(kWaits));
      add(jumps, Lane(1));
      add(replica.sums[kCurrentSum], taken(kCurrents));
      add(replica.sums[kEntropySum], taken(kEntropies));
      if (given.best_currents > 0) {
        add(replica.sums[kBestSum],
            look_up(team.table(given, given.best_currents), 2 * whole(given.states * given.columns),
                    cell + cell + select(is_first, Lane(0), Lane(1))));
      }
      return any_below(wait, Lane(0));
    };
    // A lane that has stopped stays stopped, so the draws need not wait for the jumps.
    if (any_below(wait, Lane(0))) {
      Lane pair = whole_part(Lane(0.5) * jumps);
      const auto is_odd = pair + pair < jumps;
      const auto draw = [&]() THERMOLEARN_BODY {
        return team.choices(Purpose::step_uniform, now[kJumpsHigh], pair, whole(given.column_bits));
      };
      for (auto drawn = draw(); jump(is_odd, drawn[1], drawn[0]);) {
        const Choice<Lane> second = drawn[1];
        pair = pair + Lane(1);
        drawn = draw();
        if (!jump(is_odd, drawn[0], second)) break;
      }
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
    return Array<Lane, kValueCount>{
        {current, excess * excess, replica.sums[kEntropySum],
         fma(replica.moving[kJumpsHigh], Lane(kPerHigh), replica.moving[kJumpsLow]), replica.sums[kBestSum],
         best_excess * best_excess, exponent, bounded_exp(exponent)}};
  }

 private:
  template <class Team, class Lane>
  THERMOLEARN_DEVICE static Array<Lane, kEntries> entries_of(Team& team, const Parameters& given, Lane cell) {
    if (given.few_cells == 0) return look_up_row<kEntries>(team.table(given, given.cells), cell);
    Array<Lane, kEntries> entries;
    THERMOLEARN_UNROLL
    for (int i = 0; i < kEntries; ++i)
      entries[i] = look_up(team.table(given, given.few_cells) + i * kFewCells, kFewCells, cell);
    return entries;
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::jump_process

// Drives a run's parts by hand, to reach what a whole run reaches only by chance or after days.
#pragma once

#include "backend/tally.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn::testing {

/// Pauses after a random number of launches, again and again, each time going on from a checkpoint file with
/// another number of threads. Expects the bits of an unbroken run.
void expect_pauses_change_nothing(const Config& config, Options options, unsigned seed);

/// The last record of one block of a single point, whose trajectories start afresh at step `from`.
RecordTally tally_of_late_block(const Config& config, const Options& options, Range block,
                                std::uint64_t from);

/// Around 2^24, 2^32 and 2^35 steps and 2^32 trajectories, against tests/support/replay.hpp.
void expect_late_paths_match_replay(const Options& options);

}  // namespace thermolearn::testing

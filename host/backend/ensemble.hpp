// Shares the blocks of jobs out over a back end's workers. It can pause, and leaves what it needs to go on.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backend/backend.hpp"

namespace thermolearn {

/// Trajectories that have not started, to be cut into blocks from the first on.
struct Stretch {
  Range trajectories;
  std::uint64_t block_size = 1;

  [[nodiscard]] std::uint64_t blocks() const { return (trajectories.count + block_size - 1) / block_size; }
  /// Splits off the first blocks.
  Stretch take(std::uint64_t count);
};

/// Its records before the cursor are already in the tally. Without a state it starts afresh.
struct PausedBlock {
  Range trajectories;
  Cursor cursor;
  std::vector<std::byte> state;
};

/// What is left to do of a job.
struct Backlog {
  std::vector<PausedBlock> paused;
  std::vector<Stretch> waiting;

  [[nodiscard]] std::uint64_t blocks() const;
  /// In the units of Workload::cost.
  [[nodiscard]] double cost(const Job& job) const;
};

struct JobProgress {
  JobTally tally;
  Backlog backlog;
  std::uint64_t planned = 0;  // trajectories, done or in the backlog
  std::uint64_t first_unused = 0;

  /// Puts the trajectories that the job has beyond those planned into the backlog.
  void extend(const Job& job, const Backend& backend);
  /// Adds the tally, if there is one, and the backlog.
  void absorb(JobProgress&& other);
};

/// Moves the whole blocks that come nearest to a `share` of the work left into backlogs of their own.
std::vector<JobProgress> split_off(std::span<const Job> jobs, std::span<JobProgress> progress, double share);

/// A stop is a pause in a hurry: it gives up a little work where that saves time.
enum class Pace { go_on, finish_blocks, pause, stop };

/// Told, from any thread and well under a second apart, of weight-steps done. It may also throw.
using Pacer = std::function<Pace(double weight_steps)>;

/// Works off the backlogs until they are empty, the pacer says otherwise, or a trajectory overflows. Returns
/// false if one did.
bool work_off(Backend& backend, std::span<const Job> jobs, std::span<JobProgress> progress,
              const Pacer& pacer);

}  // namespace thermolearn

// The hardware, as workers that each simulate one block of trajectories at a time.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/tally.hpp"
#include "thermolearn/ranks.hpp"

namespace thermolearn {

/// Told, from any thread and well under a second apart, of weight-steps done. It throws to stop the run.
using Heartbeat = std::function<void(double weight_steps)>;

/// A worker has left a very long start, step or record undone.
struct Abandoned {};

/// A CPU thread, or a stream of a GPU.
class Worker {
 public:
  virtual ~Worker() = default;

  /// The blocks that follow belong to this tally's job. All that they record is in it after `leave_job`.
  virtual void join_job(SharedTally& tally) = 0;
  virtual void leave_job() {}

  /// While it returns true, the calls that start, advance and record may throw Abandoned, having changed
  /// nothing.
  virtual void abandon_if(const std::function<bool()>& /*stopping*/) {}

  /// Starts the trajectories afresh, or from a `state` that an earlier block gave.
  virtual void begin_block(Range block, std::span<const std::byte> state) = 0;
  virtual void end_block() {}
  [[nodiscard]] virtual std::size_t state_bytes() const = 0;
  [[nodiscard]] virtual std::vector<std::byte> state() = 0;

  /// A power of two of steps that the block takes in well under a second.
  [[nodiscard]] virtual std::uint64_t launch_steps() const = 0;
  /// Takes the first `points` points from step `from` to step `to`.
  virtual void advance(int points, std::uint64_t from, std::uint64_t to) = 0;
  virtual void record(std::span<const RecordEvent> events) = 0;
};

/// The memory for the blocks of a job that are in flight at once.
struct Needs {
  double host_bytes = 0;
  double device_bytes = 0;
  double device_bytes_available = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string device() const = 0;
  /// Back ends that agree on this give the same bits, and can continue each other's blocks.
  [[nodiscard]] virtual std::string arithmetic() const = 0;

  /// Why it cannot run typed physics, or nothing.
  [[nodiscard]] virtual std::string why_no_formulas() const { return {}; }

  /// A block starts on a multiple of this.
  [[nodiscard]] virtual Footprint footprint(const Job& job) const = 0;
  /// Depends on the job alone, so that sums round the same way however the blocks are shared out.
  [[nodiscard]] virtual std::uint64_t block_size(const Job& job) const = 0;

  /// Calls `work` for all workers at once, or for as many as there are blocks.
  virtual void with_workers(std::uint64_t blocks, const std::function<void(Worker&)>& work) = 0;

  /// Plans for a job whose tally takes at most `tally_bytes`, with fewer workers if memory is short. Its
  /// points need no records yet.
  [[nodiscard]] virtual Needs reserve(const Job& job, double tally_bytes) = 0;
  /// An ensemble that keeps all of the hardware busy.
  [[nodiscard]] virtual std::uint64_t saturating_ensemble(const Job& job) const = 0;
};

/// The instruction sets that this processor can run, the fastest first.
std::vector<Target> usable_simd_targets();

/// Uses the threads of the calling oneTBB arena.
std::unique_ptr<Backend> make_cpu_backend(Target simd);

struct BackendChoice {
  std::unique_ptr<Backend> backend;
  std::string why_not;  // why the GPU cannot be used
};

/// Takes the seat's share of the GPUs that are of the same kind as the first.
BackendChoice probe_cuda(Seat seat = {});

}  // namespace thermolearn

#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/job.hpp"

namespace thermolearn {

/// Told, from any thread and well under a second apart, of weight-steps done. It throws to stop the run.
using Heartbeat = std::function<void(double weight_steps)>;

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

  /// Stops early, leaving sums that are not finite, if a trajectory overflows.
  [[nodiscard]] virtual std::vector<JobTally> run(std::span<const Job> jobs, const Heartbeat& heartbeat) = 0;

  /// `sum_bytes` is the size of one block's sums; the job's points need no records yet.
  [[nodiscard]] virtual Needs needs(const Job& job, double sum_bytes) const = 0;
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

BackendChoice probe_cuda();

}  // namespace thermolearn

// What a simulation leaves behind. Tallies add up in any order, to the same bits.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <mutex>
#include <span>
#include <vector>

#include "backend/job.hpp"
#include "backend/orderless_sum.hpp"
#include "backend/schedule.hpp"

namespace thermolearn {

struct RecordTally {
  std::array<std::uint64_t, kGroups> group_sizes{};  // of the trajectories that have reached this record
  std::vector<OrderlessSum> sums;  // [value][group], then the same for the squares if the job asks
  std::vector<std::vector<std::uint64_t>> counts;  // [histogram][cell], or [histogram][cell][group]
  std::vector<double> kept;                        // [kept value][trajectory], NaN until it gets there
  Range overflowed_in;                             // a block, if one did

  RecordTally& operator+=(const RecordTally& other);
  [[nodiscard]] std::uint64_t trajectories() const;
  /// False if a trajectory overflowed.
  [[nodiscard]] bool finite() const;
};

using PointTally = std::vector<RecordTally>;
using JobTally = std::vector<PointTally>;

JobTally empty_tally(const Job& job);

/// Lets several workers add to one job's tally.
class SharedTally {
 public:
  SharedTally(const Job& job, JobTally& tally);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

  /// Adds one block's sums[row][position mod kGroups].
  void add_sums(const RecordEvent& event, Range block, const double* sums);

  /// Calls add(counters) while no other worker does.
  template <class Add>
  void add_counts(const RecordEvent& event, std::size_t histogram, Add add) {
    const std::scoped_lock lock(locks_[event.number]);
    add(std::span(tally_[event.point][event.record].counts[histogram]));
  }

  /// Where one kept value of the block's kept trajectories goes. No other block writes there.
  [[nodiscard]] std::span<double> kept(const RecordEvent& event, std::size_t kept_value, Range block);

 private:
  const Job& job_;
  JobTally& tally_;
  Schedule schedule_;
  std::vector<std::mutex> locks_;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace thermolearn

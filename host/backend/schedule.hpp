// The order in which a block is advanced and recorded, the same on every back end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backend/job.hpp"

namespace thermolearn {

struct RecordEvent {
  std::uint64_t step;
  int point;
  std::size_t record;
  std::size_t number;  // among all records of the job, point by point
};

class Schedule {
 public:
  explicit Schedule(const Job& job) : job_(&job) {
    for (int point = 0; point < static_cast<int>(job.points.size()); ++point) {
      const auto& records = job.points[point].records;
      for (std::size_t record = 0; record < records.size(); ++record) {
        events_.push_back({records[record].step, point, record, events_.size()});
      }
    }
    std::stable_sort(events_.begin(), events_.end(),
                     [](const auto& a, const auto& b) { return a.step < b.step; });
  }

  [[nodiscard]] std::size_t records() const { return events_.size(); }

  /// Calls `advance(points, from, to)` for at most `launch_steps` steps at a time, and `record(event)`
  /// between.
  template <class Advance, class Record>
  void walk(std::uint64_t launch_steps, Advance advance, Record record) const {
    auto running = static_cast<int>(job_->points.size());
    std::uint64_t step = 0;
    for (const RecordEvent& event : events_) {
      while (step < event.step) {
        while (job_->points[running - 1].steps() <= step) --running;
        const std::uint64_t stop = std::min(event.step, (step / launch_steps + 1) * launch_steps);
        advance(running, step, stop);
        step = stop;
      }
      record(event);
    }
  }

 private:
  const Job* job_;
  std::vector<RecordEvent> events_;
};

}  // namespace thermolearn

// The order in which a block is advanced and recorded, the same on every back end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/job.hpp"

namespace thermolearn {

struct RecordEvent {
  std::uint64_t step;
  int point;
  std::size_t record;
  std::size_t number;  // its place in the schedule
};

/// How far a block has come.
struct Cursor {
  std::uint64_t step = 0;
  std::uint64_t next_event = 0;
};

class Schedule {
 public:
  explicit Schedule(const Job& job) : job_(&job) {
    for (int point = 0; point < static_cast<int>(job.points.size()); ++point) {
      const auto& records = job.points[point].records;
      for (std::size_t record = 0; record < records.size(); ++record)
        events_.push_back({records[record].step, point, record, 0});
    }
    std::stable_sort(events_.begin(), events_.end(),
                     [](const auto& a, const auto& b) { return a.step < b.step; });
    for (std::size_t number = 0; number < events_.size(); ++number) events_[number].number = number;
  }

  [[nodiscard]] std::span<const RecordEvent> events() const { return events_; }
  [[nodiscard]] bool finished(const Cursor& cursor) const { return cursor.next_event == events_.size(); }

  /// The next records that fall on the cursor's step, and no more of them than the job has points.
  [[nodiscard]] std::span<const RecordEvent> due(const Cursor& cursor) const {
    const auto rest = events().subspan(cursor.next_event);
    std::size_t count = 0;
    while (count < std::min(rest.size(), job_->points.size()) && rest[count].step == cursor.step) ++count;
    return rest.first(count);
  }

  /// The next record's step, unless a multiple of `launch_steps` or the end of a point comes sooner.
  [[nodiscard]] std::uint64_t next_stop(const Cursor& cursor, std::uint64_t launch_steps) const {
    return std::min({events_[cursor.next_event].step, (cursor.step / launch_steps + 1) * launch_steps,
                     job_->points[running(cursor) - 1].steps()});
  }

  /// How many points have steps left to take. They are the first ones.
  [[nodiscard]] int running(const Cursor& cursor) const {
    return static_cast<int>(std::ranges::count_if(
        job_->points, [&](const PointPlan& point) { return point.steps() > cursor.step; }));
  }

 private:
  const Job* job_;
  std::vector<RecordEvent> events_;
};

}  // namespace thermolearn

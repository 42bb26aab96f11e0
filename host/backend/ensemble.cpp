#include "backend/ensemble.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

namespace thermolearn {
namespace {

/// Of taking trajectories from a step to their end. Never 0, since a record may be left.
double cost_of(const Job& job, std::uint64_t trajectories, std::uint64_t step) {
  double steps = 1e-3;
  for (const PointPlan& point : job.points)
    steps += static_cast<double>(point.steps() - std::min(step, point.steps()));
  return steps * static_cast<double>(trajectories) * job.workload.cost;
}

class Dispatcher {
 public:
  Dispatcher(std::span<const Job> jobs, std::span<JobProgress> progress, const Pacer& pacer)
      : progress_(progress), pacer_(pacer) {
    for (std::size_t job = 0; job < jobs.size(); ++job) tallies_.emplace_back(jobs[job], progress[job].tally);
  }

  [[nodiscard]] bool overflowed() const { return std::ranges::any_of(tallies_, &SharedTally::overflowed); }

  void serve(Worker& worker) try {
    worker.abandon_if([this] {
      slow_down(pacer_(0));
      return pace_ == Pace::stop;
    });
    const SharedTally* joined = nullptr;
    while (std::optional<Assignment> assignment = next()) {
      SharedTally& tally = tallies_[assignment->job];
      if (joined != &tally) {
        if (joined != nullptr) worker.leave_job();
        worker.join_job(tally);
        joined = &tally;
      }
      run_block(worker, *assignment);
      if (tally.overflowed()) slow_down(Pace::pause);
    }
    if (joined != nullptr) worker.leave_job();
  } catch (...) {
    slow_down(Pace::pause);
    throw;
  }

 private:
  struct Assignment {
    std::size_t job;
    PausedBlock block;  // without a state if it has not started
  };

  /// The pace never picks up again, so a block that was put back is not handed out a second time.
  void slow_down(Pace pace) {
    if (pace == Pace::go_on) return;
    const std::scoped_lock lock(mutex_);
    pace_ = std::max(pace_.load(), pace);
  }

  std::optional<Assignment> next() {
    const std::scoped_lock lock(mutex_);
    for (; pace_ == Pace::go_on && job_ < progress_.size(); ++job_) {
      auto& [paused, waiting] = progress_[job_].backlog;
      if (!paused.empty()) {
        Assignment assignment{job_, std::move(paused.back())};
        paused.pop_back();
        return assignment;
      }
      if (waiting.empty()) continue;
      const Range block = waiting.front().take(1).trajectories;
      if (waiting.front().blocks() == 0) waiting.erase(waiting.begin());
      return Assignment{job_, {block, {}, {}}};
    }
    return std::nullopt;
  }

  void run_block(Worker& worker, Assignment& assignment) {
    auto& [trajectories, cursor, state] = assignment.block;
    const bool afresh = state.empty();
    const auto began = std::chrono::steady_clock::now();
    if (advance(worker, tallies_[assignment.job], assignment.block)) {
      worker.end_block();
      if (tallies_[assignment.job].schedule().finished(cursor)) return slow_down(pacer_(0));
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
      if (pace_ == Pace::stop && afresh &&
          spent.count() * kBytesWorthASecond < static_cast<double>(worker.state_bytes()) &&
          spent < kMostRepeated) {
        cursor.step = 0;  // the same steps give the same bits again, and the records stay made
      } else {
        state = worker.state();
      }
    }
    const std::scoped_lock lock(mutex_);
    progress_[assignment.job].backlog.paused.push_back(std::move(assignment.block));
  }

  /// Up to the block's end or a pause. Returns false if even its start was abandoned.
  bool advance(Worker& worker, const SharedTally& tally, PausedBlock& block) {
    const Schedule& schedule = tally.schedule();
    auto& [trajectories, cursor, state] = block;
    const auto weights =
        static_cast<double>(trajectories.count) * static_cast<double>(tally.job().workload.weights);
    bool started = false;
    try {
      worker.begin_block(trajectories, std::exchange(state, {}));
      started = true;
      const std::uint64_t launch_steps = worker.launch_steps();
      while (!schedule.finished(cursor) && pace_ < Pace::pause) {
        if (const auto due = schedule.due(cursor); !due.empty()) {
          worker.record(due);
          cursor.next_event += due.size();
          continue;
        }
        const int points = schedule.running(cursor);
        const std::uint64_t stop = schedule.next_stop(cursor, launch_steps);
        worker.advance(points, cursor.step, stop);
        const std::uint64_t steps = stop - std::exchange(cursor.step, stop);
        slow_down(pacer_(static_cast<double>(steps) * points * weights));
      }
    } catch (const Abandoned&) {
      return started;
    }
    return true;
  }

  /// A stop does not save a large state that is quick to reach again.
  static constexpr double kBytesWorthASecond = 1e7;
  static constexpr std::chrono::seconds kMostRepeated{10};

  std::span<JobProgress> progress_;
  const Pacer& pacer_;
  std::deque<SharedTally> tallies_;
  std::mutex mutex_;
  std::size_t job_ = 0;
  std::atomic<Pace> pace_ = Pace::go_on;
};

}  // namespace

Stretch Stretch::take(std::uint64_t count) {
  const Range taken{trajectories.first, std::min(trajectories.count, count * block_size)};
  trajectories = {taken.end(), trajectories.count - taken.count};
  return {taken, block_size};
}

std::uint64_t Backlog::blocks() const {
  std::uint64_t count = paused.size();
  for (const Stretch& stretch : waiting) count += stretch.blocks();
  return count;
}

double Backlog::cost(const Job& job) const {
  double sum = 0;
  for (const PausedBlock& block : paused) sum += cost_of(job, block.trajectories.count, block.cursor.step);
  for (const Stretch& stretch : waiting) sum += cost_of(job, stretch.trajectories.count, 0);
  return sum;
}

void JobProgress::extend(const Job& job, const Backend& backend) {
  if (planned == 0) tally = empty_tally(job);
  if (job.trajectories <= planned) return;
  const std::uint64_t granularity = backend.footprint(job).granularity;
  const Range added{(first_unused + granularity - 1) / granularity * granularity, job.trajectories - planned};
  backlog.waiting.push_back({added, backend.block_size(job)});
  planned = job.trajectories;
  first_unused = added.end();
}

void JobProgress::absorb(JobProgress&& other) {
  std::ranges::move(other.backlog.paused, std::back_inserter(backlog.paused));
  std::ranges::move(other.backlog.waiting, std::back_inserter(backlog.waiting));
  if (tally.empty()) {
    tally = std::move(other.tally);
    return;
  }
  for (std::size_t point = 0; point < other.tally.size(); ++point) {
    for (std::size_t record = 0; record < other.tally[point].size(); ++record)
      tally[point][record] += other.tally[point][record];
  }
}

std::vector<JobProgress> split_off(std::span<const Job> jobs, std::span<JobProgress> progress, double share) {
  double wanted = 0;
  for (std::size_t job = 0; job < jobs.size(); ++job) wanted += share * progress[job].backlog.cost(jobs[job]);
  if (share >= 1) wanted = std::numeric_limits<double>::infinity();

  std::vector<JobProgress> shares(jobs.size());
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    auto& [paused, waiting] = progress[job].backlog;
    for (; !paused.empty(); paused.pop_back()) {
      const double cost = cost_of(jobs[job], paused.back().trajectories.count, paused.back().cursor.step);
      if (wanted < cost / 2) break;
      wanted -= cost;
      shares[job].backlog.paused.push_back(std::move(paused.back()));
    }
    for (Stretch& stretch : waiting) {
      const double per_block =
          cost_of(jobs[job], std::min(stretch.block_size, stretch.trajectories.count), 0);
      const double blocks = std::min(std::round(wanted / per_block), static_cast<double>(stretch.blocks()));
      if (blocks < 1) continue;
      const Stretch& taken =
          shares[job].backlog.waiting.emplace_back(stretch.take(static_cast<std::uint64_t>(blocks)));
      wanted -= cost_of(jobs[job], taken.trajectories.count, 0);
    }
    std::erase_if(waiting, [](const Stretch& stretch) { return stretch.blocks() == 0; });
  }
  return shares;
}

bool work_off(Backend& backend, std::span<const Job> jobs, std::span<JobProgress> progress,
              const Pacer& pacer) {
  std::uint64_t blocks = 0;
  for (const JobProgress& job : progress) blocks += job.backlog.blocks();
  Dispatcher dispatcher(jobs, progress, pacer);
  backend.with_workers(blocks, [&](Worker& worker) { dispatcher.serve(worker); });
  return !dispatcher.overflowed();
}

}  // namespace thermolearn

#include "backend/ensemble.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace thermolearn {
namespace {

class Dispatcher {
 public:
  Dispatcher(std::span<const Job> jobs, std::span<JobProgress> progress, const Pacer& pacer)
      : progress_(progress), pacer_(pacer) {
    for (std::size_t job = 0; job < jobs.size(); ++job) tallies_.emplace_back(jobs[job], progress[job].tally);
  }

  void serve(Worker& worker) try {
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
    const SharedTally& tally = tallies_[assignment.job];
    const Schedule& schedule = tally.schedule();
    auto& [trajectories, cursor, state] = assignment.block;
    const auto weights =
        static_cast<double>(trajectories.count) * static_cast<double>(tally.job().workload.weights);
    worker.begin_block(trajectories, std::exchange(state, {}));
    const std::uint64_t launch_steps = worker.launch_steps();
    while (!schedule.finished(cursor) && pace_ != Pace::pause) {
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
    worker.end_block();
    if (schedule.finished(cursor)) {
      slow_down(pacer_(0));
      return;
    }
    state = worker.state();
    const std::scoped_lock lock(mutex_);
    progress_[assignment.job].backlog.paused.push_back(std::move(assignment.block));
  }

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

double Backlog::weight_steps(const Job& job) const {
  double sum = 0;
  const auto add = [&](Range trajectories, std::uint64_t step) {
    for (const PointPlan& point : job.points)
      sum += static_cast<double>(trajectories.count) *
             static_cast<double>(point.steps() - std::min(step, point.steps()));
  };
  for (const PausedBlock& block : paused) add(block.trajectories, block.cursor.step);
  for (const Stretch& stretch : waiting) add(stretch.trajectories, 0);
  return sum * static_cast<double>(job.workload.weights);
}

JobProgress unstarted(const Job& job, const Backend& backend) {
  return {empty_tally(job), {{}, {{{0, job.trajectories}, backend.block_size(job)}}}};
}

void work_off(Backend& backend, std::span<const Job> jobs, std::span<JobProgress> progress,
              const Pacer& pacer) {
  std::uint64_t blocks = 0;
  for (const JobProgress& job : progress) blocks += job.backlog.blocks();
  Dispatcher dispatcher(jobs, progress, pacer);
  backend.with_workers(blocks, [&](Worker& worker) { dispatcher.serve(worker); });
}

std::vector<JobTally> Backend::run(std::span<const Job> jobs, const Heartbeat& heartbeat) {
  std::vector<JobProgress> progress;
  for (const Job& job : jobs) progress.push_back(unstarted(job, *this));
  work_off(*this, jobs, progress, [&](double weight_steps) {
    heartbeat(weight_steps);
    return Pace::go_on;
  });
  std::vector<JobTally> tallies;
  for (JobProgress& job : progress) {
    for (auto& point : job.tally)
      for (auto& record : point)
        for (auto& sum : record.exact_sums) record.sums.push_back(sum.value());
    tallies.push_back(std::move(job.tally));
  }
  return tallies;
}

}  // namespace thermolearn

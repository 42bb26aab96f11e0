#include "run/post_mortem.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <optional>

namespace thermolearn {
namespace {

/// One block of one point, which can be taken on from any state it has had.
class Replay {
 public:
  struct Snapshot {
    std::uint64_t step = 0;
    std::vector<std::byte> state;
  };

  Replay(Worker& worker, const Job& job, Range block, const Footprint& footprint)
      : worker_(worker), job_(job), sizes_(job.sizes()), block_(block), stride_(footprint.padded(static_cast<int>(block.count))) {}

  /// No further than one launch.
  Snapshot advanced(const Snapshot& from, std::uint64_t to) {
    worker_.begin_block(block_, from.state);
    to = std::min(to, (from.step / worker_.launch_steps() + 1) * worker_.launch_steps());
    if (to > from.step) worker_.advance(1, from.step, to);
    worker_.end_block();
    return {to, worker_.state()};
  }

  [[nodiscard]] std::optional<std::size_t> first_lost(const Snapshot& snapshot) const {
    for (int field = 0; field < sizes_.fields(); ++field) {
      for (std::size_t trajectory = 0; trajectory < block_.count; ++trajectory) {
        if (!std::isfinite(read(snapshot, field, trajectory))) return trajectory;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<double> moving(const Snapshot& snapshot, std::size_t trajectory) const {
    std::vector<double> numbers(sizes_.moving);
    for (int field = 0; field < sizes_.moving; ++field) numbers[field] = read(snapshot, field, trajectory);
    return numbers;
  }

 private:
  [[nodiscard]] double read(const Snapshot& snapshot, int field, std::size_t trajectory) const {
    const auto as = [&](auto number) -> double {
      std::memcpy(&number, &snapshot.state[(field * stride_ + trajectory) * sizeof number], sizeof number);
      return number;
    };
    return job_.precision == Precision::float32 ? as(0.0F) : as(0.0);
  }

  Worker& worker_;
  const Job& job_;
  Sizes sizes_;
  Range block_;
  std::size_t stride_;
};

struct Finding {
  double time;
  std::string fault;
};

Finding examine(Replay& replay, const System& system, const Overflow& overflow, double dt) {
  Replay::Snapshot before = replay.advanced({}, 0);
  Replay::Snapshot after = before;
  while (!replay.first_lost(after) && after.step < overflow.step) {
    before = std::move(after);
    after = replay.advanced(before, overflow.step);
  }
  const auto time_of = [dt](const Replay::Snapshot& snapshot) { return static_cast<double>(snapshot.step) * dt; };
  if (!replay.first_lost(after)) {  // then it is a term that only records read
    for (std::size_t trajectory = 0; trajectory < overflow.block.count; ++trajectory) {
      std::string fault = system.fault(replay.moving(after, trajectory), time_of(after));
      if (!fault.empty()) return {time_of(after), fault};
    }
    return {time_of(after), ""};
  }
  while (after.step - before.step > 1) {
    Replay::Snapshot middle = replay.advanced(before, (before.step + after.step) / 2);
    (replay.first_lost(middle) ? after : before) = std::move(middle);
  }
  const std::size_t trajectory = replay.first_lost(after).value_or(0);
  const double midway = (time_of(before) + time_of(after)) / 2;
  for (const Replay::Snapshot* snapshot : {&before, &after}) {
    std::string fault = system.fault(replay.moving(*snapshot, trajectory), midway);
    if (!fault.empty()) return {time_of(*snapshot), fault};
  }
  return {time_of(after), ""};
}

}  // namespace

std::string post_mortem(Backend& backend, const Point& point, const Overflow& overflow, double dt) {
  Finding finding{static_cast<double>(overflow.step) * dt, ""};
  if (overflow.job.kernels.program && overflow.block.count > 0) {
    Job job = overflow.job;
    job.points = {overflow.job.points[overflow.position]};
    JobTally unused = empty_tally(job);
    SharedTally tally(job, unused);
    backend.with_workers(1, [&](Worker& worker) {
      worker.join_job(tally);
      Replay replay(worker, job, overflow.block, backend.footprint(job));
      finding = examine(replay, *point.system, overflow, dt);
      worker.leave_job();
    });
  }
  if (!overflow.job.kernels.program) finding.fault = point.system->fault({}, finding.time);
  if (!finding.fault.empty()) {
    return fmt::format("{} time {:.6g}{}, {}. If no trajectory should get there, shorten dt; otherwise define the term there too.",
                       overflow.job.kernels.program ? "at" : "by", finding.time, point.settings.where(), finding.fault);
  }
  return fmt::format("a trajectory overflowed {} precision by time {:.6g}{}: steps of dt = {:.6g} are too long for its forces. Shorten them, or weaken the forces.",
                     point.precision == Precision::float32 ? "single" : "double", finding.time, point.settings.where(), dt);
}

}  // namespace thermolearn

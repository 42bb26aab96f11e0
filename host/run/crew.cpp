// Ranks form a binary tree. Orders flow down it, each rank keeping its share, and reports flow up, each rank
// adding its tallies, so no rank ever talks to more than three others.
#include "run/crew.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "run/archive.hpp"
#include "run/machine.hpp"
#include "run/progress_meter.hpp"

namespace thermolearn {
namespace {

/// Blocks that end this soon are finished, which spares saving their state.
constexpr double kGraceSeconds = 0.2;
constexpr double kSecondsBetweenPulses = 0.1;
constexpr auto kPollingPause = std::chrono::milliseconds(1);

/// Returns false if a trajectory overflowed.
bool work_for(Backend& backend, std::span<const Job> jobs, std::span<JobProgress> progress, double seconds,
              const Pulse& pulse) {
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (progress[job].tally.empty() && progress[job].backlog.blocks() > 0)
      progress[job].tally = empty_tally(jobs[job]);
  }
  const Stopwatch stopwatch;
  std::atomic<double> deadline = seconds;
  return work_off(backend, jobs, progress, [&](double weight_steps) {
    const double now = stopwatch.seconds();
    const bool stopping = !pulse(weight_steps);
    if (stopping && now < deadline) deadline = now;
    if (now < deadline) return Pace::go_on;
    if (now < deadline + std::min(kGraceSeconds, seconds)) return Pace::finish_blocks;
    return stopping ? Pace::stop : Pace::pause;
  });
}

/// What a rank needs in order to set itself up as rank 0 has.
struct Setup {
  std::string config;
  std::string backend;
  std::string simd;
  int threads = 0;
  std::string version;
  std::string arithmetic;

  bool operator==(const Setup&) const = default;
};

enum class Subject { order, report, pulse, stop, dismissal };

struct Message {
  Subject subject;
  Setup setup{};
  double seconds = 0;
  std::vector<Job> jobs{};
  std::vector<JobProgress> progress{};  // an order's has no tallies, and a report's only those worked on
  ShiftEnd end{};
  double weight_steps = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(subject, setup.config, setup.backend, setup.simd, setup.threads, setup.version, setup.arithmetic,
            seconds, jobs, progress, end.interrupted, end.failure, weight_steps);
  }
};

int parent_of(int rank) { return (rank - 1) / 2; }

std::vector<int> children_of(const Ranks& ranks) {
  std::vector<int> children;
  for (int child = 2 * ranks.index() + 1; child < std::min(ranks.count(), 2 * ranks.index() + 3); ++child)
    children.push_back(child);
  return children;
}

int subtree_size(int rank, int count) {
  int size = 0;
  for (int first = rank, width = 1; first < count; first = 2 * first + 1, width *= 2)
    size += std::min(width, count - first);
  return size;
}

/// One rank's part in one order.
class Shift {
 public:
  using Work = std::function<bool(std::vector<Job>&, std::span<JobProgress>, const Pulse&)>;

  /// `pulse` hears of the work of this rank and of all below it.
  Shift(Ranks& ranks, const Pulse& pulse) : ranks_(ranks), pulse_(pulse) {}

  Message carry_out(Message order, const Work& work) && {
    delegate(order);
    report_.progress.resize(order.jobs.size());
    std::future<void> listening = std::async(std::launch::async, [this] { listen(); });
    Message own = work_on(order, work);
    working_ = false;
    listening.get();
    absorb(std::move(own));
    return std::move(report_);
  }

 private:
  void delegate(Message& order) {
    int ranks_left = subtree_size(ranks_.index(), ranks_.count());
    for (const int child : children_of(ranks_)) {
      const int size = subtree_size(child, ranks_.count());
      Message share{Subject::order, order.setup, order.seconds, order.jobs,
                    split_off(order.jobs, order.progress, static_cast<double>(size) / ranks_left)};
      for (std::size_t job = 0; job < share.jobs.size(); ++job) {
        if (share.progress[job].backlog.blocks() == 0) share.jobs[job].points.clear();
      }
      ranks_.send(child, pack(share));
      busy_children_.insert(child);
      ranks_left -= size;
    }
  }

  /// Works on a copy, so that after a failure the share can go back untouched.
  Message work_on(Message& order, const Work& work) {
    Message own{Subject::report};
    try {
      own.progress = order.progress;
      const auto pulse = [this](double weight_steps) {
        weight_steps_ += weight_steps;
        return !stopping_;
      };
      if (!work(order.jobs, own.progress, pulse)) stopping_ = true;
    } catch (const std::exception& error) {
      own.progress = std::move(order.progress);
      own.end.failure = fmt::format(
          "rank {}: {}", ranks_.index(),
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory." : error.what());
      stopping_ = true;
    }
    return own;
  }

  /// Runs beside the work, until it has ended here and below.
  void listen() {
    bool told_others = false;
    Stopwatch since_pulse;
    for (bool last = false; !last;) {
      last = !working_ && busy_children_.empty();
      if (last || since_pulse.seconds() >= kSecondsBetweenPulses) {
        since_pulse = {};
        if (!pulse_(weight_steps_.exchange(0))) stopping_ = report_.end.interrupted = true;
      }
      if (stopping_ && !std::exchange(told_others, true)) {
        for (const int child : busy_children_) ranks_.send(child, pack(Message{Subject::stop}));
        if (ranks_.index() > 0) ranks_.send(parent_of(ranks_.index()), pack(Message{Subject::stop}));
      }
      if (!last) take_message();
    }
  }

  void take_message() {
    const std::optional<Ranks::Message> received = ranks_.receive();
    if (!received) return std::this_thread::sleep_for(kPollingPause);
    auto message = unpack<Message>(received->bytes);
    weight_steps_ += message.weight_steps;
    if (message.subject == Subject::stop) stopping_ = true;
    if (message.subject != Subject::report) return;
    busy_children_.erase(received->from);
    absorb(std::move(message));
  }

  void absorb(Message report) {
    report_.end.interrupted |= report.end.interrupted;
    if (report_.end.failure.empty()) report_.end.failure = std::move(report.end.failure);
    for (std::size_t job = 0; job < report.progress.size(); ++job)
      report_.progress[job].absorb(std::move(report.progress[job]));
  }

  Ranks& ranks_;
  const Pulse& pulse_;
  std::set<int> busy_children_;
  Message report_{Subject::report};
  std::atomic<bool> working_ = true;
  std::atomic<bool> stopping_ = false;
  std::atomic<double> weight_steps_ = 0;
};

/// The plan and the back end of a rank other than 0.
class Assistant {
 public:
  Assistant(const Setup& setup, Ranks& ranks)
      : setup_(setup),
        options_{.backend = setup.backend, .simd = setup.simd, .threads = setup.threads, .ranks = &ranks},
        plan_(Config::from_toml(setup.config), Task::simulate),
        threads_(options_),
        backend_(threads_.execute([this] { return admit(plan_, waves_of(plan_), options_).backend; })) {
    if (version() != setup.version || backend_->arithmetic() != setup.arithmetic) {
      throw RunError(
          fmt::format("it has thermolearn {} on {}, and rank 0 has {} on {}. Give all ranks the same.",
                      version(), backend_->arithmetic(), setup.version, setup.arithmetic));
    }
  }

  [[nodiscard]] const Setup& setup() const { return setup_; }

  bool work(std::vector<Job>& jobs, std::span<JobProgress> progress, double seconds, const Pulse& pulse) {
    for (Job& job : jobs) job.kernels = plan_.points().at(job.sweep_point).system->kernels();
    return threads_.execute([&] { return work_for(*backend_, jobs, progress, seconds, pulse); });
  }

 private:
  Setup setup_;
  Options options_;
  Plan plan_;
  Threads threads_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace

ShiftEnd Crew::work(std::span<const Job> jobs, std::vector<JobProgress>& progress, double seconds,
                    const Pulse& pulse) {
  if (options_.ranks == nullptr) {
    work_for(backend_, jobs, progress, seconds, pulse);
    return {!pulse(0), ""};
  }
  Message order{
      Subject::order,
      {plan_.to_toml(), backend_.name(), options_.simd, options_.threads, version(), backend_.arithmetic()},
      seconds,
      {jobs.begin(), jobs.end()},
      split_off(jobs, progress, 1)};
  Message report = Shift(*options_.ranks, pulse)
                       .carry_out(std::move(order), [&](auto& own_jobs, auto share, const Pulse& own_pulse) {
                         return work_for(backend_, own_jobs, share, seconds, own_pulse);
                       });
  for (std::size_t job = 0; job < jobs.size(); ++job) progress[job].absorb(std::move(report.progress[job]));
  return report.end;
}

void assist(Ranks& ranks, const std::function<bool()>& keep_going) {
  const int parent = parent_of(ranks.index());
  const Pulse pulse = [&](double weight_steps) {
    if (weight_steps > 0)
      ranks.send(parent, pack(Message{.subject = Subject::pulse, .weight_steps = weight_steps}));
    return keep_going();
  };
  std::optional<Assistant> assistant;
  while (true) {
    const std::optional<Ranks::Message> received = ranks.receive();
    if (!received) {
      std::this_thread::sleep_for(kPollingPause);
      continue;
    }
    auto message = unpack<Message>(received->bytes);
    if (message.subject == Subject::dismissal) return dismiss(ranks);
    if (message.subject != Subject::order) continue;  // a stop that came after the report had left
    const auto work = [&, setup = message.setup, seconds = message.seconds](auto& jobs, auto share,
                                                                            const Pulse& own_pulse) {
      if (!assistant || assistant->setup() != setup) assistant.emplace(setup, ranks);
      return assistant->work(jobs, share, seconds, own_pulse);
    };
    ranks.send(parent, pack(Shift(ranks, pulse).carry_out(std::move(message), work)));
  }
}

void dismiss(Ranks& ranks) {
  for (const int child : children_of(ranks)) ranks.send(child, pack(Message{Subject::dismissal}));
}

}  // namespace thermolearn

#include "run/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "config/text.hpp"
#include "run/checkpoint.hpp"
#include "run/crew.hpp"
#include "run/machine.hpp"
#include "run/progress_meter.hpp"

namespace thermolearn {
namespace {

class CheckpointTimer {
 public:
  explicit CheckpointTimer(const Output* output)
      : fixed_(output == nullptr ? std::numeric_limits<double>::infinity() : output->checkpoint_seconds),
        due_(fixed_ > 0 ? fixed_ : kShortest) {}

  [[nodiscard]] double seconds_left() const { return due_ - stopwatch_.seconds(); }

  /// What the checkpoint took counts from when it fell due. A long run can afford to lose a hundredth.
  void restart() {
    const double now = stopwatch_.seconds();
    due_ = now + (fixed_ > 0 ? fixed_
                             : std::max({kShortest, std::min(kLongest, now / 100),
                                         100 * std::min(now - due_, saving_.seconds() + 1)}));
  }
  void begin_saving() { saving_ = {}; }

 private:
  static constexpr double kShortest = 10;
  static constexpr double kLongest = 600;

  Stopwatch stopwatch_;
  Stopwatch saving_;
  double fixed_;
  double due_;
};

class Simulation {
 public:
  Simulation(const Plan& plan, const Options& options, const Output* output, OutputFile* file,
             Checkpoint& checkpoint, std::optional<Result> stored)
      : plan_(plan),
        options_(options),
        output_(output),
        file_(file),
        checkpoint_(checkpoint),
        backend_(admit(plan, checkpoint.waves(), options).backend),
        crew_(plan, options, *backend_),
        builder_(plan),
        meter_(options),
        timer_(output),
        on_disk_(stored.has_value()) {
    checkpoint.bind(*backend_);
    if (stored) {
      builder_.start_from(*stored);
      seconds_ = std::get<double>(stored->attributes.at("seconds"));
    }
    for (std::size_t wave = 0; wave < checkpoint.waves().size(); ++wave) later_work_ += work_of(wave);
  }

  Result run() && {
    try {
      for (std::size_t wave = 0; wave < checkpoint_.waves().size(); ++wave) {
        if (!checkpoint_.finished(wave)) run_wave(wave);
      }
    } catch (const Interrupted&) {
      save_unfinished();
      throw Interrupted("interrupted; " + what_is_saved());
    }
    builder_.conclude();
    describe(true);
    try {
      if (file_ != nullptr) {
        checkpoint_.write(*file_, builder_.result());
        if (on_disk_ || output_->overwrite) file_->drop_old();
      }
    } catch (const RunError& error) {
      throw Unsaved(error.what(), std::move(builder_).take());
    }
    return std::move(builder_).take();
  }

 private:
  [[nodiscard]] double work_of(std::size_t wave) const {
    double sum = 0;
    for (const Batch& batch : checkpoint_.waves()[wave]) sum += plan_.weight_steps(batch);
    return checkpoint_.finished(wave) ? 0 : sum;
  }

  void run_wave(std::size_t wave) {
    later_work_ -= work_of(wave);
    WaveRunner runner(plan_, checkpoint_.waves()[wave], checkpoint_.state(wave), *backend_,
                      meter_.heartbeat(file_ == nullptr ? 0 : kSecondsForLastAnalysis));
    while (!runner.finished()) {
      const ShiftEnd end = work_a_shift(runner);
      const bool due = timer_.seconds_left() <= 0;
      timer_.begin_saving();
      take_stock(wave, runner, due || end.interrupted || !end.failure.empty());
      if (!end.failure.empty()) {
        save_unfinished();
        throw RunError(fmt::format("{}\nThe run has stopped; {}", end.failure, what_is_saved()));
      }
      if (runner.finished() && wave + 1 == checkpoint_.waves().size()) return;
      if (end.interrupted) throw Interrupted();
      if (due) save_on_the_way();
      if (due && !meter_.add(0)) throw Interrupted();  // asked for meanwhile, so that checkpoint is the last
    }
  }

  ShiftEnd work_a_shift(WaveRunner& runner) {
    meter_.expect(runner.weight_steps_left() + later_work_);
    const Stopwatch stopwatch;
    ShiftEnd end =
        crew_.work(runner.jobs(), runner.progress(), std::max(kShortestShift, timer_.seconds_left()),
                   [this](double weight_steps) { return meter_.add(weight_steps); });
    seconds_ += stopwatch.seconds();
    unsaved_work_ = true;
    return end;
  }

  void take_stock(std::size_t wave, WaveRunner& runner, bool about_to_save) try {
    runner.conclude_shift(&builder_);
    if (file_ == nullptr || !(runner.finished() || about_to_save)) return;
    if (!runner.finished()) runner.analyse(builder_);
    checkpoint_.keep(wave, runner);
  } catch (const Interrupted&) {
    if (file_ != nullptr) checkpoint_.keep(wave, runner);
    throw;
  }

  /// A full disk may have room again by the next checkpoint, and the last one still stands.
  void save_on_the_way() {
    try {
      save_unfinished();
    } catch (const RunError& error) {
      if (options_.on_note)
        options_.on_note(fmt::format("{} The run goes on without this checkpoint.", error.what()));
    }
    timer_.restart();
  }

  void save_unfinished() {
    if (file_ == nullptr || !unsaved_work_) return;
    describe(false);
    if (!on_disk_ && output_->overwrite) file_->set_old_aside();
    checkpoint_.write(*file_, builder_.result());
    unsaved_work_ = false;
    on_disk_ = true;
  }

  [[nodiscard]] std::string what_is_saved() const {
    if (!on_disk_) return "nothing was saved.";
    const std::string old = file_->set_aside().string();
    return fmt::format(
        "the finished part is in '{}'{}. Continue with --resume (in Python, resume=True).",
        output_->path.string(),
        old.empty() ? "" : fmt::format(", and until the run is complete the file it replaced is '{}'", old));
  }

  void describe(bool complete) {
    builder_.set_attributes({{"backend", backend_->name()},
                             {"device", describe_devices(*backend_, options_)},
                             {"seconds", seconds_},
                             {"complete", std::int64_t{complete ? 1 : 0}}});
  }

  /// After that, an interrupted run saves its tallies with the estimates of the checkpoint before.
  static constexpr double kSecondsForLastAnalysis = 0.8;
  /// So that every shift makes progress, however often checkpoints are asked for.
  static constexpr double kShortestShift = 1e-4;

  const Plan& plan_;
  const Options& options_;
  const Output* output_;
  OutputFile* file_;
  Checkpoint& checkpoint_;
  std::unique_ptr<Backend> backend_;
  Crew crew_;
  ResultBuilder builder_;
  ProgressMeter meter_;
  CheckpointTimer timer_;
  bool on_disk_;
  bool unsaved_work_ = false;
  double seconds_ = 0;
  double later_work_ = 0;  // in weight-steps, of the waves after this one
};

void check(const Output& output) {
  if (output.resume && output.overwrite)
    refuse("", "resume continues a result and overwrite replaces it. Ask for only one of them.");
  if (!(output.checkpoint_seconds >= 0))
    refuse("", fmt::format("checkpoint seconds must be above 0, or 0 for automatic, not {}.",
                           output.checkpoint_seconds));
}

}  // namespace

Result simulate(const Plan& plan, const Options& options, const Output* output) {
  std::optional<OutputFile> file;
  std::optional<Result> stored;
  if (output != nullptr) {
    check(*output);
    file.emplace(output->path, output->overwrite || output->resume);
    if (output->resume && file->exists()) stored = load(output->path);
  }
  if (stored && fulfils(*stored, plan)) {
    if (options.on_note) options.on_note(fmt::format("'{}' is already complete", output->path.string()));
    return std::move(*stored);
  }
  Checkpoint checkpoint = stored ? Checkpoint(plan, *stored, output->path) : Checkpoint(plan);
  if (stored && options.on_note) options.on_note(fmt::format("resuming '{}'", output->path.string()));
  return Threads(options).execute([&] {
    Simulation simulation(plan, options, output, file ? &*file : nullptr, checkpoint,
                          std::exchange(stored, {}));
    return std::move(simulation).run();
  });
}

}  // namespace thermolearn

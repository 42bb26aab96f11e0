#include "cli/commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>

#include "cli/export.hpp"
#include "cli/table.hpp"
#include "thermolearn/progress_bar.hpp"

namespace thermolearn::cli {
namespace {

std::atomic<bool> interrupted = false;

/// A signal stops the run at its next heartbeat. A second Ctrl-C ends the process at once, but a second
/// SIGTERM does not, since a scheduler and mpirun may both send one.
void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
}

void note(const Arguments& arguments, const std::string& text) {
  if (!arguments.quiet) std::cerr << "thermolearn: " + text + '\n';
}

Options with_callbacks(const Arguments& arguments, ProgressBar* bar) {
  catch_interrupts();
  Options options = arguments.options;
  options.on_note = [&arguments, bar](const std::string& text) {
    if (bar != nullptr) bar->clear();
    note(arguments, text);
  };
  options.on_progress = [bar](const Progress& progress) {
    if (bar != nullptr) bar->show(progress);
    return !interrupted;
  };
  return options;
}

Config read_config(const Arguments& arguments) {
  Config config = model_or_file(arguments.subject);
  for (const std::string& setting : arguments.settings) config.parse_set(setting);
  for (const std::string& sweep : arguments.sweeps) config.parse_sweep(sweep);
  if (arguments.output && arguments.dry_run)
    check_output(*arguments.output, arguments.overwrite || arguments.resume);
  return config;
}

/// It is saved by now, in case nobody reads stdout any more.
int deliver(const Result& result, const Arguments& arguments) {
  std::cout << format_table(result, {}) << std::flush;
  note(arguments, arguments.output ? "wrote " + *arguments.output
                                   : "nothing was saved; add -o FILE.h5 to keep every record and histogram");
  return kDone;
}

std::optional<Output> output_of(const Arguments& arguments) {
  if (!arguments.output) return std::nullopt;
  return Output{*arguments.output, arguments.overwrite, arguments.resume, arguments.checkpoint_seconds};
}

/// Calls compute(options), with a progress bar that is gone when it returns.
template <class Compute>
Result with_progress(const Arguments& arguments, Compute compute) {
  ProgressBar bar([](const std::string& text) { std::cerr << text; }, isatty(STDERR_FILENO) != 0);
  return compute(with_callbacks(arguments, arguments.quiet ? nullptr : &bar));
}

}  // namespace

int assist_command(Ranks& ranks) {
  catch_interrupts();
  assist(ranks, [] { return !interrupted; });
  return kDone;
}

int run_command(const Arguments& arguments) {
  const Config config = read_config(arguments);
  if (arguments.dry_run) {
    const Forecast needs = forecast(config, with_callbacks(arguments, nullptr));
    std::cout << fmt::format(
        "points   {}\nwork     {:.3g} weight-steps\nmemory   {:.0f} MB\ntime     about {} on {} ({})\n",
        needs.points, needs.weight_steps, needs.bytes / 1e6, format_duration(needs.seconds), needs.backend,
        needs.device);
    return kDone;
  }
  const Result result = with_progress(
      arguments, [&](const Options& options) { return run(config, options, output_of(arguments)); });
  const double weight_steps = std::get<double>(result.attributes.at("weight_steps"));
  const double seconds = std::get<double>(result.attributes.at("seconds"));
  note(arguments, fmt::format("{:.3g} weight-steps in {}, {:.3g} per second", weight_steps,
                              format_duration(seconds), weight_steps / seconds));
  return deliver(result, arguments);
}

int theory_command(const Arguments& arguments) {
  const Config config = read_config(arguments);
  if (arguments.dry_run) {
    const Forecast needs = forecast_theory(config, with_callbacks(arguments, nullptr));
    std::cout << fmt::format("points   {}\nmemory   {:.0f} MB\ntime     about {}\n", needs.points,
                             needs.bytes / 1e6, format_duration(needs.seconds));
    return kDone;
  }
  return deliver(theory(config, with_callbacks(arguments, nullptr), output_of(arguments)), arguments);
}

int optimize_command(const Arguments& arguments) {
  const Config config = read_config(arguments);
  return deliver(with_progress(arguments,
                               [&](const Options& options) {
                                 return optimize(config, arguments.goal, options, output_of(arguments));
                               }),
                 arguments);
}

int show_command(const Arguments& arguments) {
  const Result result = load(arguments.subject);
  if (arguments.csv) {
    write_csv(result, std::cout);
  } else if (arguments.json) {
    write_json(result, std::cout);
  } else {
    std::cout << format_table(result, arguments.observables);
  }
  return kDone;
}

int models_command(const Arguments& arguments) {
  if (!arguments.subject.empty()) {
    std::cout << describe(arguments.subject);
  } else {
    for (const ModelSummary& model : models())
      std::cout << fmt::format("{:<22}{}\n", model.name, model.summary);
  }
  return kDone;
}

int plot_command(const Arguments& arguments) {
  // Figures are the Python package's work. Its program is beside this one in a build, or else on the PATH.
  std::string program = "thermolearn-plot";
  std::vector<std::string> words = arguments.passed_on;
  std::vector<char*> line{program.data()};
  for (std::string& word : words) line.push_back(word.data());
  line.push_back(nullptr);
  execv(std::filesystem::read_symlink("/proc/self/exe").replace_filename(program).c_str(), line.data());
  execvp(program.c_str(), line.data());
  throw RunError(
      "plot needs the Python package, and its program thermolearn-plot is not on the PATH. Run 'pip install "
      ".' in thermolearn's source folder.");
}

int check_command(const Arguments& arguments) {
  int passed = 0;
  int failed = 0;
  check(with_callbacks(arguments, nullptr), [&](const CheckOutcome& outcome) {
    ++(outcome.passed ? passed : failed);
    std::cout << fmt::format("{:<7}{:<50} {}\n", outcome.passed ? "ok" : "FAILED", outcome.subject,
                             outcome.detail)
              << std::flush;
  });
  std::cout << fmt::format("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? kDone : kFailed;
}

}  // namespace thermolearn::cli

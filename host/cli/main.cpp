// Parses the command line, and turns exceptions into messages and exit statuses.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "mpi/mpi_ranks.hpp"

namespace thermolearn::cli {
namespace {

void add_machine_options(CLI::App& command, Options& options) {
  command.add_option("--backend", options.backend, "auto takes the GPU if one works")
      ->type_name("auto|cpu|cuda");
  command.add_option("--simd", options.simd, "The CPU's instruction set")
      ->type_name("auto|avx512|avx2|baseline");
  command.add_option("--threads", options.threads, "CPU threads; all by default")->type_name("N");
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  command.add_option("MODEL|FILE.toml", arguments.subject, "A model with its defaults, or a config file")
      ->required()
      ->type_name("");
  // One value for each flag, taken as typed: CLI11 would otherwise split a [list] at its commas.
  command.add_option("--set", arguments.settings, "Set a key")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--sweep", arguments.sweeps, "Sweep a key")
      ->type_name("KEY=A,B,C|KEY=FROM:TO:POINTS[:log]")
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "-o,--output", [&arguments](const std::string& path) { arguments.output = path; },
          "Write the result here")
      ->type_name("FILE.h5");
  command.add_flag("--overwrite", arguments.overwrite, "Replace an existing result");
  command.add_flag("--dry-run", arguments.dry_run,
                   "Check the input, and report work, memory and estimated time");
  command.add_flag("--quiet", arguments.quiet, "No progress and no notes");
  add_machine_options(command, arguments.options);
}

void add_checkpoint_options(CLI::App& command, Arguments& arguments) {
  command
      .add_flag("--resume", arguments.resume,
                "Continue the run stored in the output, or add trajectories to it")
      ->needs("--output");
  command
      .add_option("--checkpoint-seconds", arguments.checkpoint_seconds,
                  "Time between checkpoints; automatic by default")
      ->type_name("S")
      ->needs("--output");
}

void add_goal_options(CLI::App& command, Goal& goal) {
  command.remove_option(command.get_option("--dry-run"));
  command.get_option("--sweep")->group("");  // kept, to be refused with the reason
  CLI::App* direction = command.add_option_group("Goal")->require_option(1);
  direction->add_option("--minimize", goal.observable, "An observable, at the last record")->type_name("X");
  direction->add_option("--maximize", goal.observable, "Likewise")
      ->type_name("X")
      ->each([&goal](const std::string& /*name*/) { goal.maximize = true; });
  command.add_option("--control", goal.control, "The key or constant to vary, a formula of t")
      ->type_name("NAME")
      ->capture_default_str();
  command.add_option("--pieces", goal.pieces, "Straight pieces of the control")
      ->type_name("N")
      ->capture_default_str();
  command.add_option("--lowest", goal.lowest, "A bound on the control; 0 for a schedule")->type_name("VALUE");
  command.add_option("--highest", goal.highest, "The other bound")->type_name("VALUE");
  command.add_option("--search", goal.search, "auto takes the theory if there is one")
      ->type_name("auto|theory|simulation");
  command
      .add_option("--search-trajectories", goal.search_trajectories,
                  "At most so many, for a search by simulation")
      ->type_name("N")
      ->capture_default_str();
}

void add_show_options(CLI::App& command, Arguments& arguments) {
  command.add_option("FILE.h5", arguments.subject, "A result file")->required()->type_name("");
  auto* csv = command.add_flag("--csv", arguments.csv, "A row for each point and record");
  auto* json = command.add_flag("--json", arguments.json, "The whole file")->excludes(csv);
  command.add_option("--observables", arguments.observables, "What the table shows")
      ->type_name("A,B,C|all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(csv)
      ->excludes(json);
}

int dispatch(int argc, char** argv, Ranks* ranks) {
  CLI::App app("Ensemble simulations of the stochastic thermodynamics of learning.", "thermolearn");
  app.set_version_flag("--version", "thermolearn " + version());
  app.require_subcommand(0, 1);
  Arguments arguments;
  arguments.options.ranks = ranks;
  std::map<const CLI::App*, int (*)(const Arguments&)> actions;
  const auto add = [&](const char* name, const char* help, int (*action)(const Arguments&)) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    actions[command] = action;
    return *command;
  };
  CLI::App& run = add("run", "Simulate, and print each estimate beside its theory", run_command);
  add_run_options(run, arguments);
  add_checkpoint_options(run, arguments);
  add_run_options(add("theory", "The theory alone, without simulating", theory_command), arguments);
  CLI::App& optimize = add("optimize", "Find the best schedule, and run it", optimize_command);
  add_run_options(optimize, arguments);
  add_goal_options(optimize, arguments.goal);
  add_show_options(add("show", "Print a result file", show_command), arguments);
  CLI::App& plot = add("plot", "Draw a result file", plot_command);
  plot.prefix_command()->set_help_flag();
  add("models", "List the models, or print one's config", models_command)
      .add_option("MODEL", arguments.subject)
      ->type_name("");
  add_machine_options(
      add("check", "Test this machine's back ends against each other and against theory", check_command),
      arguments.options);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kBadInput;
  }
  if (plot.parsed()) arguments.passed_on.assign(argv + 2, argv + argc);
  const int status = actions.at(app.get_subcommands().front())(arguments);
  if (!std::cout.flush()) throw RunError("cannot write to standard output.");
  return status;
}

int report(const char* message, int status) {
  std::cerr << "thermolearn: error: " << message << '\n';
  return status;
}

template <class Action>
int reporting_errors(Action action) try {
  return action();
} catch (const InputError& error) {
  return report(error.what(), kBadInput);
} catch (const Interrupted& error) {
  return report(error.what(), kInterrupted);
} catch (const Unsaved& error) {
  std::cout << format_table(*error.result, {}) << std::flush;
  return report(error.what(), kFailed);
} catch (const std::bad_alloc&) {
  return report("out of memory. Use --dry-run to see what the run needs.", kFailed);
} catch (const std::exception& error) {
  return report(error.what(), kFailed);
}

/// Starting MPI takes a fifth of a second, so it happens only under mpirun.
bool shares_a_run(std::span<char*> words) {
  const char* ranks = std::getenv("OMPI_COMM_WORLD_SIZE");
  return ranks != nullptr && std::string_view(ranks) != "1" && words.size() > 1 &&
         std::string_view(words[1]) == "run";
}

int start(int argc, char** argv) {
  const std::span words(argv, argc);
  if (!shares_a_run(words)) return dispatch(argc, argv, nullptr);
  const std::unique_ptr<Ranks> ranks = join_mpi_ranks(fmt::format("{}", fmt::join(words.subspan(1), "\n")));
  if (ranks->index() > 0) return assist_command(*ranks);
  const int status = reporting_errors([&] { return dispatch(argc, argv, ranks.get()); });
  dismiss(*ranks);
  return status;
}

}  // namespace
}  // namespace thermolearn::cli

int main(int argc, char** argv) {
  using namespace thermolearn::cli;
  return reporting_errors([=] { return start(argc, argv); });
}

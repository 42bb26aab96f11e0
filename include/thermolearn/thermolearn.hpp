// The public API. The command and the Python package are built on nothing else; docs/cpp.md has an example.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "thermolearn/config.hpp"
#include "thermolearn/errors.hpp"
#include "thermolearn/estimators.hpp"
#include "thermolearn/ranks.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {

struct Progress {
  double weight_steps_done = 0;
  double weight_steps = 0;
};

/// How to run. The back end and the instruction set change a result's rounding; the rest changes nothing.
struct Options {
  std::string backend = "auto";  // "auto", "cpu" or "cuda"
  std::string simd = "auto";     // "auto", "avx512", "avx2" or "baseline"
  int threads = 0;               // 0 takes all
  /// Told what was decided on the caller's behalf, such as the back end or a shortened dt.
  std::function<void(const std::string&)> on_note{};
  /// Called about ten times a second, from any thread but never from two at once. Returning false stops the
  /// run, which throws Interrupted.
  std::function<bool(const Progress&)> on_progress{};
  Ranks* ranks = nullptr;  // other processes that share the work
};

/// The file that a run keeps its result in, and on the way its checkpoints.
struct Output {
  std::filesystem::path path;
  bool overwrite = false;
  /// Continues the run stored there, or adds trajectories to it. Without a file, the run starts.
  bool resume = false;
  double checkpoint_seconds = 0;  // between checkpoints; 0 takes as many as cost under 1% of the time
};

/// Simulates, and puts the theory beside each estimate. Throws InputError before any work, or RunError.
/// With an output it saves the result, or throws Unsaved, and if it is interrupted it saves the finished
/// part.
Result run(const Config& config, const Options& options = {}, const std::optional<Output>& output = {});

/// The theory alone. It has no checkpoints.
Result theory(const Config& config, const Options& options = {}, const std::optional<Output>& output = {});

/// What `optimize` looks for. docs/optimize.md has the method.
struct Goal {
  std::string observable;  // at the last record
  bool maximize = false;
  std::string control = "schedule";  // a key that holds a formula of t
  int pieces = 20;
  /// Bounds on the control while it is free. Unless given they are a hundred times its largest value either
  /// way, but a schedule is not negative.
  std::optional<double> lowest{};
  std::optional<double> highest{};
  std::string search = "auto";                // "theory", "simulation", or the first of these that exists
  std::int64_t search_trajectories = 16'384;  // at most, for a search by simulation
};

/// Finds the best control, and returns its run on fresh noise, with the unoptimized value beside it. With an
/// output it also writes the config that reruns it, under optimal_config_path. It has no checkpoints.
Result optimize(const Config& config, const Goal& goal, const Options& options = {},
                const std::optional<Output>& output = {});
std::filesystem::path optimal_config_path(const std::filesystem::path& output);

/// What the command's MODEL|FILE.toml means: a model with its defaults, or else a config file.
Config model_or_file(const std::string& subject);

struct Forecast {
  std::string backend;
  std::string device;
  std::size_t points = 0;
  double weight_steps = 0;
  double bytes = 0;    // of host memory, at the peak
  double seconds = 0;  // scaled up from a brief trial on this machine
};

/// These check a config as `run` and `theory` do, and say what it would take.
Forecast forecast(const Config& config, const Options& options = {});
Forecast forecast_theory(const Config& config, const Options& options = {});

struct KeySummary {
  std::string name;
  std::string help;
  std::string units;
  std::optional<Value> default_value;  // none for a key that stands instead of another
  std::vector<std::string> choices;
  std::string instead_of;
};

struct ObservableSummary {
  std::string name;
  std::string long_name;
  std::string units;
};

struct ModelSummary {
  std::string name;
  std::string summary;
  std::vector<KeySummary> keys;
  std::vector<ObservableSummary> observables;
};

std::vector<ModelSummary> models();

/// A model's default config as commented TOML, ready to run.
std::string describe(const std::string& model);

struct CheckOutcome {
  std::string subject;
  bool passed = false;
  std::string detail;
};

/// Tests this machine's back ends against each other and against theory. Returns whether all passed.
bool check(const Options& options, const std::function<void(const CheckOutcome&)>& on_outcome);

std::string version();

}  // namespace thermolearn

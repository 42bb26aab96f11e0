// What a model tells the machinery that runs it. docs/architecture.md shows how the parts fit.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/jackknife.hpp"
#include "backend/backend.hpp"
#include "config/sweep.hpp"
#include "config/timeline.hpp"

namespace thermolearn {

/// A quantity of the ensemble, stored at every record.
struct Observable {
  enum class Role {
    ordinary,
    headline,    // shown by default for a sweep
    diagnostic,  // has no error bar and no theory
    theory_only,
    other_theory,  // stored under its bare name, beside X_theory
  };
  std::string name;
  std::string long_name;
  std::string units;
  std::string symbol;  // LaTeX, for figures
  Role role = Role::ordinary;
  bool below_table = false;  // for the last three roles: the terminal shows it too

  [[nodiscard]] bool is_measured() const { return role < Role::theory_only; }
  [[nodiscard]] std::string theory_name() const {
    return role == Role::other_theory ? name : name + "_theory";
  }
};

/// A quantity of one trajectory, which `keep` stores, or one pooled over a network's weights or examples.
struct Sample {
  std::string name;
  std::string long_name;
  std::string units;
  std::string symbol;
  int value = 0;  // its place among the values that the physics reports
  bool histogram = false;
  int label = Binning::kNoLabel;  // the value that splits its histogram
  bool pooled = false;            // has only a histogram, whose range the experiment gives
  int void_if = -1;  // the place of a kept sample that makes this one meaningless when it is not 0
};

/// An observable that is the mean of one of the physics' values, up to a constant. It gets a step bias.
struct Mean {
  std::string observable;
  int value = 0;
  double sign = 1;
  bool of_events = false;  // the value is 0 or 1
};

/// A system on its timeline, with its theory solved. Numbers are in the user's units.
class Experiment {
 public:
  virtual ~Experiment() = default;

  /// One number for each of the model's observables; NaN where there is no theory.
  [[nodiscard]] virtual std::vector<double> theory(std::size_t record) const = 0;
  /// The density of a histogrammed value at x, given the label if it is split; NaN where there is no theory.
  [[nodiscard]] virtual double theory_density(int /*value*/, std::size_t /*record*/, int /*label*/,
                                              double /*x*/) const {
    return kNaN;
  }

  /// Whether the kernels' value means anything at this record.
  [[nodiscard]] virtual bool measures(int /*value*/, std::size_t /*record*/) const { return true; }

  /// The spacing of a value that comes only in multiples of one, or 0. Its bins are then whole multiples.
  [[nodiscard]] virtual double lattice(int /*value*/) const { return 0; }
  /// One bin that spans a pooled sample.
  [[nodiscard]] virtual Binning pooled_range(int /*value*/, std::size_t /*record*/) const { return {}; }

  /// A Physics::Parameters. `steps` is the experiment's timeline, perhaps with its step halved.
  [[nodiscard]] virtual std::vector<double> parameters(const Timeline& steps) const = 0;
  /// The kernels' data for a record, or for the start, and the histograms that the estimates need. Stored
  /// histograms are appended to those.
  [[nodiscard]] virtual RecordPlan record_plan(const Timeline& steps,
                                               std::optional<std::size_t> record) const = 0;
  /// It ends with the timeline's records, and begins with the start.
  [[nodiscard]] PointPlan plan(const Timeline& steps) const;

  /// For each of the timeline's records, one estimate for each of the model's observables. In an unfinished
  /// run, later records hold fewer trajectories, or none.
  [[nodiscard]] virtual std::vector<std::vector<Estimate>> estimates(const PointPlan& plan,
                                                                     const PointTally& tally) const = 0;
};

/// A model at one point of a sweep. Making and querying one is cheap.
class System {
 public:
  virtual ~System() = default;

  [[nodiscard]] virtual double ramp_end() const = 0;
  /// Unless it is physical, a step whose bias is below the standard error of the default ensemble.
  [[nodiscard]] virtual StepRule step_rule() const = 0;
  /// The power of a numerical step that the bias of a mean follows.
  [[nodiscard]] virtual int weak_order() const { return 1; }
  [[nodiscard]] virtual Precision precision(Precision requested) const { return requested; }
  [[nodiscard]] virtual Workload workload() const { return {}; }
  /// Something the user should know before the run, or nothing.
  [[nodiscard]] virtual std::string note() const { return {}; }
  /// The shapes and hashes of the user's tables, which the result records.
  [[nodiscard]] virtual Attributes fingerprints() const { return {}; }
  /// Throws InputError if simulating on this timeline would be unstable or lose the noise to rounding.
  virtual void check_numerics(const Timeline& timeline, Precision precision) const = 0;

  /// For typed physics: which of the user's terms is not finite for these moving numbers at this time, or
  /// nothing.
  [[nodiscard]] virtual std::string fault(std::span<const double> /*moving*/, double /*time*/) const {
    return {};
  }

  [[nodiscard]] virtual KernelChoice kernels() const = 0;
  [[nodiscard]] virtual bool reports(std::size_t observable) const = 0;
  [[nodiscard]] virtual bool reports_value(int /*value*/) const { return true; }
  /// What a value of 1 from the kernels is in the user's units.
  [[nodiscard]] virtual double unit(int value) const = 0;
  /// An upper bound on the numbers in a record's data and histograms.
  [[nodiscard]] virtual std::size_t numbers_per_record(const Timeline& timeline) const = 0;

  /// Solves the theory. Whatever may take long, here or later in the experiment, calls `heartbeat(0)`, so
  /// that it can be interrupted.
  [[nodiscard]] virtual std::unique_ptr<Experiment> prepare(const Timeline& timeline,
                                                            const Heartbeat& heartbeat) const = 0;
};

struct Model {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;  // one with a common key's name replaces it
  std::vector<Observable> observables{};
  std::vector<Sample> samples{};  // pooled ones first
  std::vector<Mean> means{};
  /// Throws InputError for settings that make no sense together.
  std::function<std::unique_ptr<System>(const Settings& settings)> system{};
  /// TOML for short runs that between them reach every kernel, for `thermolearn check`.
  std::vector<std::string> checks;
  std::int64_t default_trajectories = 1'000'000;
  bool reports_spreads = false;
  /// For a model whose keys or observables depend on the config: itself, as that config makes it.
  Model (*for_config)(const Config& config) = nullptr;
  /// Common keys that mean nothing here.
  std::vector<std::string> lacks{};
  /// Fills in what takes several points of a finished run.
  void (*across_points)(const Sweep& sweep, Result& result) = nullptr;
};

/// A number for each of a model's observables, which `Name` lists in order and ends with `count`.
template <class Name, class T>
struct ByObservable {
  std::vector<T> all;
  explicit ByObservable(T missing) : all(static_cast<std::size_t>(Name::count), missing) {}
  T& operator[](Name observable) { return all[static_cast<std::size_t>(observable)]; }
};

/// Every folder of host/models/ defines `Model thermolearn::FOLDER::declare()`; the build lists them here.
const std::vector<Model>& all_models();

}  // namespace thermolearn

// The search for the best control, and the runs that report it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "config/text.hpp"
#include "io/output_file.hpp"
#include "run/control.hpp"
#include "run/descent.hpp"
#include "run/machine.hpp"
#include "run/progress_meter.hpp"

namespace thermolearn {
namespace {

constexpr int kMostPieces = 200;
/// In units of the given control. Some goals keep improving as the control grows, and no run could follow.
constexpr double kWidestRange = 100;

void tell(const Options& options, const std::string& note) {
  if (options.on_note) options.on_note(note);
}

void check(const Goal& goal, const Plan& plan) {
  if (const auto axes = plan.sweep().axes(); !axes.empty()) {
    refuse(
        axes.front()->origin,
        fmt::format("optimize takes one point, but '{}' is swept. Set it, and optimize once for each value.",
                    axes.front()->parameter.name));
  }
  if (goal.pieces < 1 || goal.pieces > kMostPieces)
    refuse("", fmt::format("pieces must be from 1 to {}, not {}.", kMostPieces, goal.pieces));
  if (goal.search != "auto" && goal.search != "theory" && goal.search != "simulation")
    refuse("", fmt::format("search must be auto, theory or simulation, not '{:.60}'.", goal.search));
  if (goal.search_trajectories < 1)
    refuse("", fmt::format("search trajectories must be at least 1, not {}.", goal.search_trajectories));
}

void check_observable(const std::string& name, const Plan& plan) {
  std::vector<std::string> names;
  for (std::size_t index = 0; const Observable& observable : plan.model().observables) {
    if (plan.points().front().system->reports(index++) && observable.role <= Observable::Role::headline)
      names.push_back(observable.name);
  }
  if (std::ranges::count(names, name) == 0)
    refuse("", fmt::format("with a free control this run has no observable '{:.60}'. {}", name,
                           suggestion(name, names)));
}

class Search {
 public:
  /// Throws InputError if there is nothing to search on.
  Search(const Config& config, const Plan& plan, const Control& control, const Goal& goal,
         const Options& options)
      : config_(config),
        control_(control),
        goal_(goal),
        options_(options),
        unheard_(options),
        lowest_(goal.lowest.value_or(control.name() == Goal{}.control ? 0 : -kWidestRange * control.scale())),
        highest_(goal.highest.value_or(kWidestRange * control.scale())) {
    if (!(lowest_ < highest_))
      refuse("", fmt::format("the control's lowest value, {}, must be below its highest, {}.", lowest_,
                             highest_));
    unheard_.on_note = nullptr;
    // How much work there will be is not known, so the trials only listen for an interruption.
    if (options.on_progress)
      unheard_.on_progress = [&options](const Progress& /*of_trial*/) { return options.on_progress({}); };
    const Curve first = given(goal.pieces);
    check_observable(goal.observable,
                     Plan(Config(config).set(control.name(), control.formula(first)), Task::simulate));

    on_theory_ = goal.search != "simulation";
    if (on_theory_ && std::isfinite(costs({first}).front())) return;
    if (goal.search == "theory")
      refuse("", fmt::format("{} has no theory here. Search by simulation.", goal.observable));
    on_theory_ = false;
    fix_noise(plan.points().front());
    if (!std::isfinite(costs({first}).front())) {
      throw RunError(fmt::format(
          "{} is undefined for the given {}, so the search has nowhere to start. Give another {}, or more "
          "search trajectories.",
          goal.observable, control.name(), control.name()));
    }
  }

  [[nodiscard]] const char* method() const { return on_theory_ ? "theory" : "simulation"; }

  /// Few pieces find the rough shape cheaply, and leave the last stage only a few steps.
  Descent find() {
    const Landscape landscape{[this](const std::vector<Curve>& curves) { return costs_or_none(curves); },
                              control_.scale(),
                              lowest_,
                              highest_,
                              on_theory_ ? 0.005 : 0.05,
                              on_theory_ ? 1e-6 : 1e-4};
    std::vector<int> stages{goal_.pieces};
    while (stages.front() >= 4) stages.insert(stages.begin(), stages.front() / 4);
    Descent best{given(stages.front()), kNaN};
    try {
      for (const int pieces : stages) {
        best = better_of(resampled(best.curve, pieces), given(pieces));
        if (!std::isfinite(best.cost)) continue;
        descend(landscape, best);
        tell(options_, fmt::format("{} piece{}: {} = {:.6g}", pieces, pieces == 1 ? "" : "s",
                                   goal_.observable, sign() * best.cost));
      }
    } catch (const Interrupted&) {
      throw Interrupted(
          fmt::format("interrupted; nothing was saved. The best so far, to start again from, is\n{} = \"{}\"",
                      control_.name(), control_.formula(best.curve)));
    }
    // Further digits mean nothing, and would only lengthen the formula.
    const double per_unit = std::pow(10, 5 - std::floor(std::log10(control_.scale())));
    for (double& value : best.curve)
      value = std::clamp(std::round(value * per_unit) / per_unit, lowest_, highest_);
    const auto reaches = [&](double bound) { return std::ranges::count(best.curve, bound) > 0; };
    if ((!goal_.highest && reaches(highest_)) || (!goal_.lowest && reaches(lowest_)))
      tell(options_,
           fmt::format(
               "the result reaches an end of the default range, {} to {}; lowest and highest change that",
               lowest_, highest_));
    return best;
  }

 private:
  [[nodiscard]] double sign() const { return goal_.maximize ? -1 : 1; }

  [[nodiscard]] Curve given(int pieces) const {
    Curve curve = control_.given_values(pieces);
    for (double& value : curve) value = std::clamp(value, lowest_, highest_);
    return curve;
  }

  [[nodiscard]] Descent better_of(const Curve& first, const Curve& second) const {
    const double first_cost = costs_or_none({first}).front();
    const double second_cost = first == second ? first_cost : costs_or_none({second}).front();
    return first_cost <= second_cost || std::isnan(second_cost) ? Descent{first, first_cost}
                                                                : Descent{second, second_cost};
  }

  /// Every trial meets the same noise, step for step, and it is not the noise of the report.
  void fix_noise(const Point& point) {
    constexpr std::uint64_t kOtherSeed = 0x5EA2C4'00000000;
    config_.set("seed", static_cast<std::int64_t>(point.settings.count("seed") ^ kOtherSeed))
        .set("trajectories",
             std::min(goal_.search_trajectories, static_cast<std::int64_t>(point.trajectories)))
        .set("shared_noise", true)
        .set("keep", std::int64_t{0});
    if (point.settings.declares("step_bias")) config_.set("step_bias", false);
    if (point.system->step_rule().kind != StepRule::Kind::fixed) config_.set("dt", point.timeline.dt());
  }

  [[nodiscard]] std::vector<double> costs(const std::vector<Curve>& curves) const {
    // A sweep takes each value once, and curves that a bound has stopped are alike.
    std::vector<Value> formulas;
    std::vector<std::size_t> points;
    for (const Curve& curve : curves) {
      const Value formula = control_.formula(curve);
      points.push_back(std::ranges::find(formulas, formula) - formulas.begin());
      if (points.back() == formulas.size()) formulas.push_back(formula);
    }
    const Config trials = Config(config_).sweep(control_.name(), formulas);
    const Result result = on_theory_ ? theory(trials, unheard_) : run(trials, unheard_);
    const std::vector<double>& values = result.numbers(goal_.observable + (on_theory_ ? "_theory" : ""));
    const std::size_t records = values.size() / formulas.size();
    std::vector<double> at_last_record;
    at_last_record.reserve(points.size());
    for (const std::size_t point : points)
      at_last_record.push_back(sign() * values[(point + 1) * records - 1]);
    return at_last_record;
  }

  /// A trial may be too strong for the time step, or run away.
  [[nodiscard]] std::vector<double> costs_or_none(const std::vector<Curve>& curves) const try {
    return costs(curves);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error&) {
    std::vector<double> none(curves.size(), kNaN);
    return none;
  }

  Config config_;
  const Control& control_;
  const Goal& goal_;
  const Options& options_;
  Options unheard_;
  double lowest_;
  double highest_;
  bool on_theory_;
};

void write_config(const std::filesystem::path& path, const std::string& purpose, const Config& config,
                  const Options& options) {
  std::ofstream file(path);
  file << fmt::format("# Found by thermolearn optimize, to {}.\n{}", purpose,
                      Plan(config, Task::simulate).to_toml())
       << std::flush;
  tell(options, file ? "wrote " + path.string()
                     : fmt::format("cannot write '{}'; the result's config attribute has the same text",
                                   path.string()));
}

void add_comparison(Result& result, const Result& unoptimized, const std::string& observable) {
  for (const char* suffix : {"", "_stderr", "_theory"}) {
    Variable variable = unoptimized.at(observable + suffix);
    variable.name = observable + "_unoptimized" + suffix;
    std::get<std::string>(variable.attributes.at("long_name")) += ", before optimizing";
    result.variables.push_back(std::move(variable));
  }
}

void add_nodes(Result& result, const Control& control, const Curve& curve) {
  result.variables.push_back(
      {"node_time",
       {"node_time"},
       control.node_times(static_cast<int>(curve.size()) - 1),
       {{"long_name", "time of a node of the control"}, {"units", "time"}, {"symbol", "t"}}});
  result.variables.push_back(
      {"node_value",
       {"node_time"},
       curve,
       {{"long_name", fmt::format("optimal {}, between its jumps", control.name())}, {"units", "1"}}});
}

}  // namespace

std::filesystem::path optimal_config_path(const std::filesystem::path& output) {
  return std::filesystem::path(output).replace_extension(".optimal.toml");
}

Result optimize(const Config& config, const Goal& goal, const Options& options,
                const std::optional<Output>& output) {
  const Plan plan(config, Task::simulate);
  check(goal, plan);
  const Control control(plan, goal.control);
  Threads(options).execute([&] { return choose_backend(options, true); });  // refuses what cannot be had
  std::optional<OutputFile> file;
  if (output) {
    if (output->resume)
      refuse("", "an optimization has no checkpoints to resume. Replace it with overwrite.");
    file.emplace(output->path, output->overwrite);
    check_output(optimal_config_path(output->path), output->overwrite);
  }

  const Stopwatch stopwatch;
  const std::string purpose = fmt::format("{} {}", goal.maximize ? "maximize" : "minimize", goal.observable);
  Search search(config, plan, control, goal, options);
  tell(options, fmt::format("searching by {} to {}, with {} free until t = {}", search.method(), purpose,
                            control.name(), control.end()));
  const Descent best = search.find();
  const double search_seconds = stopwatch.seconds();
  if (!best.converged)
    tell(options, "the search has not converged. Bound the control, or optimize again from this result");
  const std::string formula = control.formula(best.curve);
  const Config optimal = Config(config).set(control.name(), formula);
  if (output) write_config(optimal_config_path(output->path), purpose, optimal, options);

  Result result;
  const auto found = [&](const std::exception& error) {
    return fmt::format("{}\nThe search had ended, with\n{} = \"{}\"", error.what(), control.name(), formula);
  };
  try {
    result = run(optimal, options);
    add_comparison(
        result, run(config, {options.backend, options.simd, options.threads, nullptr, options.on_progress}),
        goal.observable);
  } catch (const Interrupted& error) {
    throw Interrupted(found(error));
  } catch (const std::runtime_error& error) {
    throw RunError(found(error));
  }
  add_nodes(result, control, best.curve);
  result.attributes.insert({{"goal", purpose},
                            {"control", control.name()},
                            {"optimal_control", formula},
                            {"search", search.method()},
                            {"search_seconds", search_seconds},
                            {"search_converged", std::int64_t{best.converged ? 1 : 0}}});
  try {
    if (file) file->write(result);
  } catch (const RunError& error) {
    throw Unsaved(error.what(), std::move(result));
  }
  return result;
}

}  // namespace thermolearn

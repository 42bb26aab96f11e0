// The declaration of `langevin`, and its rules for the time step.
#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <numbers>

#include "config/text.hpp"
#include "models/langevin/experiment.hpp"
#include "models/langevin/keys.hpp"
#include "models/langevin/physics.hpp"
#include "models/langevin/theory.hpp"

namespace thermolearn::langevin {
namespace {

using Definitions = std::shared_ptr<const std::vector<Definition>>;

constexpr int kSampledTimes = 8;


/// How fast the forces change across the start's width, at the worst of a few times. On a ring, also how fast
/// they carry a particle over the potential.
double fastest_rate(const Setup& setup) {
  const Problem& problem = setup.problem;
  constexpr std::array kScores{-1.5, -0.7, -0.2, 0.2, 0.7, 1.5};
  std::vector<Expr> rates;
  for (int n = 0; n < problem.dimension(); ++n) {
    Expr& rate = rates.emplace_back();
    for (int m = 0; m < problem.dimension(); ++m) rate += abs(derivative(problem.forces[n], coordinate(m)));
    if (problem.on_ring(n) && !rate.is(0)) rate = at_least(rate, abs(problem.forces[n]) * std::numbers::pi / problem.periods[n]);
  }
  std::vector<Eigen::VectorXd> positions;
  for (std::size_t first = 0; first < kScores.size(); ++first) {
    Eigen::VectorXd scores(problem.dimension());
    for (int n = 0; n < problem.dimension(); ++n) scores[n] = kScores[(first + n) % kScores.size()];
    positions.push_back(setup.start.position_for(problem, setup.start.kind == Start::Kind::sampled ? scores / 2 : scores));
  }
  double fastest = 0;
  for (int time = 0; time <= kSampledTimes; ++time) {
    for (const Expr& rate : rates) {
      double sum = 0;
      for (const Eigen::VectorXd& position : positions) {
        const double here = value_of(rate, problem.at(std::span(position.data(), position.size()), duration_of(setup.settings) * time / kSampledTimes));
        sum += std::isfinite(here) ? here : 0;
      }
      fastest = std::max(fastest, sum / kScores.size());
    }
  }
  return fastest;
}

/// Euler's step is stable while 1 - rate dt lies inside the unit circle for every decaying mode.
double longest_stable_step(const Setup& setup) {
  double longest = HUGE_VAL;
  for (int time = 0; time <= kSampledTimes && setup.theory == Theory::moments; ++time) {
    const Eigen::VectorXcd rates = linear_force(setup.problem, duration_of(setup.settings) * time / kSampledTimes).matrix.eigenvalues();
    for (const std::complex<double> rate : rates) {
      if (rate.real() > 1e-9 * std::abs(rate)) longest = std::min(longest, 2 * rate.real() / std::norm(rate));
    }
  }
  return longest;
}

void require_positive_temperatures(const Problem& problem, const Settings& settings) {
  constexpr int kSamples = 200;
  for (int n = 0; n < problem.dimension(); ++n) {
    for (int sample = 0; sample <= (problem.temperatures[n].is_constant() ? 0 : kSamples); ++sample) {
      const double time = duration_of(settings) * sample / kSamples;
      const double temperature = problem.temperature(n, time);
      if (temperature > 0 && std::isfinite(temperature)) continue;
      const std::string key = key_of(settings, "temperature", problem.names[n]);
      settings.refuse(key, fmt::format("{} is {:.6g} at t = {:.6g}", key, temperature, time), "It must stay above 0.");
    }
  }
}

/// Keeps only what a plan asks for, since a sweep holds one for every point.
class Langevin final : public System {
 public:
  Langevin(const Settings& settings, std::shared_ptr<const Declared> declared, Definitions definitions)
      : settings_(settings), declared_(std::move(declared)), definitions_(std::move(definitions)), problem_(settings, *declared_) {
    require_positive_temperatures(problem_, settings);
    const Setup setup(settings, *declared_);
    program_ = compile(physics_of(setup, last_equilibrium(setup, duration_of(settings)), {})).program;
    fastest_rate_ = fastest_rate(setup);
    longest_stable_step_ = longest_stable_step(setup);
    note_ = setup.omissions();
    for (const Definition& definition : *definitions_) reports_.push_back(definition.applies(setup));
    for (int value = 0; value < setup.layout.values(); ++value) has_value_.push_back(has_value(setup, value));
    for (const Binning& binning : estimators_histograms(setup, false)) numbers_per_record_ += binning.counters();
  }

  [[nodiscard]] double ramp_end() const override { return 0; }
  /// The single weight's rule, for a tenth of its ensemble.
  [[nodiscard]] StepRule step_rule() const override { return {5e-3 / fastest_rate_}; }
  [[nodiscard]] Workload workload() const override { return {1, program_->cost()}; }
  [[nodiscard]] std::string note() const override { return note_; }

  [[nodiscard]] int weak_order() const override {
    return problem_.heun && std::ranges::none_of(problem_.forces, [](const Expr& force) { return jumps_with(force, Source::variable); }) ? 2 : 1;
  }

  void check_numerics(const Timeline& timeline, Precision /*precision*/) const override {
    if (timeline.dt() < longest_stable_step_) return;
    settings_.refuse("dt", fmt::format("dt = {} is unstable: for these forces it must be below {:.4g}", timeline.dt(), longest_stable_step_),
                     fmt::format("Leave dt unset, or use about {:.1g}.", step_rule().dt));
  }

  [[nodiscard]] std::string fault(std::span<const double> moving, double time) const override {
    std::string found = problem_.fault(moving, time);
    if (!found.empty() || !problem_.reversed) return found;
    return problem_.fault(moving.subspan(problem_.dimension()), std::max(0.0, duration_of(settings_) - time));
  }

  [[nodiscard]] KernelChoice kernels() const override { return {.program = program_}; }
  [[nodiscard]] bool reports(std::size_t observable) const override { return reports_[observable]; }
  [[nodiscard]] bool reports_value(int value) const override { return has_value_[value]; }
  [[nodiscard]] double unit(int /*value*/) const override { return 1; }
  [[nodiscard]] std::size_t numbers_per_record(const Timeline& /*timeline*/) const override { return numbers_per_record_; }

  [[nodiscard]] std::unique_ptr<Experiment> prepare(const Timeline& timeline, const Heartbeat& heartbeat) const override {
    return make_experiment(Setup(settings_, *declared_), definitions_, timeline, heartbeat);
  }

 private:
  Settings settings_;
  std::shared_ptr<const Declared> declared_;
  Definitions definitions_;
  Problem problem_;
  std::shared_ptr<const Program> program_;
  double fastest_rate_ = 0;
  double longest_stable_step_ = 0;
  std::string note_;
  std::vector<bool> reports_;
  std::vector<bool> has_value_;
  std::size_t numbers_per_record_ = 4000;  // the densities, and the pilot's samples
};

Model for_config(const Config& config) {
  const auto declared = std::make_shared<const Declared>(declared_in(config));
  const Definitions all = std::make_shared<const std::vector<Definition>>(definitions(*declared));
  const std::string common = "trajectories = 20011\nkeep = 300\nduration = 0.6\ndt = 0.002\nrecords = 3\n";
  Model model{
      .name = "langevin",
      .summary = "your own overdamped system: type its potential, forces and baths",
      .parameters = keys_for(config, *declared),
      .observables = {},
      .samples = samples(*declared),
      .means = {},
      .system = [declared, all](const Settings& settings) { return std::make_unique<Langevin>(settings, declared, all); },
      .checks = {common + "potential = 'x^4/4 + (1 + a*t)*tanh(x)^2'\nreversed = true\nconstants.a = 1\n[sweep]\na = [0.5, 1, 2]",
                 common + "potential = 'cos(x)'\nforce = 1.5\nperiod = '2*pi'\nobservables.up = 'sin(x) > 0'",
                 common + "coordinates = ['x', 'y']\npotential = 'x^2 - x*y + y^2'\nforce.x = 'y/2'\ntemperature = { x = 1, y = '2 + t' }\n"
                          "integrator = 'heun'\nstart = { x = { mean = 1, variance = 0.5 }, y = { variance = 1 } }"},
      .default_trajectories = 100'000,
      .for_config = for_config,
  };
  for (const Definition& definition : *all) {
    model.observables.push_back(definition.observable);
    if (definition.mean_of >= 0) model.means.push_back({definition.observable.name, definition.mean_of});
  }
  return model;
}

}  // namespace

Model declare() { return for_config(Config("langevin")); }

}  // namespace thermolearn::langevin

// The declaration of `teacher-student`: its keys, its observables and its rules for the time step.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/data_set.hpp"
#include "models/given_batch.hpp"
#include "models/teacher_student/experiment.hpp"
#include "thermolearn/models/teacher_student.hpp"

namespace thermolearn::teacher_student {
namespace {

/// Typed functions follow a point's parameters in memory, where fused points would need equal room.
KernelTable unfused_chain(Target target, int variant, Precision precision) {
  KernelTable table = kernels_of<SmallSystems>(target, variant, precision);
  table.most_points = 1;
  return table;
}

class TeacherStudent final : public System {
 public:
  explicit TeacherStudent(const Settings& settings) : settings_(settings), problem_(settings) {}

  [[nodiscard]] double ramp_end() const override { return settings_.number("ramp_time"); }

  /// A batch takes the single weight's rule, for an ensemble of 64,000 weights in place of a million.
  [[nodiscard]] StepRule step_rule() const override {
    if (problem_.online) return {settings_.number("dwell") / problem_.size, StepRule::Kind::fixed};
    const double strength = problem_.strength() * std::pow(crowding(), problem_.curvature() > 0 ? 2 : 1);
    return {4e-3 * problem_.units.time /
            (problem_.pushes_evenly() ? std::max(1.0, strength / 4) : 1 + strength / 6)};
  }

  [[nodiscard]] int weak_order() const override {
    return problem_.heun ? heun_order(problem_.rule, problem_.typed.get(), problem_.schedule) : 1;
  }

  [[nodiscard]] Precision precision(Precision requested) const override {
    return problem_.reduced ? Precision::float64 : requested;
  }

  [[nodiscard]] Workload workload() const override {
    if (problem_.reduced) return {1, 50};
    const bool revisits = !problem_.online && (problem_.rule != RuleName::hebbian || problem_.scheduled());
    return {static_cast<std::int64_t>(problem_.size),
            problem_.size *
                (1 + (revisits ? problem_.examples * (problem_.gaussian ? 1 : 0.2) * (problem_.heun ? 2 : 1)
                               : 0)),
            0, problem_.size * problem_.examples,
            !problem_.online && problem_.gaussian ? static_cast<std::int64_t>(problem_.examples) : 0};
  }

  [[nodiscard]] std::string note() const override {
    if (problem_.online && problem_.scheduled())
      return "excess_heat and efficiency_excess are left out: they are defined for a quench, not for a rate "
             "that changes";
    if (!problem_.online || problem_.rule != RuleName::adatron || steady_state(problem_)) return {};
    return fmt::format(
        "Q diverges above AdaTron's critical learning_rate of {:.4g}; generalization_error and growth_rate "
        "stay meaningful",
        critical_rate(problem_) * problem_.units.rate_unit(problem_.rule));
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    if (const double end = problem_.schedule.duration();
        problem_.scheduled() && std::isnan(problem_.schedule.fit().at({&end, 1}).front()))
      settings_.refuse("schedule", "the schedule has too many turns or jumps to follow",
                       "Shorten the run, or smooth the schedule.");
    if (!problem_.online)
      require_stable(settings_, timeline, problem_.units, 1 + problem_.curvature() * crowding() * crowding(),
                     step_rule().dt);
    // AdaTron grows only by running away, and then the noise no longer matters.
    const double spread = problem_.online ? std::sqrt(problem_.dwell / 2) + (problem_.pushes_evenly() ? 1 : 0)
                          : problem_.pushes_evenly() ? crowding()
                                                     : 0;
    require_resolved(settings_, timeline, problem_.units,
                     5 + (problem_.curvature() > 0 ? 0 : 2 * problem_.strength() * spread), precision);
  }

  [[nodiscard]] std::string fault(std::span<const double> /*moving*/, double /*time*/) const override {
    return problem_.typed ? problem_.typed->fault() : "";
  }

  [[nodiscard]] KernelChoice kernels() const override {
    const bool drifts = problem_.drift_rate > 0;
    if (problem_.reduced)
      return {problem_.typed || problem_.scheduled() ? unfused_chain : kernels_of<SmallSystems>,
              drifts || problem_.label_noise > 0 || problem_.field_noise > 0 ? 1 : 0};
    return {kernels_of<Networks>, (!problem_.online ? 4 : drifts ? 2 : 0) + (problem_.gaussian ? 1 : 0)};
  }

  [[nodiscard]] bool reports(std::size_t index) const override {
    const auto observable = static_cast<Reported>(index);
    if (observable >= Reported::growth_rate) return problem_.online && problem_.rule == RuleName::adatron;
    if (observable >= Reported::excess_heat && problem_.scheduled()) return false;
    return observable == Reported::work ? !problem_.online : problem_.online || observable < Reported::work;
  }

  [[nodiscard]] double unit(int value) const override {
    const Units& units = problem_.units;
    if (value == kQ) return units.length * units.length;
    if (value == kR || value == kOneWeight || value == kOneStability) return units.length;
    return value == kHeat || value == kWork ? units.energy : 1;
  }

  [[nodiscard]] std::size_t numbers_per_record(const Timeline& /*timeline*/) const override { return 50; }

  [[nodiscard]] std::unique_ptr<Experiment> prepare(const Timeline& timeline,
                                                    const Heartbeat& heartbeat) const override {
    return make_experiment(problem_, timeline, heartbeat);
  }

 private:
  /// The root of the largest eigenvalue of the examples' covariance.
  [[nodiscard]] double crowding() const { return 1 + 1 / std::sqrt(problem_.alpha()); }

  Settings settings_;
  Problem problem_;
};

std::vector<Parameter> parameters() {
  return {
      shared_key("size"),
      shared_key("rule"),
      shared_key("learning_rate"),
      shared_key("ramp_time", 0.0),
      shared_key("schedule"),
      shared_key("mode", "online"),
      {.name = "inputs",
       .kind = Kind::choice,
       .default_value = "binary",
       .help = "distribution of an input",
       .choices = {"binary", "gaussian"}},
      {.name = "method",
       .kind = Kind::choice,
       .default_value = "full",
       .help = "all weights, or the exact chain for online Gaussian inputs",
       .choices = {"full", "reduced"}},
      {.name = "dwell",
       .default_value = 1.0,
       .help = "online, size times the time that one example acts",
       .units = "time",
       .bounds = kPositive},
      shared_key("alpha", 2.0),
      shared_key("examples"),
      {.name = "label_noise",
       .default_value = 0.0,
       .help = "probability that a label is flipped",
       .bounds = {0, 0.5}},
      {.name = "field_noise",
       .default_value = 0.0,
       .help = "standard deviation of noise on the teacher's field",
       .bounds = {0, 1e6}},
      {.name = "drift_rate",
       .default_value = 0.0,
       .help = "rate at which the teacher forgets its weights",
       .units = "1/time",
       .symbol = R"(\lambda)"},
      shared_key("stiffness"),
      shared_key("temperature"),
      data_key("data"),
      data_key("test_data"),
      data_key("label_column"),
      data_key("standardize"),
  };
}

std::vector<Observable> observables() {
  using enum Observable::Role;
  return {
      {"Q", "mean square of the student's weights", "weight^2", "Q", headline},
      {"R", "overlap of student and teacher, per weight", "weight", "R"},
      {"generalization_error", "generalization error", "1", R"(\epsilon_g)", headline},
      {"sign_information", "information of the student's answer on the label", "nat", R"(I_\mathrm{sign})"},
      {"mutual_information",
       "mutual information of student and teacher per weight, by the large-N formula on ensemble means",
       "nat", "I(w:B)", headline},
      {"entropy_change", "change of entropy per weight, by the large-N formula on ensemble means", "nat",
       R"(\Delta S)"},
      {"stochastic_entropy_change", "mean change of -ln p(weight) per weight, with the large-N density",
       "nat", R"(\langle \Delta s \rangle)"},
      {"heat", "heat into the bath, per weight", "energy", "q"},
      {"efficiency_sign", "efficiency of learning, against all heat", "1", R"(\eta_\mathrm{sign})"},
      {"work", "work done, per weight", "energy", "W"},
      {"heat_rate_over_n", "heat per weight and time over size, since the last record", "energy/time",
       R"(\dot{q}/N)"},
      {"excess_heat", "excess heat per weight, with the large-N steady state", "energy", R"(q_\mathrm{ex})"},
      {"efficiency_excess", "efficiency of learning, against the excess heat", "1", R"(\eta_\mathrm{ex})"},
      {"growth_rate", "rate of change of ln Q, since the last record", "1/time",
       R"(\mathrm{d}\ln Q/\mathrm{d}t)"},
      {"critical_rate", "learning rate above which Q diverges", "1/time", R"(\nu_c)", theory_only},
  };
}

std::vector<Sample> samples() {
  constexpr int kRescaledSample = 0;
  return {
      {.name = "weight",
       .long_name = "student's weight",
       .units = "weight",
       .symbol = "w",
       .value = kOneWeight,
       .histogram = true,
       .pooled = true},
      {.name = "stability",
       .long_name = "stability of a fresh example online, or of a batch's own",
       .units = "weight",
       .symbol = "u",
       .value = kOneStability,
       .histogram = true,
       .pooled = true},
      {"diverged", "1 once Q has left the range that is followed", "1", "", kRescaled},
      {"generalization_error", "generalization error", "1", R"(\epsilon_g)", kError},
      {.name = "Q",
       .long_name = "mean square of the student's weights",
       .units = "weight^2",
       .symbol = "Q",
       .value = kQ,
       .void_if = kRescaledSample},
      {.name = "R",
       .long_name = "overlap of student and teacher, per weight",
       .units = "weight",
       .symbol = "R",
       .value = kR,
       .void_if = kRescaledSample},
      {.name = "heat",
       .long_name = "heat into the bath, per weight",
       .units = "energy",
       .symbol = "q",
       .value = kHeat,
       .void_if = kRescaledSample},
  };
}

}  // namespace

Model declare() {
  const std::string common = "trajectories = 37\nkeep = 37\nrecords = 3\nlearning_rate = 0.7\n";
  const std::string noisy = "label_noise = 0.1\nfield_noise = 0.4\n";
  const std::string typed =
      "duration = 0.5\nschedule = '1 + sin(9*t) - (t > 0.3)'\n[sweep]\nrule = ['hebbian', 'u < 0.3', "
      "'sigmoid(-2*u)']\n";
  const std::string rules = "[sweep]\nrule = ['hebbian', 'perceptron', 'adatron']\n";
  return {
      .name = "teacher-student",
      .summary = "a student perceptron learns from a teacher, online or from a batch",
      .parameters = parameters(),
      .observables = observables(),
      .samples = samples(),
      .means = {{"Q", kQ},
                {"R", kR},
                {"generalization_error", kError},
                {"stochastic_entropy_change", kEntropyChange},
                {"heat", kHeat},
                {"work", kWork}},
      .system = [](const Settings& settings) -> std::unique_ptr<System> {
        return std::make_unique<TeacherStudent>(settings);
      },
      .checks = {common + noisy + "duration = 0.5\n" + rules +
                     "size = [250, 1100]\ninputs = ['binary', 'gaussian']\ndrift_rate = [0, 0.5]",
                 common + "size = 40000\nduration = 0.003\nrule = 'perceptron'",
                 common + noisy + "mode = 'batch'\nexamples = 40\nduration = 0.3\ndt = 0.01\n" + rules +
                     "size = [100, 300]\ninputs = ['binary', 'gaussian']\nintegrator = ['euler', 'heun']",
                 common + "method = 'reduced'\ninputs = 'gaussian'\nsize = 3000\nduration = 1\n" + rules +
                     "drift_rate = [0, 0.5]",
                 common + typed + "size = [250, 1100]",
                 "trajectories = 300\nkeep = 300\nrecords = 3\nduration = 0.5\ndt = 0.002\ndata = [[1, 2, "
                 "1], [-1, 0.5, -1], [0.3, -2, 1]]\n" +
                     rules,
                 common + "method = 'reduced'\ninputs = 'gaussian'\nsize = 3000\n" + typed,
                 common + "mode = 'batch'\nsize = 300\nexamples = 40\ndt = 0.01\n" + typed},
      .default_trajectories = 64,
      .reports_spreads = true,
      .for_config =
          [](const Config& config) {
            return given_batch::for_config(declare(), config, given_batch::Force::mean);
          },
  };
}

}  // namespace thermolearn::teacher_student

// The declaration of `single-weight`: its keys, its observables and its rules for the time step.

#include <cmath>
#include <limits>
#include <mutex>

#include "analysis/exponential_average.hpp"
#include "models/single_weight/experiment.hpp"
#include "models/single_weight/kernels.hpp"
#include "thermolearn/models/single_weight.hpp"

namespace thermolearn::single_weight {
namespace {

class SingleWeight final : public System {
 public:
  explicit SingleWeight(const Settings& settings) : settings_(settings), problem_(settings) {}

  [[nodiscard]] double ramp_end() const override { return settings_.number("ramp_time"); }

  /// Beside relaxation, the time scale that matters is that in which learning moves the weight by its thermal
  /// width. docs/single-weight.md has the measured biases behind the factors.
  [[nodiscard]] StepRule step_rule() const override {
    const double fastest_rate =
        problem_.pushes_evenly() ? std::max(1.0, problem_.strength() / 4) : 1 + problem_.strength() / 3;
    return {1e-3 * problem_.units.time / fastest_rate};
  }

  [[nodiscard]] int weak_order() const override {
    return problem_.heun ? heun_order(problem_.rule, problem_.typed.get(), problem_.schedule) : 1;
  }

  [[nodiscard]] std::string note() const override {
    return problem_.may_run_away
               ? "this rule and schedule can overcome the spring, so weights may run away; if they do, there "
                 "is no theory, and entropies and heat are not to be trusted"
               : "";
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    require_stable(settings_, timeline, problem_.units, problem_.curvature(), step_rule().dt);
    const double mean = problem_.rule == RuleName::hebbian
                            ? problem_.mean(timeline.duration() / problem_.units.time)
                            : problem_.reach() - 8;
    require_resolved(settings_, timeline, problem_.units, 5 + mean, precision);
  }

  [[nodiscard]] std::string fault(std::span<const double> /*moving*/, double /*time*/) const override {
    return problem_.typed ? problem_.typed->fault() : "";
  }

  [[nodiscard]] KernelChoice kernels() const override {
    std::call_once(chosen_, [this] { kernels_ = kernels_for(problem_, step_rule().dt).choice; });
    return kernels_;
  }

  [[nodiscard]] bool reports(std::size_t observable) const override {
    return problem_.predicts() || observable < static_cast<std::size_t>(Reported::prediction_heat);
  }

  [[nodiscard]] double unit(int value) const override {
    if (value == kWeight || value == kAligned) return problem_.units.length;
    return value == kHeat || value == kWork || value == kPredictionHeat ? problem_.units.energy : 1;
  }

  [[nodiscard]] std::size_t numbers_per_record(const Timeline& timeline) const override {
    constexpr std::size_t kDensityTables = 2000;
    return stability_binning(problem_, timeline, 0, settings_.count("trajectories")).counters() +
           exponent_binning(0).counters() + kDensityTables;
  }

  [[nodiscard]] std::unique_ptr<Experiment> prepare(const Timeline& timeline,
                                                    const Heartbeat& heartbeat) const override {
    return std::make_unique<SingleWeightExperiment>(problem_, timeline, settings_.count("trajectories"),
                                                    heartbeat);
  }

 private:
  Settings settings_;
  Problem problem_;
  mutable std::once_flag chosen_;  // late, since a theory alone needs no formula compiled
  mutable KernelChoice kernels_;
};

std::vector<Parameter> parameters() {
  return {
      shared_key("rule"),
      shared_key("learning_rate", 3.0),
      shared_key("ramp_time"),
      shared_key("schedule"),
      shared_key("stiffness"),
      shared_key("temperature"),
      shared_key("readout_gain"),
      {.name = "flip_rate",
       .default_value = 0.0,
       .help = "rate of the two-state prediction; 0 leaves it out, inf is instant",
       .units = "1/time",
       .symbol = R"(\gamma)",
       .bounds = {0, std::numeric_limits<double>::infinity()}},
  };
}

std::vector<Observable> observables() {
  using enum Observable::Role;
  return {
      {"mean_aligned", "mean of weight times label", "weight", R"(\langle u \rangle)"},
      {"heat", "heat into the bath", "energy", "Q", headline},
      {"work", "work done on the weight", "energy", "W"},
      {"entropy", "Shannon entropy of the weight", "nat", "S"},
      {"entropy_change", "change of the weight's Shannon entropy", "nat", R"(\Delta S)"},
      {"stochastic_entropy_change", "mean change of -ln p(weight)", "nat", R"(\langle \Delta s \rangle)"},
      {"mutual_information", "mutual information of weight and label", "nat", "I(w:c)", headline},
      {"entropy_production", "entropy production given the label", "nat", R"(\Delta S_\mathrm{tot})"},
      {"stochastic_entropy_production", "mean entropy production of a trajectory", "nat",
       R"(\langle \Delta s_\mathrm{tot} \rangle)"},
      {"p_correct", "probability that the thermal readout is right", "1", R"(p_\mathrm{correct})"},
      {"label_information", "information of the thermal readout on the label", "nat", R"(I_\mathrm{label})"},
      {"generalization_error", "probability that the weight has the wrong sign", "1", R"(\epsilon_g)"},
      {"sign_information", "information of the weight's sign on the label", "nat", R"(I_\mathrm{sign})"},
      {"efficiency", "efficiency of learning, thermal readout", "1", R"(\eta)", headline},
      {"efficiency_sign", "efficiency of learning, sign readout", "1", R"(\eta_\mathrm{sign})"},
      {"ift", "mean of exp(-entropy production), from the path ratio", "1", R"(\langle e^{-s} \rangle)"},
      {"ift_sample_size", "effective sample size of ift", "1", R"(M_\mathrm{eff})", diagnostic},
      {"ift_tail_index", "Hill tail index of the terms of ift", "1", R"(\xi)", diagnostic},
      {"prediction_heat", "heat of the prediction's flips", "energy", R"(Q_\mathrm{flip})"},
      {"prediction_heat_rate", "heat of the prediction's flips per time, since the last record",
       "energy/time", R"(\dot{Q}_\mathrm{flip})"},
  };
}

std::vector<Sample> samples() {
  return {
      {"label", "label", "1", "c", kLabel},
      {"weight", "weight", "weight", "w", kWeight, true, kLabel},
      {"heat", "heat into the bath", "energy", "Q", kHeat, true},
      {"work", "work done on the weight", "energy", "W", kWork, true},
      {"entropy_production", "entropy production given the label", "nat", R"(\Delta s_\mathrm{tot})",
       kEntropyProduction, true},
      {"stochastic_entropy_change", "change of -ln p(weight)", "nat", R"(\Delta s)", kEntropyChange},
      {"ift_exponent", "minus the entropy production, from the path ratio", "nat", "-s", kIftExponent},
  };
}

}  // namespace

Model declare() {
  const std::string common =
      "trajectories = 20011\nkeep = 300\nduration = 0.6\ndt = 0.002\nramp_time = 0.3\nrecords = "
      "4\n[sweep]\nrule = ['hebbian', 'perceptron', "
      "'adatron']\n";
  return {
      .name = "single-weight",
      .summary = "one weight learns one label by the Hebbian, Perceptron or AdaTron rule, or by your own",
      .parameters = parameters(),
      .observables = observables(),
      .samples = samples(),
      .means = {{"mean_aligned", kAligned},
                {"heat", kHeat},
                {"work", kWork},
                {"stochastic_entropy_change", kEntropyChange},
                {"stochastic_entropy_production", kEntropyProduction},
                {"p_correct", kReadoutWrong, -1},
                {"generalization_error", kSignWrong, 1, true},
                {"prediction_heat", kPredictionHeat}},
      .system = [](const Settings& settings) -> std::unique_ptr<System> {
        return std::make_unique<SingleWeight>(settings);
      },
      // Fifteen points fuse as 8 + 4 + 2 + 1 on a GPU.
      .checks = {common + "learning_rate = { from = 0.6, to = 2, points = 15 }",
                 "learning_rate = 1.5\nflip_rate = 2\n" + common,
                 "integrator = 'heun'\n" + common + "flip_rate = [0, 2]\nlearning_rate = [1, 1.5, 2]",
                 "schedule = [[0, 0.5], [0.2, 1], [0.2, -0.3], [0.6, 0.8], [0.6, 1]]\nlearning_rate = 1.5\n" +
                     common.substr(0, common.find("rule")) +
                     "rule = ['hebbian', 'u < 0.3', 'exp(-u/2)', 'sigmoid(-2*u)']\nflip_rate = [0, 2]"},
  };
}

}  // namespace thermolearn::single_weight

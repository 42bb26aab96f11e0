// The declaration of `random-labels`: its keys, its observables and its rules for the time step.
#include <algorithm>
#include <cmath>

#include "analysis/entropy.hpp"
#include "models/data_set.hpp"
#include "models/given_batch.hpp"
#include "models/random_labels/experiment.hpp"
#include "thermolearn/models/random_labels.hpp"

namespace thermolearn::random_labels {
namespace {

class RandomLabels final : public System {
 public:
  explicit RandomLabels(const Settings& settings) : settings_(settings), problem_(settings) {}

  [[nodiscard]] double ramp_end() const override { return settings_.number("ramp_time"); }

  /// That of the single Hebbian weight, for an ensemble of 64,000 weights in place of a million.
  [[nodiscard]] StepRule step_rule() const override {
    return {4e-3 * problem_.units.time / std::max(1.0, problem_.rate * std::sqrt(problem_.alpha()) / 4),
            problem_.online ? StepRule::Kind::modelled : StepRule::Kind::numerical};
  }

  [[nodiscard]] int weak_order() const override { return problem_.heun ? 2 : 1; }

  [[nodiscard]] Workload workload() const override {
    return {static_cast<std::int64_t>(problem_.size), problem_.size, 0, problem_.size * problem_.examples};
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    const double dt = timeline.dt() / problem_.units.time;
    const double drive_variance = problem_.alpha() * (1 + (problem_.online ? dt * problem_.examples / 2 : 0));
    require_stable(settings_, timeline, problem_.units, 1, step_rule().dt);
    require_resolved(settings_, timeline, problem_.units, 5 + 3 * problem_.rate * std::sqrt(drive_variance),
                     precision);
  }

  [[nodiscard]] KernelChoice kernels() const override {
    return {kernels_of<Networks>, problem_.online ? 1 : 0};
  }
  [[nodiscard]] bool reports(std::size_t observable) const override {
    return !problem_.online || observable != static_cast<std::size_t>(Reported::work);
  }

  [[nodiscard]] double unit(int value) const override {
    const Units& units = problem_.units;
    if (value == kWeightSquare) return units.length * units.length;
    if (value == kHeat || value == kWork) return units.energy;
    return value == kEntropyChange || value == kReadoutWrong ? 1 : units.length;
  }

  [[nodiscard]] std::size_t numbers_per_record(const Timeline& /*timeline*/) const override {
    return std::size_t{kMostEntropyBins + 100} * kGroups;
  }

  [[nodiscard]] std::unique_ptr<Experiment> prepare(const Timeline& timeline,
                                                    const Heartbeat& heartbeat) const override {
    // The online theory is that of the discrete update, so it too needs a stable step.
    if (problem_.online) require_stable(settings_, timeline, problem_.units, 1, step_rule().dt);
    return make_experiment(problem_, timeline, settings_.count("trajectories"), heartbeat);
  }

 private:
  Settings settings_;
  Problem problem_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  constexpr int kOneWeight = kValueCount;  // names the pooled weights, which are no value of a replica
  return {
      .name = "random-labels",
      .summary = "a network stores examples with random labels by the Hebbian rule, in a batch or online",
      .parameters = {shared_key("size"), shared_key("alpha"), shared_key("examples"), shared_key("mode"),
                     shared_key("learning_rate"), shared_key("ramp_time"), shared_key("stiffness"),
                     shared_key("temperature"), shared_key("readout_gain"), data_key("data"),
                     data_key("test_data"), data_key("label_column"), data_key("standardize")},
      .observables =
          {
              {"weight_second_moment", "mean square of a weight", "weight^2", R"(\langle w^2 \rangle)"},
              {"stability_mean", "mean stability of a stored example", "weight", R"(\langle u \rangle)"},
              {"stability_variance", "variance of the stabilities", "weight^2", R"(\mathrm{var}\,u)"},
              {"p_correct", "probability that the thermal readout is right", "1", R"(p_\mathrm{correct})"},
              {"label_information", "information of the thermal readout on a label, per example", "nat",
               R"(I_\mathrm{label})", headline},
              {"entropy_change", "change of a weight's Shannon entropy", "nat", R"(\Delta S)"},
              {"stochastic_entropy_change", "mean change of -ln p(weight), per weight", "nat",
               R"(\langle \Delta s \rangle)"},
              {"heat", "heat into the bath, per weight", "energy", "q", headline},
              {"heat_rate", "heat per weight and time, since the last record", "energy/time", R"(\dot{q})"},
              {"efficiency", "efficiency of learning", "1", R"(\eta)", headline},
              {"work", "work done, per weight", "energy", "W"},
          },
      .samples =
          {
              {.name = "weight",
               .long_name = "weight",
               .units = "weight",
               .symbol = "w",
               .value = kOneWeight,
               .histogram = true,
               .pooled = true},
              {.name = "stability",
               .long_name = "stability of a stored example",
               .units = "weight",
               .symbol = "u",
               .value = kStability,
               .histogram = true,
               .pooled = true},
              {"weight_second_moment", "mean square of a weight", "weight^2", R"(\langle w^2 \rangle)",
               kWeightSquare},
              {"stability_mean", "mean stability of a stored example", "weight", R"(\langle u \rangle)",
               kStability},
              {"heat", "heat into the bath, per weight", "energy", "q", kHeat},
              {"stochastic_entropy_change", "change of -ln p(weight), per weight", "nat", R"(\Delta s)",
               kEntropyChange},
          },
      .means = {{"weight_second_moment", kWeightSquare},
                {"stability_mean", kStability},
                {"p_correct", kReadoutWrong, -1},
                {"stochastic_entropy_change", kEntropyChange},
                {"heat", kHeat},
                {"work", kWork}},
      .system = [](const Settings& settings) -> std::unique_ptr<System> {
        return std::make_unique<RandomLabels>(settings);
      },
      .checks = {"trajectories = 37\nkeep = 37\nexamples = 30\nduration = 0.6\ndt = 0.002\nramp_time = "
                 "0.3\nrecords = 3\n"
                 "[sweep]\nmode = ['batch', 'online']\nsize = [10, 100, 1100, 40000]"},
      .default_trajectories = 64,
      .reports_spreads = true,
      .for_config =
          [](const Config& config) {
            return given_batch::for_config(declare(), config, given_batch::Force::sum);
          },
  };
}

}  // namespace thermolearn::random_labels

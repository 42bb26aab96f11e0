// The declaration of `spiked`.
#include "models/sampled_learner.hpp"
#include "models/spiked/theory.hpp"
#include "thermolearn/models/spiked.hpp"

namespace thermolearn::spiked {
namespace {

class Spiked : public SampledLearner {
 public:
  explicit Spiked(const Settings& settings) : SampledLearner(settings), learner_(settings) {}

  [[nodiscard]] StepRule step_rule() const override { return step_rule_with(0.03 / curvature()); }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>}; }
  [[nodiscard]] Workload workload() const override {
    Arrays arrays;
    arrays.add(learner_.size * (is_sampled() ? std::min(learner_.batch_size + 1, 3.0) : int{kRows}));
    return arrays.workload(settings(), "size", learner_.size, learner_.size * (1 + learner_.batch_size));
  }
  [[nodiscard]] bool has(const std::string& name) const override {
    return name.ends_with("_equilibrium") || name == "total_information" ? learner_.has_equilibrium()
                                                                         : name != "heat" || !is_sampled();
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    require_stable(timeline, curvature());
    require_resolved(
        std::sqrt(learner_.size * (1 + learner_.snr)),
        std::sqrt(timeline.dt() *
                  (2 * learner_.temperature +
                   (is_sampled() ? std::pow(learner_.learning_rate, 2) / learner_.batch_size : 0))),
        precision);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    if (learner_.has_equilibrium()) {
      std::vector<double> concentrations(kNormalizerNodes);
      for (int node = 0; node < kNormalizerNodes; ++node)
        concentrations[node] = learner_.concentration() * node / nodes_per_norm();
      for (const Directions& found : directions_at(concentrations, learner_.size, heartbeat))
        log_normalizers_.push_back(found.log_normalizer);
    }
    return spiked::solve(learner_, timeline, heartbeat);
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    std::vector<double> numbers = as_numbers(Parameters{});
    const bool settles = learner_.has_equilibrium();
    const Parameters head{learner_.size,
                          learner_.snr,
                          learner_.learning_rate,
                          learner_.batch_size,
                          learner_.first_overlap,
                          learner_.first_norm,
                          langevin_step(steps.dt(), learner_.temperature),
                          settles ? learner_.concentration() : 0,
                          settles ? nodes_per_norm() : 0,
                          append_table(numbers, log_normalizers_)};
    return headed_by(head, std::move(numbers));
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    estimates["mutual_information"] =
        combine([](double alignment) { return -std::log1p(-alignment) / 2; }, reading.mean(kAlignment))
            .estimate();
    estimates["entropy_change"] =
        combine([&](double norm) { return std::log(norm / learner_.first_norm) / 2; }, reading.mean(kNorm))
            .estimate();
  }

 private:
  [[nodiscard]] double nodes_per_norm() const { return (kNormalizerNodes - 1) / learner_.largest_norm(); }
  /// Along the weights.
  [[nodiscard]] double curvature() const {
    const double rate = learner_.learning_rate;
    return rate * std::max(3 * learner_.first_norm, 2 * (1 + learner_.snr)) +
           4 * std::sqrt(rate * learner_.temperature);
  }

  Learner learner_;
  std::vector<double> log_normalizers_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  const std::string check = "trajectories = 19\nkeep = 19\nrecords = 3\nsize = 1001\n";
  return plain_model<Spiked>(
      {.name = "spiked",
       .summary = "a direction is learned without labels, below a critical temperature",
       .parameters = {count_key("size", 500, "weights", {2, 1e7}, "N"),
                      number_key("snr", 1.0, "excess variance of the samples along the direction",
                                 kNotNegative, R"(\omega)"),
                      number_key("learning_rate", 0.5, "strength of the learning force", kPositive,
                                 R"(\eta)"),
                      number_key("temperature", 0.1, "temperature of the bath", kNotNegative, "T"),
                      batch_size_key(), number_key("init_norm", 1.0, "Q at the start", kPositive),
                      number_key("init_overlap", 0.2, "R at the start", kAnyNumber),
                      common_key("duration", 20.0)},
       .checks = {check + "duration = 0.1\n[sweep]\nbatch_size = [1, 3]",
                  check + "duration = 0.5\ndt = 0.01\nbatch_size = 0"},
       .default_trajectories = 256,
       .lacks = {"relax_time"}},
      {{{"R", "overlap with the direction", "1", "R"}, kOverlap},
       {{"Q", "mean square of a weight", "1", "Q", headline}, kNorm},
       {{"alignment", "squared cosine with the direction", "1", "R^2/Q", headline}, kAlignment},
       {{"mutual_information", "information on the direction per weight, by a large-N formula", "nat",
         "I(w:B)/N", headline}},
       {{"entropy_change", "change of the entropy per weight, by a large-N formula", "nat", R"(\Delta S)"}},
       {{"energy", "mean potential per weight", "energy", "V/N"}, kEnergy},
       {{"energy_drop", "fall of the mean potential per weight", "energy", R"(-\Delta V)"}, kEnergyDrop},
       {{"heat", "heat into the bath per weight", "energy", "q"}, kEnergyDrop},
       {{"total_information", "information on the direction: exact in equilibrium, else a lower bound", "nat",
         "I(w:B)"},
        kTotalInformation},
       {{"critical_temperature", "temperature above which nothing is learned", "energy", "T_c", theory_only,
         true}},
       {{"Q_steady", "Q in the steady state of large size", "1", "Q", other_theory}},
       {{"alignment_steady", "alignment in the steady state of large size", "1", "R^2/Q", other_theory}},
       {{"Q_equilibrium", "Q in equilibrium at this size", "1", "Q", other_theory}},
       {{"alignment_equilibrium", "alignment in equilibrium at this size", "1", "R^2/Q", other_theory}},
       {{"energy_equilibrium", "energy in equilibrium at this size", "energy", "V/N", other_theory}},
       {{"total_information_equilibrium", "information in equilibrium at this size", "nat", "I(w:B)",
         other_theory}}});
}

}  // namespace thermolearn::spiked

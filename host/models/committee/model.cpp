// The declaration of `committee`.
#include "models/committee/theory.hpp"
#include "models/sampled_learner.hpp"
#include "thermolearn/models/committee.hpp"

namespace thermolearn::committee {
namespace {

class Committee : public SampledLearner {
 public:
  explicit Committee(const Settings& settings) : SampledLearner(settings), machine_(settings) {
    const double size = amount("size");
    const double hidden = machine_.hidden;
    const double units = hidden + machine_.teachers;
    if (size < units)
      settings.refuse("size", "size must be at least hidden plus teacher_hidden", "Raise it.");
    const double of_mean_force = is_sampled() ? 0 : hidden * size;
    Arrays arrays;
    layout_ = {.size = size,
               .hidden = hidden,
               .teacher_hidden = units - hidden,
               .batch_size = machine_.batch_size,
               .learning_rate = machine_.learning_rate,
               .weight_decay = machine_.weight_decay,
               .label_noise = machine_.label_noise,
               .first_overlap = machine_.first_overlap,
               .first_norm = machine_.first_norm,
               .first_energy = first_energy(machine_),
               .langevin = {},
               .weights = arrays.add(hidden * size),
               .inputs = arrays.add(machine_.batch_size * size),
               .pushes = arrays.add(std::max(machine_.batch_size, units) * hidden),
               .overlaps = arrays.add(hidden * units),
               .rest = arrays.add(hidden * hidden),
               .force = arrays.add(of_mean_force),
               .increment = arrays.add(of_mean_force),
               .first_force = arrays.add(of_mean_force)};
    workload_ =
        arrays.workload(settings, "size", hidden * size,
                        size * (hidden + machine_.batch_size) * (1 + hidden / 8), size * hidden * hidden);
  }

  [[nodiscard]] StepRule step_rule() const override {
    return step_rule_with(std::min(0.05, 0.04 / curvature()));
  }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>}; }
  [[nodiscard]] Workload workload() const override { return workload_; }

  [[nodiscard]] bool has(const std::string& name) const override {
    if (name.starts_with("plateau")) return machine_.hidden == machine_.teachers && machine_.hidden > 1;
    if (name == "R12" || name == "specialization") return machine_.teachers > 1;
    return name == "Q12" ? machine_.hidden > 1 : name != "heat" || !is_sampled();
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    require_stable(timeline, is_sampled() ? machine_.weight_decay : curvature());
    require_resolved(
        std::sqrt(amount("size")),
        std::sqrt(timeline.dt() *
                  (2 * machine_.temperature +
                   (is_sampled() ? 0.01 * std::pow(machine_.learning_rate, 2) / machine_.batch_size : 0))),
        precision);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    return flow_theory(machine_, timeline, heartbeat);
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    Parameters given = layout_;
    given.langevin = langevin_step(steps.dt(), machine_.temperature);
    return as_numbers(given);
  }

 private:
  /// When all units move together.
  [[nodiscard]] double curvature() const {
    return 0.64 * machine_.learning_rate * machine_.hidden + machine_.weight_decay;
  }

  Machine machine_;
  Parameters layout_;
  Workload workload_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  const std::string check = "trajectories = 19\nkeep = 19\ntemperature = 0.02\nrecords = 3\nhidden = 3\n";
  return plain_model<Committee>(
      {.name = "committee",
       .summary =
           "a two-layer network learns from another under thermal noise: the plateau, and specialization",
       .parameters = {count_key("size", 400, "inputs", {2, 1e7}, "N"),
                      count_key("hidden", 2, "hidden units of the student", {1, 16}, "K"),
                      count_key("teacher_hidden", 2, "hidden units of the teacher", {1, 16}, "M"),
                      number_key("learning_rate", 0.5, "strength of the learning force", kNotNegative,
                                 R"(\eta)"),
                      number_key("weight_decay", 0.001, "spring constant of a weight", kNotNegative,
                                 R"(\kappa)"),
                      number_key("temperature", 0.001, "temperature of the bath", kNotNegative, "T"),
                      number_key("label_noise", 0.0, "standard deviation of noise on a label", kNotNegative,
                                 R"(\sigma)"),
                      batch_size_key(), number_key("init_norm", 0.5, "each unit's Q at the start", kPositive),
                      number_key("init_overlap", 0.1, "its R with one teacher unit", kAnyNumber),
                      common_key("duration", 200.0)},
       .checks = {check + "duration = 0.1\nlabel_noise = 0.2\nbatch_size = 2\nsize = 501",
                  check + "duration = 0.5\ndt = 0.05\nbatch_size = 0\nintegrator = 'heun'\nsize = 2001"},
       .default_trajectories = 64,
       .lacks = {"relax_time"}},
      {{{"generalization_error", "half the mean squared error, without the label noise", "1", R"(\epsilon_g)",
         headline},
        kError},
       {{"Q11", "norm of the first unit", "1", "Q_{11}"}, kQ11},
       {{"Q12", "overlap of the first two units", "1", "Q_{12}"}, kQ12},
       {{"R11", "overlap of the first unit with its own teacher unit", "1", "R_{11}"}, kR11},
       {{"R12", "overlap of the first unit with the next teacher unit", "1", "R_{12}"}, kR12},
       {{"specialization", "a unit's largest overlap less the mean of its others", "1", R"(\Delta R)",
         headline},
        kSpecialization},
       {{"mutual_information", "information on the teacher per input, by a large-N formula", "nat", "I(w:B)",
         headline},
        kInformation},
       {{"entropy_change", "change of the weights' entropy per input, by a large-N formula", "nat",
         R"(\Delta S)"},
        kEntropyChange},
       {{"energy_drop", "fall of the mean potential per input", "energy", R"(-\Delta V)"}, kEnergyDrop},
       {{"heat", "heat into the bath per input", "energy", "q"}, kEnergyDrop},
       {{"plateau_error", "generalization error on the noiseless plateau", "1", R"(\epsilon_p)", theory_only,
         true}},
       {{"plateau_Q", "every Q on the noiseless plateau", "1", "Q_p", theory_only}},
       {{"plateau_R", "every R on the noiseless plateau", "1", "R_p", theory_only}}});
}

}  // namespace thermolearn::committee

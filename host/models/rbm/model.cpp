// The declaration of `rbm`, and what is small enough to enumerate.
#include "models/data_set.hpp"
#include "models/rbm/theory.hpp"
#include "models/sampled_learner.hpp"
#include "thermolearn/models/rbm.hpp"

namespace thermolearn::rbm {
namespace {

constexpr int kMostEnumerated = 12;  // units of one layer
constexpr int kMostJoint = 16;       // of both together

class BoltzmannMachine : public PlainSystem {
 public:
  explicit BoltzmannMachine(const Settings& settings)
      : PlainSystem(settings),
        data_(data_set_of(settings, Labels::none)),
        start_(settings.has("start") ? matrix_of(settings, "start") : nullptr),
        machine_{static_cast<int>(data_ ? data_->size : settings.count("visible")),
                 static_cast<int>(settings.count("hidden")),
                 static_cast<int>(settings.count("cd_steps")),
                 data_ ? 0 : number("flip_prob"),
                 number("learning_rate"),
                 number("weight_decay"),
                 number("temperature"),
                 amount("batch_size")} {
    require_enumerable();
    if (data_) require_two_values();
    if (start_ && (std::cmp_not_equal(start_->rows(), machine_.visible) ||
                   std::cmp_not_equal(start_->columns(), machine_.hidden))) {
      settings.refuse(
          "start", fmt::format("start has {} rows and {} columns", start_->rows(), start_->columns()),
          fmt::format("It needs a row for each of {} visible units, and a column for each of {} hidden ones.",
                      machine_.visible, machine_.hidden));
    }
    lay_out();
  }

  [[nodiscard]] StepRule step_rule() const override {
    return {std::min(0.01, 0.05 / curvature()),
            is_sampled() ? StepRule::Kind::modelled : StepRule::Kind::numerical};
  }
  [[nodiscard]] int weak_order() const override { return takes_heun_steps() ? 2 : 1; }
  [[nodiscard]] KernelChoice kernels() const override {
    return {kernels_of<LargeSystems>, is_sampled() ? 1 : 0};
  }
  [[nodiscard]] Workload workload() const override { return workload_; }
  [[nodiscard]] std::size_t table_numbers() const override {
    return static_cast<std::size_t>(layout_.patterns * layout_.visible);
  }

  [[nodiscard]] Attributes fingerprints() const override {
    Attributes all = data_ ? data_->fingerprints : Attributes{};
    if (start_) add_fingerprint(all, "start", *start_);
    return all;
  }

  [[nodiscard]] bool has(const std::string& name) const override {
    if (name == "log_likelihood") return lists_patterns() && lists_states();
    if (name == "kl_divergence") return has("log_likelihood") && !data_;
    return name != "mutual_information" || (has("kl_divergence") && machine_.temperature > 0 && !start_);
  }

  [[nodiscard]] std::string note() const override {
    if (has("log_likelihood")) return {};
    return fmt::format(
        "the likelihood and the information are left out: they need at most {0} hidden units, and at most "
        "{0} visible ones or your own data",
        kMostEnumerated);
  }

  void check_numerics(const Timeline& timeline, Precision /*precision*/) const override {
    require_stable(timeline, machine_.weight_decay);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    if (data_ || machine_.visible + machine_.hidden > kMostJoint) return {};
    return rbm::solve(machine_, first_weights(), timeline, heartbeat);
  }

  [[nodiscard]] Vector parameters(const Timeline& steps) const override {
    const auto patterns = static_cast<int>(layout_.patterns);
    Vector units(static_cast<std::size_t>(patterns) * machine_.visible);
    for (int pattern = 0; pattern < patterns; ++pattern) {
      for (int i = 0; i < machine_.visible; ++i)
        units[i * patterns + pattern] = !data_                                ? unit_of(pattern, i)
                                        : data_->training.row(pattern)[i] > 0 ? 1
                                                                              : -1;
    }
    Vector numbers = as_numbers(Parameters{});
    Parameters head = layout_;
    head.has_likelihood = has("log_likelihood") ? 1 : 0;
    head.has_information = has("mutual_information") ? 1 : 0;
    head.langevin = langevin_step(steps.dt(), machine_.temperature);
    head.first_weights = append_table(numbers, first_weights());
    head.pattern_units = append_table(numbers, units);
    head.pattern_shares = append_table(
        numbers, data_ || patterns == 0 ? Vector(patterns, 1 / layout_.patterns)
                                        : teacher_shares(machine_.visible, machine_.flip_probability));
    return headed_by(head, std::move(numbers));
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    estimates["heat_rate"] = reading.rate_of(kHeat);
    if (has("kl_divergence"))
      estimates["kl_divergence"] =
          (reading.mean(kLogLikelihood) * -1 + -teacher_entropy(machine_.visible, machine_.flip_probability))
              .estimate();
  }

 private:
  [[nodiscard]] bool is_sampled() const { return machine_.batch_size > 0; }
  [[nodiscard]] bool lists_states() const { return machine_.hidden <= kMostEnumerated; }
  [[nodiscard]] bool lists_patterns() const { return data_ || machine_.visible <= kMostEnumerated; }
  [[nodiscard]] double curvature() const {
    return machine_.learning_rate * machine_.visible + machine_.weight_decay;
  }

  void require_enumerable() const {
    if (machine_.sweeps == 0 && !lists_states())
      settings().refuse(
          "cd_steps", fmt::format("exact samples of the model need at most {} hidden units", kMostEnumerated),
          "Set cd_steps = 1.");
    const bool sweeps_exactly =
        machine_.sweeps == 0 || (!data_ && machine_.visible + machine_.hidden <= kMostJoint);
    if (is_sampled() || (lists_patterns() && lists_states() && sweeps_exactly)) return;
    settings().refuse("batch_size",
                      fmt::format("the exact mean force needs at most {} units in a layer; with cd_steps "
                                  "above 0, at most {} in all, and no data",
                                  kMostEnumerated, kMostJoint),
                      "Set batch_size = 1.");
  }

  void require_two_values() const {
    constexpr std::size_t kMostExamples = 1 << 24;  // a float counts them
    if (data_->training.rows() > kMostExamples)
      settings().refuse("data", "data has over 2^24 examples", "Use fewer.");
    const Vector& values = data_->training.numbers();
    const auto first_down = std::ranges::find_if(values, [](double value) { return value != 1; });
    const double down = first_down != values.end() && *first_down == 0 ? 0 : -1;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      if (value == 1 || value == down) continue;
      settings().refuse(
          "data",
          fmt::format(
              "example {} has the value {} for unit {}, but units must be all 0 and 1, or all -1 and 1",
              i / data_->size + 1, value, i % data_->size + 1),
          "If that column holds labels, name it with label_column to leave it out.");
    }
  }

  [[nodiscard]] Vector first_weights() const {
    Vector weights(static_cast<std::size_t>(machine_.visible) * machine_.hidden);
    for (std::size_t i = 0; i < weights.size() && start_; ++i)
      weights[i] = start_->row(i % machine_.visible)[i / machine_.visible];
    return weights;
  }

  void lay_out() {
    const double visible = machine_.visible;
    const double hidden = machine_.hidden;
    const double weights = visible * hidden;
    const double patterns = data_              ? static_cast<double>(data_->training.rows())
                            : lists_patterns() ? std::exp2(visible)
                                               : 0;
    const double weighed = lists_states() ? patterns : 0;
    const double states = lists_states() ? std::exp2(hidden) : 0;
    Arrays arrays;
    layout_ = {.visible = visible,
               .hidden = hidden,
               .batch_size = machine_.batch_size,
               .sweeps = amount("cd_steps"),
               .learning_rate = machine_.learning_rate,
               .weight_decay = machine_.weight_decay,
               .flip_probability = machine_.flip_probability,
               .temperature = machine_.temperature,
               .has_data = data_ ? 1.0 : 0.0,
               .has_likelihood = 0,
               .has_information = 0,
               .patterns = patterns,
               .langevin = {},
               .first_weights = 0,
               .pattern_units = 0,
               .pattern_shares = 0,
               .weights = arrays.add(weights),
               .force = arrays.add(weights),
               .increment = arrays.add(weights),
               .spare = arrays.add(is_sampled() ? 0 : weights),
               .samples = arrays.add(2 * machine_.batch_size * visible),
               .means = arrays.add(2 * machine_.batch_size * hidden),
               .hidden_units = arrays.add(hidden),
               .pattern_fields = arrays.add(weighed * hidden),
               .pattern_logs = arrays.add(weighed),
               .pattern_spare = arrays.add(is_sampled() ? 0 : weighed),
               .state_logs = arrays.add(states),
               .state_spare = arrays.add(std::max(states, visible))};
    const double survey = (weighed + states) * (weights / 4 + 2 * (visible + hidden));
    const double sampling =
        machine_.batch_size * (1 + machine_.sweeps) * (weights / 2 + 3 * (visible + hidden));
    const double cost = weights + (is_sampled() ? sampling + (machine_.sweeps == 0 ? states * weights : 0)
                                                : 2 * (survey + machine_.sweeps * weighed * states * hidden));
    workload_ = arrays.workload(settings(), "hidden", weights, cost, survey);
  }

  std::shared_ptr<const DataSet> data_;
  std::shared_ptr<const Table> start_;
  Machine machine_;
  Parameters layout_{};
  Workload workload_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  Parameter label_column = data_key("label_column");
  label_column.help = "name or number of a column of your data to leave out";
  const std::string check = "trajectories = 37\nkeep = 37\nrecords = 2\n";
  return plain_model<BoltzmannMachine>(
      {.name = "rbm",
       .summary = "a restricted Boltzmann machine learns by contrastive divergence under thermal noise",
       .parameters = {unless_data(count_key("visible", 4, "visible units", {2, 1e5})),
                      count_key("hidden", 2, "hidden units", {1, 1e4}),
                      number_key("temperature", 0.05, "temperature of the weights' bath", kNotNegative, "T"),
                      unless_data(number_key("flip_prob", 0.1,
                                             "probability that a unit of a sample differs from the teacher",
                                             kProbability)),
                      count_key("cd_steps", 1, "Gibbs sweeps from a sample; 0 draws from the model exactly",
                                {0, 1e4}, "k"),
                      number_key("learning_rate", 1.0, "strength of the learning force", kNotNegative,
                                 R"(\eta)"),
                      number_key("weight_decay", 0.1, "spring constant of a weight", kNotNegative,
                                 R"(\kappa)"),
                      batch_size_key(),
                      {.name = "start",
                       .kind = Kind::table,
                       .default_value = "weights.csv",
                       .help = "first weights, a row for each visible unit; otherwise 0",
                       .optional = true},
                      data_key("data"),
                      label_column,
                      common_key("duration", 60.0)},
       .checks = {check + "duration = 0.5\ndt = 0.01\ntemperature = 0\nbatch_size = 8\nstart = [[0.7, -0.1], "
                          "[0.8, -0.2], [0.4, 0.2], [-0.1, 0.6]]\n[sweep]\ncd_steps = [0, 2]",
                  check + "visible = 2\nhidden = 1\ncd_steps = 0\nbatch_size = 0\ntemperature = "
                          "0.3\nweight_decay = 2\nduration = 2\ndt = 0.02\nintegrator = 'heun'"},
       .default_trajectories = 4096,
       .lacks = {"relax_time"}},
      {{{"log_likelihood", "mean log-likelihood of the data", "nat", R"(\mathcal{L})", headline},
        kLogLikelihood},
       {{"kl_divergence", "divergence of the model from the teacher", "nat", R"(D_\mathrm{KL})"}},
       {{"weight_norm", "sum of the squared weights", "1", R"(\sum W^2)", headline}, kWeightNorm},
       {{"mutual_information", "information on the teacher: exact in equilibrium, else a lower bound", "nat",
         "I(W:B)", headline},
        kInformation},
       {{"heat", "heat of the weights into the bath", "energy", "q"}, kHeat},
       {{"heat_rate", "heat per time, since the last record", "energy/time", R"(\dot{q})", headline}}});
}

}  // namespace thermolearn::rbm

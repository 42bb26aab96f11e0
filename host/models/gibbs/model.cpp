// The declaration of `gibbs`: its chains, its burn-in and its test of convergence.
#include "models/gibbs/theory.hpp"
#include "models/vocabulary.hpp"
#include "theory/linear_algebra.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/gibbs.hpp"

namespace thermolearn::gibbs {
namespace {

constexpr double kRelaxationTimes = 8;
constexpr std::array kOfEquilibrium{"log_z", "free_energy", "entropy"};

class Gibbs : public PlainSystem {
 public:
  explicit Gibbs(const Settings& settings)
      : PlainSystem(settings),
        data_(data_set_of(settings, Labels::numbers)),
        size_(data_ ? static_cast<double>(data_->size) : amount("size")),
        examples_(static_cast<double>(data_ ? data_->training.rows() : examples_of(settings))),
        ensemble_{settings.word("student") == "erf", examples_ / size_, 1 / number("temperature"),
                  number("prior_variance"), data_ ? 0 : number("label_noise")} {
    if (settings.flag("metropolis") && takes_heun_steps())
      settings.refuse("integrator", "the Metropolis test is made for Euler's steps",
                      "Leave integrator at \"euler\".");
    const double chains = settings.flag("integration") ? kMostChains : 1;
    Arrays arrays;
    layout_.inputs = arrays.add(data_ ? 0 : size_ * examples_);
    layout_.labels = arrays.add(data_ ? 0 : examples_);
    const bool by_moments = !data_ && !ensemble_.is_erf && size_ < 2 * examples_;
    layout_.moments = by_moments ? arrays.add((size_ + 1) * (size_ + 1)) : 0;
    layout_.states = arrays.add(4 * chains * size_);
    layout_.energies = arrays.add(2 * chains);
    layout_.residuals = arrays.add(chains * examples_);
    layout_.chain_count = chains;
    workload_ = arrays.workload(
        settings, data_ ? "data" : "size", size_,
        chains * (size_ + (by_moments ? size_ / 2 : examples_) * (size_ / 8 + (ensemble_.is_erf ? 1 : 0))),
        data_ ? static_cast<double>(data_->numbers())
              : (by_moments ? 2 + size_ / 16 : 2) * size_ * examples_);
  }

  /// Under the Metropolis test a step leaves no bias in equilibrium.
  [[nodiscard]] StepRule step_rule() const override {
    const bool tested = settings().flag("metropolis");
    return {(tested ? std::min(0.5, 1 / std::cbrt(size_)) : 0.064) / curvature(),
            tested ? StepRule::Kind::modelled : StepRule::Kind::numerical,
            std::ceil(2 * burn_in() / round_unit()) * round_unit()};
  }
  [[nodiscard]] int weak_order() const override { return takes_heun_steps() ? 2 : 1; }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>, data_ ? 1 : 0}; }
  [[nodiscard]] Workload workload() const override { return workload_; }
  [[nodiscard]] Attributes fingerprints() const override {
    return data_ ? data_->fingerprints : Attributes{};
  }
  [[nodiscard]] std::size_t table_numbers() const override { return data_ ? data_->numbers() : 0; }

  [[nodiscard]] bool has(const std::string& name) const override {
    if (name.ends_with("_annealed") || name.ends_with("_high_temperature")) return !data_;
    if (name.ends_with("_at_dt"))
      return data_ && !ensemble_.is_erf && !settings().flag("metropolis") && !takes_heun_steps() &&
             has(name.substr(0, name.size() - 6));
    if (std::ranges::count(kOfEquilibrium, name) > 0) return settings().flag("integration");
    if (name == "acceptance_rate") return settings().flag("metropolis");
    if (name.ends_with("_misclassified"))
      return data_ && data_->has_classes && (name.starts_with("training") || data_->test);
    if (name == "R" || name == "generalization_error")
      return !data_ || !data_->teacher.empty() || (name != "R" && data_->test);
    return true;
  }

  [[nodiscard]] std::string note() const override {
    if (!data_ || data_->largest_eigenvalue < 100 * examples_) return {};
    return "the inputs are large, which makes the steps short; standardize = true gives each a variance of 1";
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    if (!settings().flag("metropolis")) require_stable(timeline, curvature());
    require_resolved(3 * std::sqrt(ensemble_.prior_variance), std::sqrt(2 * timeline.dt() / ensemble_.beta),
                     precision);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    Numbers steady;
    const auto add = [&](const Equilibrium& found, const std::string& suffix) {
      steady.insert({{"training_error" + suffix, found.training_error},
                     {"generalization_error" + suffix, found.generalization_error}});
      if (suffix == "_at_dt") return;
      steady.insert(
          {{"log_z" + suffix, found.log_z},
           {"free_energy" + suffix, -found.log_z / ensemble_.beta},
           {"R" + suffix, found.overlap},
           {"Q" + suffix, found.norm},
           {"entropy" + suffix, found.log_z + ensemble_.alpha * ensemble_.beta * found.training_error}});
    };
    if (data_) {
      const auto [exact, at_dt] = on_data(ensemble_, *data_, timeline.dt(), heartbeat);
      add(exact, "");
      add(at_dt, "_at_dt");
    } else {
      add(replica(ensemble_, heartbeat), "");
      add(annealed(ensemble_), "_annealed");
      add(high_temperature(ensemble_), "_high_temperature");
      const double first_loss = ensemble_.label_noise * ensemble_.label_noise / 2 +
                                mean_squared_error(ensemble_.is_erf, 1.0, ensemble_.prior_variance, 0.0);
      steady["heat"] = ensemble_.alpha * (first_loss - steady["training_error"]) +
                       (1 - steady["Q"] / ensemble_.prior_variance) / (2 * ensemble_.beta);
    }
    std::vector<Numbers> theory(timeline.records());
    for (std::size_t record = 0; record < theory.size(); ++record) {
      if (timeline.time_reached(record) >= burn_in()) theory[record] = steady;
    }
    return theory;
  }

  [[nodiscard]] Vector parameters(const Timeline& steps) const override {
    Vector numbers = as_numbers(Parameters{});
    Vector teacher = data_ ? data_->teacher : Vector{std::sqrt(size_)};
    teacher.resize(static_cast<std::size_t>(size_));
    Parameters head = layout_;
    head.size = size_;
    head.examples = examples_;
    head.is_erf = ensemble_.is_erf ? 1 : 0;
    head.label_noise = ensemble_.label_noise;
    head.prior_variance = ensemble_.prior_variance;
    head.metropolis = settings().flag("metropolis") ? 1 : 0;
    head.heun = takes_heun_steps() ? 1 : 0;
    head.teacher_norm = inner(teacher, teacher) / size_;
    head.chains = chains(steps.dt());
    head.teacher = append_table(numbers, teacher);
    if (data_) std::tie(head.inputs, head.labels) = append_examples(numbers, data_->training);
    if (data_ && data_->test) {
      std::tie(head.test_inputs, head.test_labels) = append_examples(numbers, *data_->test);
      head.test_examples = static_cast<double>(data_->test->rows());
    }
    return headed_by(head, std::move(numbers));
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    const Jackknife log_z = reading.mean(kLogZ);
    estimates["free_energy"] = (log_z * (-1 / ensemble_.beta)).estimate();
    estimates["entropy"] =
        (log_z + reading.mean(kTrainingError) * (ensemble_.alpha * ensemble_.beta)).estimate();
    if (reading.time() >= burn_in() && !still_drifts(reading)) return;
    for (const char* name : kOfEquilibrium) estimates[name] = flagged(estimates[name], Status::not_converged);
    if (reading.time() < burn_in()) return;
    for (const char* name : {"training_error", "generalization_error"})
      estimates[name] = flagged(estimates[name], Status::doubtful);
  }

 private:
  [[nodiscard]] double largest_eigenvalue() const {
    return data_ ? data_->largest_eigenvalue : std::pow(1 + std::sqrt(ensemble_.alpha), 2);
  }
  [[nodiscard]] double curvature() const {
    return largest_eigenvalue() + 1 / (ensemble_.beta * ensemble_.prior_variance);
  }

  /// From the softest mode. The erf student's is softer where it saturates.
  [[nodiscard]] double burn_in() const {
    const double least =
        data_ ? 0
              : std::pow(std::max(0.0, std::sqrt(ensemble_.alpha) - 1), 2) * (ensemble_.is_erf ? 0.05 : 1);
    return kRelaxationTimes / (least + 1 / (ensemble_.beta * ensemble_.prior_variance));
  }
  [[nodiscard]] double round_unit() const { return std::pow(10, std::floor(std::log10(2 * burn_in())) - 1); }

  /// Compares with the first record after the burn-in that is at least halfway here.
  [[nodiscard]] bool still_drifts(const Reading& reading) const {
    constexpr double kErrors = 5;
    std::size_t earlier = reading.record;
    while (earlier > 0 &&
           reading.timeline.time_reached(earlier - 1) >= std::max(burn_in(), reading.time() / 2))
      --earlier;
    return std::ranges::any_of(std::array{kTrainingError, kNorm, kLogZ}, [&](Value value) {
      const Jackknife change = reading.mean(value) - mean_of(reading.tallies[earlier], value);
      return change.groups == kGroups && std::abs(change.whole) > kErrors * change.error();
    });
  }

  /// The mean energy times (1 + stiffness beta) is smooth in the logarithm of that. Each chain's step is as
  /// long, for its stiffest mode, as the first's.
  [[nodiscard]] Array<Chain, kMostChains> chains(double dt) const {
    const double stiffness = std::max(1e-12, largest_eigenvalue() * ensemble_.prior_variance);
    const Chain first{ensemble_.beta, dt / ensemble_.beta, 0};
    const QuadratureRule rule = short_gauss_rule(std::log1p(stiffness * first.beta));
    Array<Chain, kMostChains> all{{first}};
    for (int node = 0; node < kMostChains - 1; ++node) {
      const double growth = std::exp(rule.places[node]);
      all[1 + node] = {std::expm1(rule.places[node]) / stiffness,
                       first.step * (1 + stiffness * first.beta) / growth,
                       rule.weights[node] * growth / stiffness};
    }
    return all;
  }

  std::pair<double, double> append_examples(Vector& numbers, const Table& examples) const {
    Vector inputs;
    Vector labels;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      inputs.insert(inputs.end(), examples.row(row).begin(), examples.row(row).end() - 1);
      labels.push_back(examples.row(row).back());
    }
    return {append_table(numbers, inputs), append_table(numbers, labels)};
  }

  std::shared_ptr<const DataSet> data_;
  double size_;
  double examples_;
  Ensemble ensemble_;
  Parameters layout_{};
  Workload workload_;
};

std::vector<Quantity> quantities() {
  using enum Observable::Role;
  std::vector<Quantity> all{
      {{"training_error", "half the mean squared error on the training set", "1", R"(\epsilon_t)", headline},
       kTrainingError},
      {{"generalization_error", "half the mean squared error on new examples", "1", R"(\epsilon_g)",
        headline},
       kGeneralizationError},
      {{"log_z", "logarithm of the partition function, per weight", "nat", R"(\ln Z / N)"}, kLogZ},
      {{"free_energy", "free energy per weight", "energy", "f", headline}},
      {{"entropy", "entropy per weight, relative to the prior", "nat", "s"}},
      {{"R", "overlap with the teacher", "1", "R"}, kOverlap},
      {{"Q", "mean square of a weight", "1", "Q"}, kNorm}};
  for (std::size_t i = 0, count = all.size(); i < count; ++i) {
    all.push_back(other_theory_of(all[i], "_annealed", "annealed"));
    all.push_back(other_theory_of(all[i], "_high_temperature", "at high temperature"));
    if (i < 2) all.push_back(other_theory_of(all[i], "_at_dt", "for Euler's steps of dt"));
  }
  all.insert(
      all.end(),
      {{{"heat", "heat into the bath, per weight", "energy", "q", headline}, kHeat},
       {{"training_misclassified", "share of the training set with the wrong sign", "1", "p_t"},
        kTrainingMisclassified},
       {{"test_misclassified", "share of the test set with the wrong sign", "1", "p_g"}, kTestMisclassified},
       {{"acceptance_rate", "share of the steps so far that passed the Metropolis test", "1", "a", diagnostic,
         true},
        kAcceptance}});
  return all;
}

}  // namespace

Model declare() {
  const std::string check =
      "trajectories = 19\nkeep = 19\nrecords = 2\ntemperature = 4\nduration = 2.4\ndt = 0.02\n";
  return plain_model<Gibbs>(
      {.name = "gibbs",
       .summary =
           "Langevin learning of a fixed training set: errors, heat and free energy beside three theories",
       .parameters = {choice_key("student", {"linear", "erf"}, "the output, as a function of the field"),
                      unless_data(shared_key("size", std::int64_t{48})),
                      unless_data(shared_key("alpha", 2.0)),
                      unless_data(shared_key("examples", std::int64_t{96})),
                      shared_key("temperature", 0.5),
                      number_key("prior_variance", 1.0, "of a weight, before any example", kPositive, "s"),
                      unless_data(number_key("label_noise", 0.0, "standard deviation of noise on a label",
                                             kNotNegative, R"(\sigma)")),
                      {"metropolis", Kind::flag, false,
                       "whether a step must pass the Metropolis test, which removes the bias of dt"},
                      {"integration", Kind::flag, true,
                       "whether seven more chains give the free energy and the entropy"},
                      data_key("data"),
                      data_key("test_data"),
                      data_key("label_column"),
                      data_key("standardize"),
                      data_key("teacher"),
                      common_key("duration", "auto")},
       .checks = {check + "size = 37\nalpha = 0.6\nstudent = 'erf'\nlabel_noise = 0.3\nmetropolis = "
                          "true\n[sweep]\nintegration = [false, true]",
                  check + "data = [[1, 2, 1], [-1, 0.5, -1], [0.3, -2, 1]]\ntest_data = [[1, 1, 1], [0, 2, "
                          "-1]]\nintegrator = 'heun'"},
       .default_trajectories = 256,
       .lacks = {"relax_time"}},
      quantities());
}

}  // namespace thermolearn::gibbs

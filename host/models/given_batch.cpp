#include "models/given_batch.hpp"

#include "config/text.hpp"
#include "models/data_set.hpp"
#include "models/plain_model.hpp"
#include "models/typed_rule.hpp"
#include "theory/linear_algebra.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/given_batch.hpp"

namespace thermolearn::given_batch {
namespace {

template <Force Scaling>
class GivenBatch : public PlainSystem {
 public:
  explicit GivenBatch(const Settings& settings)
      : PlainSystem(settings),
        data_(data_set_of(settings, Labels::two_classes)),
        units_(settings),
        schedule_(settings, units_),
        rule_(rule_of(settings)),
        typed_(rule_ == RuleName::typed ? std::make_shared<const TypedRule>(settings, units_) : nullptr),
        size_(static_cast<double>(data_->size)),
        examples_(static_cast<double>(data_->training.rows())),
        rate_(units_.natural_rate(settings, rule_) * (Scaling == Force::mean ? size_ / examples_ : 1)) {}

  [[nodiscard]] double ramp_end() const override { return number("ramp_time"); }
  [[nodiscard]] int weak_order() const override {
    return takes_heun_steps() ? heun_order(rule_, typed_.get(), schedule_) : 1;
  }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>}; }
  [[nodiscard]] Attributes fingerprints() const override { return data_->fingerprints; }
  [[nodiscard]] std::size_t table_numbers() const override { return data_->numbers(); }
  [[nodiscard]] bool has(const std::string& name) const override {
    return name != "generalization_error" || data_->test;
  }
  [[nodiscard]] std::string fault(std::span<const double> /*moving*/, double /*time*/) const override {
    return typed_ ? typed_->fault() : "";
  }

  /// A kink in the rule acts like a curvature of 1 over the thermal width.
  [[nodiscard]] StepRule step_rule() const override {
    const double bending = rule_ == RuleName::hebbian ? 0 : std::max(bend(), typed_ ? typed_->strength() : 1);
    return {units_.time * std::min(4e-3, 0.05 / curvature(bending))};
  }

  [[nodiscard]] Workload workload() const override {
    Arrays arrays;
    arrays.add(int{kRows} * size_ +
               std::max(examples_, data_->test ? static_cast<double>(data_->test->rows()) : 0));
    return arrays.workload(settings(), "data", size_,
                           size_ * (1 + (rule_ == RuleName::hebbian ? 0 : examples_ / 4)),
                           static_cast<double>(data_->numbers()));
  }

  [[nodiscard]] double unit(int value) const override {
    if (value == kHeat || value == kWork) return units_.energy;
    return value == kNorm ? units_.length * units_.length : value == kStability ? units_.length : 1;
  }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    require_stable(timeline, curvature(bend()) / units_.time);
    if (rule_ == RuleName::hebbian)
      require_resolved(
          5 + rate_ * schedule_.peak() * std::sqrt(data_->largest_eigenvalue * examples_ / size_),
          std::sqrt(2 * timeline.dt() / units_.time), precision);
  }

  /// Under the Hebbian rule the weights stay Gaussian, around a multiple of the examples' sum.
  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    moments_ = schedule_.moments(timeline);
    if (rule_ != RuleName::hebbian) return {};
    const Vector sum = summed();
    const double square = inner(sum, sum) / size_;
    const std::vector<TrapState> states = schedule_.trap_states(rate_, moments_, heartbeat);
    std::vector<Numbers> theory;
    theory.reserve(states.size());
    for (const auto& [mean, heat, work] : states) {
      theory.push_back({{"Q", (1 + mean * mean * square) * unit(kNorm)},
                        {"stability_mean", mean * square * size_ / examples_ * units_.length},
                        {"heat", heat * square * units_.energy},
                        {"work", work * square * units_.energy}});
    }
    const auto add_errors = [&](const char* name, const Table& examples) {
      for (std::size_t example = 0; example < examples.rows(); ++example) {
        if (example % 256 == 0) heartbeat(0);
        const Vector input = absorbed(examples.row(example));
        const double score = inner(input, sum) / std::sqrt(inner(input, input));
        for (std::size_t record = 0; record < states.size(); ++record)
          theory[record][name] += (std::isnan(score) ? 1 : normal_cdf(-states[record].mean * score)) /
                                  static_cast<double>(examples.rows());
      }
    };
    add_errors("training_error", data_->training);
    if (data_->test) add_errors("generalization_error", *data_->test);
    return theory;
  }

  [[nodiscard]] Vector parameters(const Timeline& steps) const override {
    Vector numbers = as_numbers(Parameters{});
    const auto append_examples = [&](const Table& examples) {
      Vector inputs;
      for (std::size_t example = 0; example < examples.rows(); ++example)
        std::ranges::copy(absorbed(examples.row(example)), std::back_inserter(inputs));
      return Examples{static_cast<double>(examples.rows()), append_table(numbers, inputs)};
    };
    const auto append_function = [&](const PiecewiseFit& function) {
      const auto place = static_cast<double>(numbers.size());
      std::ranges::copy(function.numbers(), std::back_inserter(numbers));
      return place;
    };
    Parameters head{};
    head.size = size_;
    head.rule = static_cast<double>(rule_);
    head.gain = number("readout_gain") * units_.length / units_.energy;
    head.rate = {rate_, schedule_.is_quench() ? 1e30 : steps.dt() / number("ramp_time")};
    head.langevin = langevin_step(steps.dt() / units_.time, 1);
    head.training = append_examples(data_->training);
    head.pushing = rule_ == RuleName::hebbian ? Examples{1, append_table(numbers, summed())} : head.training;
    if (data_->test) head.test = append_examples(*data_->test);
    if (typed_) {
      const PiecewiseFit push = typed_->fit(0x1p40);
      head.push_at = append_function(push);
      head.potential_at = append_function(push.integral(-1));
    }
    if (!schedule_.is_ramp() && !schedule_.is_quench()) {
      head.rate.per_step = 1;
      head.schedule_at = append_function(schedule_.fit());
    }
    return headed_by(head, std::move(numbers));
  }

  void plan(RecordPlan& plan, std::optional<std::size_t> record) const override {
    plan.data = {record ? rate_ * moments_[*record].factor : 0};
  }

 private:
  [[nodiscard]] double bend() const {
    return typed_ ? typed_->curvature() : rule_ == RuleName::adatron ? 1 : 0;
  }
  [[nodiscard]] double curvature(double bending) const {
    return 1 + rate_ * schedule_.peak() * data_->largest_eigenvalue * bending;
  }

  /// An example's inputs times its label, over the root of the size.
  [[nodiscard]] Vector absorbed(std::span<const double> example) const {
    Vector inputs(example.begin(), example.end() - 1);
    const double factor = example.back() / std::sqrt(size_);
    for (double& input : inputs) input *= factor;
    return inputs;
  }

  [[nodiscard]] Vector summed() const {
    Vector sum(data_->size);
    for (std::size_t example = 0; example < data_->training.rows(); ++example)
      std::ranges::transform(sum, absorbed(data_->training.row(example)), sum.begin(), std::plus<>());
    return sum;
  }

  std::shared_ptr<const DataSet> data_;
  Units units_;
  RateSchedule schedule_;
  RuleName rule_;
  std::shared_ptr<const TypedRule> typed_;
  double size_;
  double examples_;
  double rate_;
  std::vector<Moment> moments_;
};

/// The model's keys that still mean something, then the others, which `data` excludes.
std::vector<Parameter> keys_beside_data(const Model& model) {
  std::vector<Parameter> keys{choice_key("mode", {"batch"}, "your own examples are learned all at once")};
  for (const char* name : {"data", "test_data", "label_column", "standardize"})
    keys.push_back(data_key(name));
  for (const char* name :
       {"rule", "learning_rate", "ramp_time", "schedule", "stiffness", "temperature", "readout_gain"}) {
    const auto own = std::ranges::find(model.parameters, name, &Parameter::name);
    keys.push_back(own != model.parameters.end() ? *own : shared_key(name));
  }
  for (const Parameter& key : model.parameters) {
    if (std::ranges::count(keys, key.name, &Parameter::name) == 0) keys.push_back(unless_data(key));
  }
  return keys;
}

}  // namespace

Model for_config(Model model, const Config& config, Force force) {
  using enum Observable::Role;
  const auto given = [&](const char* key) {
    return std::ranges::find_if(config.entries(),
                                [&](const Config::Entry& entry) { return same_name(entry.key, key); });
  };
  if (given("data") == config.entries().end()) {
    for (const char* key : {"test_data", "label_column", "standardize"}) {
      if (given(key) != config.entries().end())
        refuse(given(key)->origin, fmt::format("{} needs your own examples. Set data too.", key));
    }
    return model;
  }
  const auto declare =
      force == Force::sum ? plain_model<GivenBatch<Force::sum>> : plain_model<GivenBatch<Force::mean>>;
  return declare(
      {.name = model.name,
       .summary = model.summary,
       .parameters = keys_beside_data(model),
       .checks = {},
       .default_trajectories = 256},
      {{{"training_error", "share of the training set that is wrong", "1", R"(\epsilon_t)", headline},
        kTrainingError},
       {{"generalization_error", "share of the test set that is wrong", "1", R"(\epsilon_g)", headline},
        kTestError},
       {{"p_correct", "probability that the thermal readout of an example is right", "1",
         R"(p_\mathrm{correct})"},
        kReadoutRight},
       {{"stability_mean", "mean stability of an example", "weight", R"(\langle u \rangle)"}, kStability},
       {{"Q", "mean square of a weight", "weight^2", "Q"}, kNorm},
       {{"heat", "heat into the bath, per weight", "energy", "q", headline}, kHeat},
       {{"work", "work done, per weight", "energy", "W"}, kWork}});
}

}  // namespace thermolearn::given_batch

// The declaration of `ising-perceptron`, and which of the theory's states a run should find.
#include <numeric>

#include "models/data_set.hpp"
#include "models/ising_perceptron/theory.hpp"
#include "models/plain_model.hpp"
#include "models/vocabulary.hpp"
#include "thermolearn/models/ising_perceptron.hpp"

namespace thermolearn::ising_perceptron {
namespace {

constexpr double kMostEnumerated = 22;
constexpr double kSweepsToRelax = 100;
constexpr double kCoarseStepsPerDeviation = 32;  // cuts off at four
/// The replica theory's quadrature loses its digits to cancellation above this.
constexpr double kHottestReplica = 100;

double padded(double count, int multiple) { return std::ceil(count / multiple) * multiple; }

class IsingPerceptron : public PlainSystem {
 public:
  explicit IsingPerceptron(const Settings& settings)
      : PlainSystem(settings),
        data_(data_set_of(settings, Labels::two_classes)),
        enumerates_(settings.word("method") == "enumeration") {
    const double size = data_ ? static_cast<double>(data_->size) : amount("size");
    const auto examples = static_cast<double>(data_ ? data_->training.rows() : examples_of(settings));
    const double tests = data_ && data_->test ? static_cast<double>(data_->test->rows()) : 0;
    if (enumerates_ && size > kMostEnumerated)
      settings.refuse("method", fmt::format("{} weights are too many to enumerate", size),
                      fmt::format("Use at most {}.", kMostEnumerated));
    if (std::max({examples, tests, size}) > 0x1p23)  // floats count them
      settings.refuse(data_ ? "data" : "alpha", "there are over 2^23 examples or weights", "Use fewer.");
    if (starts_at_teacher() && !knows_teacher())
      settings.refuse("start", "the teacher of your data is not known",
                      "Give it as teacher, or start at random.");
    if (data_ && std::ranges::any_of(data_->teacher, [](double weight) { return std::abs(weight) != 1; }))
      settings.refuse("teacher", "the teacher has other weights than -1 and 1", "Leave it out.");

    layout_.size = size;
    layout_.examples = examples;
    layout_.padded_examples = padded(examples, kCoarseSpread);
    layout_.test_examples = tests;
    layout_.padded_test_examples = padded(tests, kSpread);
    layout_.temperature = number("temperature");
    layout_.has_data = data_ ? 1 : 0;
    layout_.starts_at_teacher = starts_at_teacher() ? 1 : 0;
    layout_.uniform_count = padded(2 * size, kUniformGroup);
    Arrays arrays;
    layout_.inputs = arrays.add(data_ ? 0 : padded(size * layout_.padded_examples, kSpread * kOctet));
    layout_.fields = arrays.add(2 * layout_.padded_examples);
    layout_.test_fields = arrays.add(layout_.padded_test_examples);
    layout_.uniforms = arrays.add(layout_.uniform_count);
    layout_.bits = arrays.add(padded(size / 32, kSpread));
    const double coarse_row = layout_.padded_examples / sizeof(float);
    layout_.coarse_terms = arrays.add(size * coarse_row);
    layout_.coarse_fields = arrays.add(2 * coarse_row);
    layout_.known_bounds = arrays.add(padded(size, kSpread));
    const double flip = 50 + examples / 5;
    workload_ = arrays.workload(
        settings, data_ ? "data" : "size", size, enumerates_ ? 1 : size * flip,
        size * (examples + tests) + (enumerates_ ? std::exp2(size) * (flip + size * tests) : 0));
  }

  [[nodiscard]] StepRule step_rule() const override { return {1, StepRule::Kind::fixed}; }
  [[nodiscard]] KernelChoice kernels() const override {
    return {kernels_of<LargeSystems>, enumerates_ ? 1 : 0};
  }
  [[nodiscard]] Workload workload() const override { return workload_; }
  [[nodiscard]] Attributes fingerprints() const override {
    return data_ ? data_->fingerprints : Attributes{};
  }
  [[nodiscard]] std::size_t table_numbers() const override { return data_ ? data_->numbers() : 0; }

  [[nodiscard]] bool has(const std::string& name) const override {
    if (name == "R" || name == "perfect_fraction") return knows_teacher();
    if (name == "generalization_error") return knows_teacher() || data_->test;
    if (name == "acceptance_rate" || name == "heat") return !enumerates_;
    if (name == "log_z" || name == "entropy") return enumerates_ || !data_;
    return !data_ || name == "training_error";
  }
  [[nodiscard]] bool measures(int value) const override {
    return enumerates_ || (value != kLogZ && value != kEntropy);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    if (data_) return {};
    const double temperature = number("temperature");
    const double alpha = layout_.examples / layout_.size;
    Numbers landmarks{{"log_mean_z", log_mean_partition(layout_.size, layout_.examples, temperature)}};
    Numbers relaxed;
    for (const auto& [approximation, suffix] :
         {std::pair<Approximation, std::string>(Approximation::replica, ""),
          {Approximation::annealed, "_annealed"},
          {Approximation::high_temperature, "_high_temperature"}}) {
      heartbeat(0);
      if (approximation == Approximation::replica
              ? temperature > kHottestReplica
              : approximation == Approximation::high_temperature && temperature == 0)
        continue;
      const Branch branch(approximation, temperature);
      landmarks.insert({{"alpha_c" + suffix, branch.transition().alpha},
                        {"alpha_spinodal" + suffix, branch.spinodal().alpha},
                        {"error_at_transition" + suffix, error_of(branch.transition().overlap)},
                        {"entropy_at_spinodal" + suffix, branch.spinodal().entropy}});
      // A random start stays on the branch to its end; the teacher's lasts as long as it is the equilibrium.
      const bool is_poor =
          alpha < (enumerates_ || starts_at_teacher() ? branch.transition() : branch.spinodal()).alpha;
      const State state = is_poor ? branch.at_alpha(alpha) : State{alpha, 1, 1, 0, 0, 0};
      relaxed.insert({{"R" + suffix, state.overlap},
                      {"generalization_error" + suffix, error_of(state.overlap)},
                      {"training_error" + suffix, state.training_error},
                      {"log_z" + suffix, state.log_z},
                      {"entropy" + suffix, state.entropy}});
      if (!suffix.empty()) continue;
      relaxed.insert({{"perfect_fraction", is_poor ? 0 : 1},
                      {"replica_overlap", state.replica_overlap},
                      {"heat", alpha * ((starts_at_teacher() ? 0 : 0.5) - state.training_error)}});
    }
    std::vector<Numbers> theory(timeline.records(), landmarks);
    for (std::size_t record = 0; record < theory.size(); ++record) {
      if (enumerates_ || timeline.time_reached(record) >= kSweepsToRelax)
        theory[record].insert(relaxed.begin(), relaxed.end());
      if (enumerates_ || timeline.step(record) > 0) continue;
      const double error = starts_at_teacher() ? 0 : 0.5;
      theory[record].insert(
          {{"R", 1 - 2 * error}, {"generalization_error", error}, {"training_error", error}, {"heat", 0}});
    }
    return theory;
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& /*steps*/) const override {
    std::vector<double> angles(static_cast<std::size_t>(layout_.size) + 1);
    for (int wrong = 0; wrong <= layout_.size; ++wrong)
      angles[wrong] = error_of(1 - 2 * wrong / layout_.size);
    std::vector<double> boltzmann(enumerates_ ? static_cast<std::size_t>(layout_.examples) + 1 : 1, 1);
    for (int errors = 1; errors < std::ssize(boltzmann); ++errors)
      boltzmann[errors] = std::exp(-errors / layout_.temperature);
    std::vector<double> numbers = as_numbers(Parameters{});
    Parameters head = layout_;
    head.angles = append_table(numbers, angles);
    head.boltzmann = append_table(numbers, boltzmann);
    head.coarse_scale = kCoarseStepsPerDeviation;
    if (data_) {
      const std::vector<double> inputs = absorbed(data_->training, layout_.padded_examples);
      const double deviation =
          std::sqrt(std::inner_product(inputs.begin(), inputs.end(), inputs.begin(), 0.0) /
                    (layout_.size * layout_.examples));
      head.inputs = append_table(numbers, inputs);
      head.coarse_scale /= std::clamp(deviation, 1e-30, 1e30);
      if (data_->test)
        head.test_inputs = append_table(numbers, absorbed(*data_->test, layout_.padded_test_examples));
    }
    return headed_by(head, std::move(numbers));
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    // Without a flawless student, Z is 0 at zero temperature.
    if (layout_.temperature == 0 && reading.mean(kTrainingError).whole > 0) estimates.erase("log_z");
  }

 private:
  [[nodiscard]] bool starts_at_teacher() const { return settings().word("start") == "teacher"; }
  [[nodiscard]] bool knows_teacher() const { return !data_ || !data_->teacher.empty(); }

  /// [weight][example], times the label and the teacher.
  [[nodiscard]] std::vector<double> absorbed(const Table& examples, double padded_rows) const {
    const auto stride = static_cast<std::size_t>(padded_rows);
    std::vector<double> inputs(stride * data_->size);
    for (std::size_t example = 0; example < examples.rows(); ++example) {
      const std::span<const double> row = examples.row(example);
      for (std::size_t i = 0; i < data_->size; ++i)
        inputs[i * stride + example] = row[i] * row.back() * (data_->teacher.empty() ? 1 : data_->teacher[i]);
    }
    return inputs;
  }

  std::shared_ptr<const DataSet> data_;
  bool enumerates_;
  Parameters layout_{};
  Workload workload_;
};

std::vector<Quantity> quantities() {
  using enum Observable::Role;
  std::vector<Quantity> all{
      {{"generalization_error", "probability of an error on a new example", "1", R"(\epsilon_g)", headline},
       kGeneralizationError},
      {{"training_error", "share of the training set that is wrong", "1", R"(\epsilon_t)", headline},
       kTrainingError},
      {{"R", "overlap with the teacher", "1", "R"}, kOverlap},
      {{"log_z", "logarithm of the partition function, per weight", "nat", R"(\ln Z / N)"}, kLogZ},
      {{"entropy", "entropy per weight", "nat", "s"}, kEntropy},
      {{"alpha_c", "alpha of the transition to perfect generalization", "1", R"(\alpha_c)", theory_only,
        true}},
      {{"alpha_spinodal", "alpha at which poor generalization ends", "1", R"(\alpha_o)", theory_only, true}},
      {{"error_at_transition", "generalization error just below the transition", "1", R"(\epsilon_c)",
        theory_only}},
      {{"entropy_at_spinodal", "entropy at the spinodal, which is not physical if it is negative", "nat",
        "s_o", theory_only}}};
  for (std::size_t i = 0, count = all.size(); i < count; ++i) {
    all.push_back(other_theory_of(all[i], "_annealed", "annealed"));
    all.push_back(other_theory_of(all[i], "_high_temperature", "at high temperature"));
  }
  all.insert(
      all.end(),
      {{{"perfect_fraction", "share of the students that equal the teacher", "1", "P(R = 1)", headline},
        kPerfect},
       {{"heat", "heat into the bath, per weight", "energy", "q"}, kHeat},
       {{"acceptance_rate", "share of the moves so far that were accepted", "1", "a", diagnostic, true},
        kAcceptance},
       {{"replica_overlap", "overlap of two students of the same examples", "1", "q", theory_only}},
       {{"log_mean_z", "logarithm of the mean partition function at this size, per weight", "nat",
         R"(\ln \overline{Z} / N)", theory_only}}});
  return all;
}

}  // namespace

Model declare() {
  Parameter size = shared_key("size", std::int64_t{200});
  size.bounds = {1, 1e6};
  return plain_model<IsingPerceptron>(
      {.name = "ising-perceptron",
       .summary = "a perceptron with binary weights: the first-order transition to perfect generalization",
       .parameters = {unless_data(size), unless_data(shared_key("alpha", 2.0)),
                      unless_data(shared_key("examples", std::int64_t{400})),
                      number_key("temperature", 1.0, "temperature of the bath, in errors", kNotNegative, "T"),
                      choice_key("method", {"metropolis", "enumeration"},
                                 "single flips, or an exact sum over at most 22 weights"),
                      choice_key("start", {"random", "teacher"}, "the first weights"),
                      clock_key("sweeps", 600, "moves per weight"), data_key("data"), data_key("test_data"),
                      data_key("label_column"), data_key("standardize"), data_key("teacher")},
       // A field within rounding of 0 parts two paths for good, so they are compared over one sweep only.
       .checks =
           {"trajectories = 40\nrecords = 2\nsize = 70\nalpha = 0.5\ntemperature = 3\nsweeps = 100",
            "trajectories = 400\nkeep = 400\nsize = 70\nalpha = 1\nsweeps = 1",
            "trajectories = 40\nkeep = 40\nsweeps = 3\ndata = [[1, 2, -4, 1], [-1, 3, 1, -1], [3, -2, 2, "
            "1]]\n"
            "test_data = [[1, 1, 1, 1], [0, 2, 1, -1]]\n[sweep]\nmethod = ['metropolis', 'enumeration']"},
       .default_trajectories = 256,
       .lacks = keys_of_continuous_time()},
      quantities());
}

}  // namespace thermolearn::ising_perceptron

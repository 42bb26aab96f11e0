// The declaration of `learning-coefficient`, and its tests of convergence.
#include "formula/calculus.hpp"
#include "models/learning_coefficient/fit.hpp"
#include "models/learning_coefficient/physics.hpp"

namespace thermolearn::learning_coefficient {
namespace {

constexpr double kLargestRHat = 1.05;

struct Health {
  double r_hat;
  double sample_size;
  bool drifts;
};

class LearningCoefficient : public PlainSystem {
 public:
  explicit LearningCoefficient(const Settings& settings)
      : PlainSystem(settings),
        potential_(settings),
        phases_(settings),
        compiled_(compile(physics_of(potential_, settings))) {}

  [[nodiscard]] StepRule step_rule() const override { return {1, StepRule::Kind::fixed}; }
  [[nodiscard]] KernelChoice kernels() const override { return {.program = compiled_.program}; }
  [[nodiscard]] Workload workload() const override { return {1, compiled_.program->cost()}; }
  /// A float's steps are too coarse in a narrow valley away from 0, or beside a large constant.
  [[nodiscard]] Precision precision(Precision requested) const override {
    const bool may_cancel = settings().choice("potential") > 2 || amount("rank") > 0;
    return sharpness_of(settings()) > (may_cancel ? 1e4 : 1e12) ? Precision::float64 : requested;
  }

  [[nodiscard]] bool has(const std::string& name) const override {
    if (name.find("_fit") != std::string::npos) return settings().values_of("data_size") >= kFewestSizes;
    if (name == "lambda" || name == "multiplicity") return settings().choice("potential") <= 2;
    return name != "free_energy" || !potential_.has_data;
  }

  [[nodiscard]] std::string fault(std::span<const double> moving, double /*time*/) const override {
    std::map<Input, double> position;
    for (int i = 0; i < potential_.dimension(); ++i) position[{Source::variable, i}] = moving[i];
    const std::string term = potential_.has_data ? "" : failing_term(potential_.formula, position);
    return term.empty()
               ? ""
               : fmt::format("the term '{}' of the potential is not finite at a point of the prior", term);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    std::vector<Numbers> theory(timeline.records(), exact_values(settings(), heartbeat));
    for (std::size_t record = 0; record < theory.size() && timeline.time_reached(record) <= phases_.sampling;
         ++record) {
      theory[record].erase("llc");
      theory[record].erase("free_energy");
    }
    return theory;
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& /*steps*/) const override {
    return compiled_.numbers;
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    if (reading.time() <= phases_.sampling) {
      estimates.erase("llc");
      estimates.erase("acceptance_rate");
      return;
    }
    estimates["free_energy"] = free_energy(reading);
    // Only a whole run can tell, and its verdict holds for the running means before it too.
    const std::size_t last = reading.tallies.size() - 1;
    const Reading whole{reading.timeline, reading.tallies, last, reading.theory};
    if (whole.time() < phases_.end || whole.tally().trajectories() == 0) {
      estimates["llc"] = flagged(estimates["llc"], Status::doubtful);
      return;
    }
    const Health of_potential = health(whole, kOfPotential);
    const Health of_distance = health(whole, kOfDistance);
    const double r_hat = std::max(of_potential.r_hat, of_distance.r_hat);
    if (reading.record == last)
      estimates.insert({{"r_hat", {r_hat}}, {"effective_sample_size", {of_potential.sample_size}}});
    if (r_hat <= kLargestRHat && !of_potential.drifts && !of_distance.drifts) return;
    for (const char* name : {"llc", "free_energy"}) {
      if (estimates[name].status != Status::undefined) estimates[name].status = Status::not_converged;
    }
  }

 private:
  /// Split R-hat. Chains with data sets of their own differ for good, so their halves are compared only with
  /// each other.
  [[nodiscard]] Health health(const Reading& reading, int first) const {
    constexpr double kErrors = 5;
    const auto mean = [&](Mixing which) { return reading.mean(first + which).whole; };
    const double centre = std::pow((mean(kFirstHalf) + mean(kSecondHalf)) / 2, 2);
    const double within = mean(kMeanSquare) - mean(kHalvesSquared);
    const double between = mean(kHalvesSquared) - (potential_.has_data ? mean(kHalvesMultiplied) : centre);
    const double of_chains = (mean(kHalvesSquared) + mean(kHalvesMultiplied)) / 2 - centre;
    const Jackknife change = reading.mean(first + kSecondHalf) - reading.mean(first + kFirstHalf);
    return {within > 0 ? std::sqrt(1 + between / within) : HUGE_VAL,
            static_cast<double>(reading.tally().trajectories()) * (mean(kMeanSquare) - centre) / of_chains,
            change.groups == kGroups && std::abs(change.whole) > kErrors * change.error()};
  }

  /// By Jarzynski's equality, which needs the rare small works.
  [[nodiscard]] Estimate free_energy(const Reading& reading) const {
    const double work = reading.mean(kWork).whole;
    const double variance = reading.mean(kWorkSquare).whole - work * work;
    const auto term = static_cast<int>(
        std::clamp<double>(std::round(work / kWorkSpacing), 0, work_terms(potential_.dimension()) - 1));
    const Estimate found = combine([term](double mean) { return kWorkSpacing * term - std::log(mean); },
                                   reading.mean(kFirstTerm + term))
                               .estimate();
    const double log_samples = std::log(reading.tally().trajectories());
    if (std::abs(work - kWorkSpacing * term) > kWorkSpacing / 2 || variance > std::max(1.0, log_samples / 2))
      return flagged(found, Status::not_converged);
    return variance > std::max(1.0, log_samples / 4) ? flagged(found, Status::doubtful) : found;
  }

  Potential potential_;
  Phases phases_;
  Compiled compiled_;
};

std::vector<Parameter> parameters() {
  Parameter potential = choice_key("potential", {"monomial", "reduced-rank", "quadratic"}, "the loss K");
  potential.or_formula = true;
  Parameter steps = clock_key("steps", 100'000, "steps of a chain, of which the second half are samples");
  steps.bounds.lowest = 20;
  return {
      potential,
      number_key("data_size", 1000.0, "examples that the loss stands for", {1, Bounds{}.highest, true}, "n"),
      number_key("beta", "auto", "inverse temperature; auto is 1 / ln(data_size)", kPositive, R"(\beta)"),
      number_key("localization", 1.0, "precision of the Gaussian prior around the center", kPositive,
                 R"(\gamma)"),
      {.name = "exponents",
       .kind = Kind::list,
       .default_value = std::vector<double>{1, 1},
       .help = "monomial: half the power of each coordinate",
       .bounds = {1, 8}},
      count_key("inputs", 2, "reduced-rank: inputs", {1, 64}, "M"),
      count_key("hidden", 2, "reduced-rank: hidden units", {1, 64}, "H"),
      count_key("outputs", 2, "reduced-rank: outputs", {1, 64}, "N"),
      count_key("rank", 0, "reduced-rank: the true rank", {0, 64}, "r"),
      count_key("size", 4, "quadratic: coordinates", {1, kMostCoordinates}, "d"),
      {"sampled", Kind::flag, false, "quadratic: whether each chain has the loss of a random data set"},
      {"coordinates", Kind::names, std::vector<std::string>{"w1", "w2"}, "a formula's names for them"},
      {.name = "center",
       .kind = Kind::list,
       .default_value = std::vector<double>{0, 0},
       .help = "a formula's minimum, if it is not at 0",
       .bounds = kAnyNumber,
       .optional = true},
      steps,
      number_key("step", 0.2, "first step, over the curvature; it is tuned from there", kPositive, "h")};
}

}  // namespace

Model declare() {
  using enum Observable::Role;
  return plain_model<LearningCoefficient>(
      {.name = "learning-coefficient",
       .summary =
           "the local learning coefficient of a singular loss, from chains that are checked for convergence",
       .parameters = parameters(),
       .checks =
           {"trajectories = 300\nkeep = 300\nrecords = 2\nsteps = 600\npotential = 'quadratic'\nsize = 2",
            // A GPU takes its steps in stages.
            "trajectories = 300\nkeep = 300\nrecords = 2\nsteps = 600\npotential = 'quadratic'\nsize = 20"},
       .default_trajectories = 1024,
       .lacks = keys_of_continuous_time(),
       .across_points = add_fits},
      {{{"llc", "local learning coefficient at this data size", "1", R"(n \beta \langle K \rangle)",
         headline},
        kCoefficient},
       {{"free_energy", "minus the logarithm of the partition function", "nat", "F", headline}},
       {{"acceptance_rate", "share of the sampling steps that were accepted", "1", "a", diagnostic, true},
        kAcceptance},
       {{"tuned_step", "step after tuning, over the curvature", "1", "h", diagnostic}, kStep},
       {{"r_hat", "split R-hat, of the loss or of the distance from the center", "1", R"(\hat{R})",
         diagnostic, true}},
       {{"effective_sample_size", "independent samples of the loss", "1", R"(n_\mathrm{eff})", diagnostic,
         true}},
       {{"lambda", "learning coefficient", "1", R"(\lambda)", theory_only, true}},
       {{"multiplicity", "multiplicity of the learning coefficient", "1", "m", theory_only, true}},
       {{"lambda_fit", "learning coefficient, fitted over the data sizes", "1", R"(\lambda)", diagnostic,
         true}},
       {{"lambda_fit_stderr", "standard error of lambda_fit", "1", "", diagnostic, true}},
       {{"multiplicity_fit", "multiplicity, fitted over the data sizes", "1", "m", diagnostic, true}},
       {{"multiplicity_fit_stderr", "range of the multiplicities that fit about as well", "1", "", diagnostic,
         true}}});
}

}  // namespace thermolearn::learning_coefficient

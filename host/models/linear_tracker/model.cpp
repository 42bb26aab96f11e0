// The declaration of `linear-tracker`.
#include "models/linear_tracker/physics.hpp"

namespace thermolearn::linear_tracker {
namespace {

class LinearTracker : public PlainSystem {
 public:
  explicit LinearTracker(const Settings& settings)
      : PlainSystem(settings),
        tracker_(settings),
        program_(compile(physics_of(tracker_, step_rule().dt)).program) {}

  [[nodiscard]] StepRule step_rule() const override {
    return {4e-3 / fastest_rate(), StepRule::Kind::modelled};
  }
  [[nodiscard]] KernelChoice kernels() const override { return {.program = program_}; }
  [[nodiscard]] Workload workload() const override { return {1, program_->cost()}; }

  void check_numerics(const Timeline& timeline, Precision precision) const override {
    require_short(timeline);
    require_resolved(3 * std::abs(tracker_.gain) * std::sqrt(tracker_.teacher_variance),
                     std::sqrt(2 * tracker_.temperature * timeline.dt()), precision);
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    require_short(timeline);
    exact_ = chain_theory(tracker_, timeline, heartbeat);
    std::vector<Numbers> theory;
    for (const Numbers& limit : continuum_theory(tracker_, timeline, heartbeat)) {
      Numbers& now = theory.emplace_back(exact_[theory.size()].numbers);
      for (const auto& [name, value] : limit) now[name + "_continuum"] = value;
    }
    return theory;
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    return compile(physics_of(tracker_, steps.dt())).numbers;
  }

  void plan(RecordPlan& plan, std::optional<std::size_t> record) const override {
    if (record) plan.data = {exact_[*record].numbers.at("learned")};
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    const std::array means{reading.mean(kTeacherSquare), reading.mean(kProduct), reading.mean(kWeightSquare),
                           reading.mean(kFilterError)};
    const auto implied = [&](auto pick) {
      return implied_by({pick(means[0]), pick(means[1]), pick(means[2]), pick(means[3])},
                        exact_[reading.record].filter_variance, tracker_, reading.timeline.dt());
    };
    std::map<std::string, Jackknife> all;
    for (const auto& [name, value] : implied([](const Jackknife& mean) { return mean.whole; }))
      all[name] = {value, {}, means[0].groups};
    for (int group = 0; group < means[0].groups; ++group) {
      for (const auto& [name, value] :
           implied([group](const Jackknife& mean) { return mean.without[group]; }))
        all[name].without[group] = value;
    }
    for (const auto& [name, jackknife] : all) estimates[name] = jackknife.estimate();
    estimates["efficiency"] = ratio(all["information_flow"] * tracker_.temperature, all["heat_rate"]);
    estimates["sensory_capacity"] = ratio(all["information_flow"], all["transfer_entropy_rate"]);
  }

 private:
  [[nodiscard]] double fastest_rate() const { return std::max(tracker_.stiffness, tracker_.teacher_rate); }

  void require_short(const Timeline& timeline) const {
    if (timeline.dt() * fastest_rate() < 1) return;
    settings().refuse(
        "dt", fmt::format("dt = {} overshoots: it must be below {:.4g}", timeline.dt(), 1 / fastest_rate()),
        "Leave dt unset, or shorten it.");
  }

  Tracker tracker_;
  std::shared_ptr<const Program> program_;
  std::vector<Exact> exact_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  std::vector<Quantity> quantities{
      {{"var_teacher", "variance of the teacher", "weight^2", R"(\langle B^2 \rangle)"}, kTeacherSquare},
      {{"covariance", "covariance of weight and teacher", "weight^2", R"(\langle wB \rangle)"}, kProduct},
      {{"var_weight", "variance of the weight", "weight^2", R"(\langle w^2 \rangle)"}, kWeightSquare},
      {{"mutual_information", "information between weight and teacher", "nat", "I(w:B)"}},
      {{"entropy_change", "change of the weight's entropy", "nat", R"(\Delta S)"}},
      {{"heat", "heat into the bath", "energy", "q"}, kHeat, true},
      {{"learned", "information that the weight's moves have gained", "nat", R"(\int l\,dt)"}, kLearned},
      {{"transfer_entropy", "transfer entropy from teacher to weight", "nat", R"(\theta)"}, kTransferEntropy},
      {{"heat_rate", "heat per time", "energy/time", R"(\dot{q})", headline}},
      {{"information_flow", "information that the weight gains per time", "nat/time", "l", headline}},
      {{"transfer_entropy_rate", "transfer entropy per time", "nat/time", R"(\dot{\theta})"}},
      {{"efficiency", "temperature times information flow over heat rate", "1", R"(\eta)", headline}},
      {{"sensory_capacity", "information flow over transfer entropy rate", "1", "C", headline}}};
  for (std::size_t i = 0, count = quantities.size(); i < count; ++i)
    quantities.push_back(other_theory_of(quantities[i], "_continuum", "as dt goes to 0"));
  return plain_model<LinearTracker>(
      {.name = "linear-tracker",
       .summary = "a weight follows a drifting teacher: information flow, transfer entropy and their cost",
       .parameters = {number_key("stiffness", 4.0, "spring constant of the weight", kPositive, "k"),
                      number_key("gain", 1.0, "the trap's centre per teacher", kAnyNumber, "g"),
                      number_key("teacher_rate", 1.0, "rate at which the teacher forgets", kPositive, "a"),
                      number_key("teacher_variance", 1.0, "its stationary variance", kPositive, "s"),
                      number_key("temperature", 1.0, "temperature of the bath", kPositive, "T"),
                      common_key("duration", 4.0)},
       .checks =
           {"trajectories = 20011\nkeep = 300\ndt = 0.01\ntimes = [0.1, 0.6]\n[sweep]\nstiffness = [1, 4]"},
       .default_trajectories = 200'000,
       .lacks = {"relax_time", "integrator", "step_bias"}},
      std::move(quantities));
}

}  // namespace thermolearn::linear_tracker

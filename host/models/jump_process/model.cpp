// The declaration of `jump-process`, and its jumps as the kernels' alias tables.
#include <bit>

#include "analysis/exponential_average.hpp"
#include "models/data_set.hpp"
#include "models/jump_process/theory.hpp"

namespace thermolearn::jump_process {
namespace {

/// Lanes wait for each other at the end of a step, and a step's sums are in the run's precision.
constexpr double kJumpsPerStep = 256;

/// The fewest steps that put each record on a whole one, or else enough to come close.
double steps_between_records(const Settings& settings) {
  if (!settings.has("times")) return std::max(1.0, settings.amount("records") - 1);
  constexpr int kMostSteps = 100'000;
  const double duration = duration_of(settings);
  const auto fits = [&](int steps) {
    return std::ranges::all_of(settings.list("times"), [&](double time) {
      return std::abs(std::remainder(time / duration * steps, 1)) < 1e-9;
    });
  };
  int steps = 1;
  while (steps < kMostSteps && !fits(steps)) ++steps;
  return steps;
}

/// Walker's: a column of a state holds two of its jumps, and each column is equally likely.
struct AliasTables {
  AliasTables(const Chain& chain, std::size_t columns) {
    for (std::size_t first = 0, end = 0; first < chain.jumps.size(); first = end) {
      const int state = chain.jumps[first].from;
      Vector left(columns);  // of each jump's probability, in columns
      for (; end < chain.jumps.size() && chain.jumps[end].from == state; ++end)
        left[end - first] = chain.jumps[end].rate / chain.exit_rates[state] * static_cast<double>(columns);
      std::array<std::vector<std::size_t>, 2> by_size;
      for (std::size_t i = 0; i < columns; ++i) by_size[left[i] >= 1 ? 1 : 0].push_back(i);
      for (auto& [small, large] = by_size; !small.empty() || !large.empty();) {
        auto& source = small.empty() ? large : small;
        const std::size_t own = source.back();
        source.pop_back();
        const std::size_t filler = large.empty() || left[own] >= 1 ? own : large.back();
        add_column(filler == own ? 0 : left[own], std::min(first + own, end - 1),
                   std::min(first + filler, end - 1));
        if (filler == own || (left[filler] -= 1 - left[own]) >= 1) continue;
        large.pop_back();
        small.push_back(filler);
      }
    }
  }

  /// Uniform numbers are finest near 0, so the rarer jump goes first.
  void add_column(double share, std::size_t jump, std::size_t other) {
    first_shares.push_back(std::min(share, 1 - share));
    jumps.insert(jumps.end(), {share <= 0.5 ? jump : other, share <= 0.5 ? other : jump});
  }

  Vector first_shares;
  std::vector<std::size_t> jumps;
};

class JumpProcess : public PlainSystem {
 public:
  explicit JumpProcess(const Settings& settings) : PlainSystem(settings) {
    for (const char* key : {"rates", "weights"}) {
      if (settings.has(key))
        add_fingerprint(fingerprints_, key, *matrices_.emplace_back(matrix_of(settings, key)));
    }
    const Chain chain(settings);
    std::vector<std::size_t> degrees(chain.states);
    for (const Jump& jump : chain.jumps) ++degrees[jump.from];
    columns_ = std::bit_ceil(std::max<std::size_t>(2, std::ranges::max(degrees)));
    cells_ = columns_ * chain.states;
    has_best_ = chain.jumps.size() <= 2 * kMostEdges;
    most_jumps_ = chain.fastest_exit() * duration_of(settings);
    const double between_records = steps_between_records(settings);
    steps_ = between_records * std::ceil(most_jumps_ / kJumpsPerStep / between_records);
  }

  [[nodiscard]] StepRule step_rule() const override {
    return {duration_of(settings()) / steps_, StepRule::Kind::fixed};
  }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>}; }
  [[nodiscard]] Workload workload() const override { return {1, 2 + 20 * most_jumps_ / steps_}; }
  [[nodiscard]] Attributes fingerprints() const override { return fingerprints_; }
  [[nodiscard]] std::size_t table_numbers() const override { return 12 * cells_; }
  [[nodiscard]] bool has(const std::string& name) const override {
    return has_best_ || !name.starts_with("best_bound");
  }
  [[nodiscard]] std::string note() const override {
    return has_best_ ? "" : fmt::format("best_bound is left out above {} edges", kMostEdges);
  }

  void check_numerics(const Timeline& /*timeline*/, Precision /*precision*/) const override {
    if (most_jumps_ <= 1e9) return;
    settings().refuse(
        "duration",
        fmt::format("duration times the fastest exit rate is {:.3g}, and may be 1e9", most_jumps_),
        "Run more trajectories for a shorter time.");
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    Chain& chain = chain_.emplace(settings());
    chain.settle(settings(), heartbeat);
    Vector times(timeline.records());
    for (std::size_t record = 0; record < times.size(); ++record)
      times[record] = timeline.time_reached(record);
    const std::vector<SquareMatrix> variances = covariance_rates(chain, {chain.current}, times, heartbeat);
    const Vector generating = generating_rates(chain, number("tilt"), times, heartbeat);
    const std::vector<BestCurrent> best =
        has_best_ ? best_currents(chain, times, heartbeat) : std::vector<BestCurrent>{};
    best_ = has_best_ ? best[times.size() - 1].weights : Current(chain.jumps.size());
    distribution_ = {chain, times, std::sqrt(variances[times.size() - 1](0, 0) * times.back()), heartbeat};

    const double rate = chain.mean_rate(chain.current);
    const double best_rate = chain.mean_rate(best_);
    const double produced = chain.mean_rate(chain.entropy);
    const double activity = inner(chain.stationary, chain.exit_rates);
    std::vector<Numbers> theory;
    for (const double time : times) {
      const std::size_t record = theory.size();
      Numbers& now = theory.emplace_back(Numbers{{"current", rate * time},
                                                 {"entropy_production", produced * time},
                                                 {"current_rate", rate},
                                                 {"entropy_production_rate", produced},
                                                 {"activity", activity}});
      for (const auto& [suffix, index] :
           {std::pair(std::string(), record), std::pair(std::string("_long_time"), times.size())}) {
        const double bound = 2 * rate * rate / variances[index](0, 0);
        now.insert({{"variance_rate" + suffix, variances[index](0, 0)},
                    {"tur_bound" + suffix, bound},
                    {"scgf" + suffix, generating[index]},
                    {"tur_ratio" + suffix, produced > 0 ? bound / produced : kNaN},
                    {"best_bound" + suffix, has_best_ ? best[index].bound : kNaN}});
      }
      const double growth = std::isfinite(generating[record]) ? generating[record] : generating.back();
      records_.push_back({rate * time, best_rate * time, std::isfinite(growth) ? growth * time : 0});
    }
    return theory;
  }

  [[nodiscard]] Vector parameters(const Timeline& steps) const override {
    const Chain& chain = *chain_;
    const AliasTables alias(chain, columns_);
    Vector numbers = as_numbers(Parameters{});
    Vector below(chain.states);
    Vector waits(chain.states);
    for (int state = 0; state < chain.states; ++state) {
      if (state > 0) below[state] = below[state - 1] + chain.stationary[state - 1];
      waits[state] = std::min(1e30, 1 / (chain.exit_rates[state] * steps.dt()));
    }
    Vector cells;
    Vector best;
    for (std::size_t cell = 0; cell < cells_; ++cell) {
      const std::size_t first = alias.jumps[2 * cell];
      const std::size_t second = alias.jumps[2 * cell + 1];
      const std::array targets{chain.jumps[first].to, chain.jumps[second].to};
      cells.insert(cells.end(), {alias.first_shares[cell], targets[0] + targets[1] / double{kMostStates},
                                 waits[targets[0]], waits[targets[1]], chain.current[first],
                                 chain.current[second], chain.entropy[first], chain.entropy[second]});
      if (has_best_) best.insert(best.end(), {best_[first], best_[second]});
    }
    Vector few(cells_ <= kFewCells ? kEntries * kFewCells : 0);
    for (std::size_t i = 0; i < cells.size() && !few.empty(); ++i)
      few[i % kEntries * kFewCells + i / kEntries] = cells[i];
    const Parameters head{static_cast<double>(chain.states),
                          static_cast<double>(columns_),
                          std::log2(columns_),
                          number("tilt"),
                          append_table(numbers, below),
                          append_table(numbers, waits),
                          append_table(numbers, cells),
                          few.empty() ? 0 : append_table(numbers, few),
                          has_best_ ? append_table(numbers, best) : 0};
    return headed_by(head, std::move(numbers));
  }

  void plan(RecordPlan& plan, std::optional<std::size_t> record) const override {
    plan.data = as_numbers(record ? records_[*record] : Record{});
    plan.histograms = {exponent_binning(kExponent)};
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    const double time = reading.time();
    if (time == 0) return;
    const Record& expected = records_[reading.record];
    const auto variance_of = [&](int value, double centre) {
      return combine(
          [centre](double square, double mean) { return square - (mean - centre) * (mean - centre); },
          reading.mean(value + 1), reading.mean(value));
    };
    const auto twice_square = [&](int value) {
      return combine([time](double mean) { return 2 * mean * mean / time; }, reading.mean(value));
    };
    const Jackknife variance = variance_of(kCurrent, expected.current);
    const Jackknife produced = reading.mean(kEntropy) * (1 / time);
    estimates["current_rate"] = (reading.mean(kCurrent) * (1 / time)).estimate();
    estimates["entropy_production_rate"] = produced.estimate();
    estimates["activity"] = (reading.mean(kJumps) * (1 / time)).estimate();
    estimates["variance_rate"] = (variance * (1 / time)).estimate();
    estimates["tur_bound"] = ratio(twice_square(kCurrent), variance);
    estimates["tur_ratio"] = ratio(twice_square(kCurrent), combine(std::multiplies<>(), variance, produced));
    if (reading.record + 1 == records_.size())
      estimates["best_bound"] = ratio(twice_square(kBest), variance_of(kBest, expected.best_current));
    const Jackknife generating = combine(
        [&](double mean) { return (expected.log_generating + std::log(mean)) / time; }, reading.mean(kTerm));
    Estimate& scgf = estimates["scgf"] =
        flagged(generating.estimate(), reading.exponential_mean(kTerm, 0).status);
    if (scgf.status == Status::not_converged) scgf.error = kNaN;
  }

  [[nodiscard]] double lattice(int value) const override {
    return value == kCurrent ? distribution_.spacing() : 0;
  }
  [[nodiscard]] double density(int value, std::size_t record, double x) const override {
    return value == kCurrent ? distribution_.density(record, x) : kNaN;
  }

 private:
  std::vector<std::shared_ptr<const Table>> matrices_;  // held, so that they are read once
  Attributes fingerprints_;
  std::size_t columns_;
  std::size_t cells_;
  bool has_best_;
  double most_jumps_;
  double steps_;
  std::optional<Chain> chain_;
  Current best_;
  LatticeDistribution distribution_;
  std::vector<Record> records_;
};

std::vector<Parameter> parameters() {
  std::vector<Parameter> keys{
      choice_key("preset", {"learner", "ring"}, "a weight that follows a flipping teacher, or a driven ring"),
      number_key("weight_rate", 2.0, "learner: rate at which an uncoupled weight flips", kPositive),
      number_key("teacher_rate", 1.0, "learner: rate at which the teacher flips", kPositive),
      number_key("coupling", 1.0, "learner: field of the teacher on the weight", {-30, 30}, "J"),
      count_key("states", 3, "ring: its states", {3, kMostStates}),
      number_key("forward", 2.0, "ring: rate of a step forward", kPositive),
      number_key("backward", 1.0, "ring: rate of a step back", kPositive)};
  for (Parameter& key : keys) key.unless = "rates";
  keys.insert(keys.end(),
              {{.name = "rates",
                .kind = Kind::table,
                .default_value = Table(2, {0, 2, 1, 0}),
                .help = "your own, from row to column; listed, or in a file",
                .optional = true},
               {.name = "weights",
                .kind = Kind::table,
                .default_value = Table(2, {0, 1, -1, 0}),
                .help = "what each jump adds to the current",
                .optional = true},
               number_key("tilt", -0.25, "argument of the cumulant generating function", kAnyNumber, "x"),
               common_key("duration", 1.0)});
  return keys;
}

}  // namespace

Model declare() {
  using enum Observable::Role;
  std::vector<Quantity> quantities{
      {{"current", "integrated current", "1", "J"}, kCurrent, true},
      {{"entropy_production", "entropy produced", "nat", R"(\sigma)"}, kEntropy, true},
      {{"current_rate", "current per time", "1/time", "j", headline}},
      {{"entropy_production_rate", "entropy produced per time", "nat/time", R"(\dot{\sigma})", headline}},
      {{"activity", "jumps per time", "1/time", "A"}},
      {{"variance_rate", "variance of the current per time", "1/time", R"(\mathrm{var}\,J / t)"}},
      {{"tur_bound", "dissipation inferred from the current", "nat/time", R"(2 j^2 t / \mathrm{var}\,J)",
        headline}},
      {{"tur_ratio", "share of the dissipation that the current reveals", "1", R"(\eta_\mathrm{TUR})",
        headline}},
      {{"best_bound", "most dissipation inferred from any current", "nat/time",
        R"(\max 2 j^2 t / \mathrm{var}\,J)"}},
      {{"scgf", "cumulant generating function of the current, per time", "1/time",
        R"(\ln \langle e^{xJ} \rangle / t)"}}};
  for (std::size_t i = 5, count = quantities.size(); i < count; ++i)
    quantities.push_back(other_theory_of(quantities[i], "_long_time", "at infinite time"));
  const std::string check = "trajectories = 20011\nkeep = 300\nrecords = 3\n";
  return plain_model<JumpProcess>(
      {.name = "jump-process",
       .summary = "a Markov jump process, preset or your own: currents, their fluctuations and uncertainty "
                  "relations",
       .parameters = parameters(),
       .checks = {check + "states = 40\n[sweep]\npreset = ['learner', 'ring']",
                  check + "rates = [[0, 3, 0.5, 1], [1, 0, 2, 0], [2, 0.4, 0, 1.5], [2.5, 0, 0.3, 0]]"},
       .lacks = {"relax_time", "dt", "integrator", "step_bias"}},
      std::move(quantities));
}

}  // namespace thermolearn::jump_process

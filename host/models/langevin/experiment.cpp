// From the exact states and from the tallies to the statistics that the observables are made of.
#include "models/langevin/experiment.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <Eigen/LU>
#include <numbers>

#include "analysis/bennett.hpp"
#include "analysis/exponential_average.hpp"
#include "analysis/grid_entropy.hpp"
#include "models/langevin/physics.hpp"
#include "models/langevin/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::langevin {
namespace {

constexpr int kLineBins = 512;
constexpr int kPlaneBins = 64;
constexpr int kWorkBins = 2048;

enum Histogram { kIftExponents, kJarzynskiExponents, kFirstOfPositions };

bool bins_pairs(const Setup& setup) { return setup.theory == Theory::none && setup.has_informations(); }

class LangevinExperiment final : public Experiment {
 public:
  LangevinExperiment(Setup setup, std::shared_ptr<const std::vector<Definition>> definitions,
                     const Timeline& timeline, const Heartbeat& heartbeat)
      : setup_(std::move(setup)),
        layout_(setup_.layout),
        definitions_(std::move(definitions)),
        heartbeat_(heartbeat),
        times_{0} {
    for (std::size_t record = 0; record < timeline.records(); ++record)
      times_.push_back(timeline.time_reached(record));
    last_equilibrium_ = last_equilibrium(setup_, times_.back());
    has_gaussian_work_ = setup_.theory == Theory::moments && only_moves_the_trap();
    exact_ = setup_.theory == Theory::moments         ? solve_moments(setup_, times_, heartbeat)
             : setup_.theory == Theory::fokker_planck ? solve_fokker_planck(setup_, times_, heartbeat)
                                                      : std::vector(times_.size(), ExactState(layout_));
    for (const double time : times_) {
      heartbeat(0);
      const bool known = setup_.has_free_energy() && setup_.start.kind != Start::Kind::sampled;
      const std::optional<Start> then = !known ? std::nullopt
                                        : setup_.problem.is_autonomous()
                                            ? setup_.start
                                            : Start::equilibrium(setup_.problem, time);
      free_energy_changes_.push_back(then ? then->free_energy - setup_.start.free_energy : kNaN);
    }
    if (setup_.start.kind != Start::Kind::sampled) return;
    mala_ = tune_mala(setup_.problem, setup_.start, setup_.settings, heartbeat);
    if (last_equilibrium_)
      reversed_mala_ = tune_mala(setup_.problem, *last_equilibrium_, setup_.settings, heartbeat);
  }

  [[nodiscard]] std::vector<double> theory(std::size_t record) const override {
    std::vector<double> values;
    for (const Estimate& exact :
         observe(exact_statistics(0), exact_statistics(record), exact_statistics(record + 1)))
      values.push_back(exact.value);
    return values;
  }

  [[nodiscard]] double theory_density(int value, std::size_t record, int /*label*/, double x) const override {
    const ExactState& exact = exact_[record + 1];
    if (exact.log_density.empty()) return kNaN;
    if (setup_.theory == Theory::fokker_planck) {
      const double period = setup_.problem.periods.front()->value;
      return value != Layout::position(0)             ? kNaN
             : period > 0 && std::abs(x) > period / 2 ? 0
                                                      : density_at(exact.log_density, x);
    }
    if (value < layout_.dimension)
      return gaussian_density(x, exact.means[value], exact.means[layout_.square(value)]);
    const double work = exact.means[layout_.of(Total::work)];
    const double variance = exact.means[layout_.of(Total::work_square)];
    if (!(variance > 0) || !has_gaussian_work_) return kNaN;
    if (value == layout_.of(Total::work)) return gaussian_density(x, work, variance);
    // By Crooks' theorem.
    const bool reversed = value == layout_.of(Total::reversed_work) && record + 2 == times_.size();
    return reversed ? gaussian_density(x, work - variance / setup_.problem.temperature(0, 0), variance)
                    : kNaN;
  }

  [[nodiscard]] bool measures(int value, std::size_t record) const override {
    const bool needs_density =
        value >= layout_.of(Total::entropy_change) && value <= layout_.of(Total::ift_term_square);
    return has_value(setup_, value) && !(needs_density && exact_[record + 1].log_density.empty());
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    require_resolved(steps.dt());
    return compile(physics_of(setup_, last_equilibrium_, {steps.dt(), times_.back(), mala_, reversed_mala_}))
        .numbers;
  }

  [[nodiscard]] RecordPlan record_plan(const Timeline& steps,
                                       std::optional<std::size_t> record) const override {
    const std::size_t index = record ? *record + 1 : 0;
    RecordPlan plan{record ? steps.step(*record) : 0, shifts(index),
                    estimators_histograms(setup_, index + 1 == times_.size())};
    if (!setup_.has_stochastic_entropy()) return plan;
    std::vector<double> density = exact_[index].log_density;
    // Where the theory failed, the kernels still need something to read.
    if (density.empty()) {
      density = setup_.theory == Theory::moments
                    ? gaussian_numbers(setup_.start.mean, setup_.start.covariance)
                    : std::vector<double>{0, 1, 0, 1, 0, 0};
    }
    plan.data.insert(plan.data.end(), density.begin(), density.end());
    return plan;
  }

  [[nodiscard]] std::vector<std::vector<Estimate>> estimates(const PointPlan& plan,
                                                             const PointTally& tally) const override {
    const std::size_t missing = times_.size() - tally.size();  // 1 if the first record is the start itself
    std::vector<Statistics> measured(tally.size());
    tbb::parallel_for(std::size_t{0}, tally.size(), [&](std::size_t i) {
      heartbeat_(0);
      measured[i] = measure(i + missing, plan.records[i], tally[i]);
    });
    std::vector<std::vector<Estimate>> all;
    for (std::size_t i = 1 - missing; i < tally.size(); ++i)
      all.push_back(observe(measured.front(), measured[i > 0 ? i - 1 : 0], measured[i]));
    return all;
  }

 private:
  [[nodiscard]] std::vector<Estimate> observe(const Statistics& first, const Statistics& before,
                                              const Statistics& now) const {
    std::vector<Estimate> all;
    for (const Definition& definition : *definitions_)
      all.push_back(definition.applies(setup_) ? definition.estimate({setup_, first, before, now})
                                               : Estimate{});
    return all;
  }

  [[nodiscard]] bool only_moves_the_trap() const {
    if (degree_in(derivative(setup_.problem.potential, kTime), Source::variable) > 1) return false;
    const Eigen::MatrixXd first = linear_force(setup_.problem, 0).matrix;
    const std::vector<double> breaks = breaks_in({setup_.problem.potential}, kTime, 0, times_.back());
    const auto differs = [&](double time) { return linear_force(setup_.problem, time).matrix != first; };
    return std::ranges::none_of(breaks, differs) && !differs(times_.back() / 2) && !differs(times_.back());
  }

  /// Squares are taken about the theory's means, where there are any, so that a float keeps their digits.
  [[nodiscard]] std::vector<double> shifts(std::size_t index) const {
    const auto& means = exact_[index].means;
    std::vector<double> data{times_[index], means[layout_.of(Total::work)], free_energy_changes_[index]};
    data.insert(data.end(), means.begin(), means.begin() + layout_.dimension);
    for (double& datum : data) datum = std::isfinite(datum) ? static_cast<float>(datum) : 0;
    data[Layout::kRecordTime] = times_[index];
    return data;
  }

  void require_resolved(double dt) const {
    const bool single = setup_.settings.word("precision") == "single";
    for (int n = 0; n < layout_.dimension; ++n) {
      for (std::size_t index = 0; index < times_.size(); ++index) {
        const auto& means = exact_[index].means;
        const double reach = setup_.problem.on_ring(n)
                                 ? setup_.problem.periods[n]->value / 2
                                 : std::abs(means[n]) + 5 * std::sqrt(means[layout_.square(n)]);
        const double in_kicks = reach / std::sqrt(2 * dt * setup_.problem.temperature(n, times_[index]));
        if (!(in_kicks > (single ? 0x1p19 : 0x1p46))) continue;
        setup_.settings.refuse(
            "precision",
            fmt::format("{} grows to {:.2g} times the noise of one step, which this precision cannot resolve",
                        setup_.problem.names[n], in_kicks),
            single ? "Set precision = \"double\"." : "Shorten the run, or raise temperature or dt.");
      }
    }
  }

  void add_gaussian_entropies(Statistics& statistics) const {
    for (const auto& pair : layout_.pairs) {
      statistics.informations.push_back(
          of_moments(layout_, statistics, [pair](const auto& /*mean*/, const Eigen::MatrixXd& covariance) {
            const auto [n, m] = pair;
            return -std::log1p(-covariance(n, m) * covariance(n, m) / (covariance(n, n) * covariance(m, m))) /
                   2;
          }));
    }
    if (layout_.pairs.empty()) return;
    statistics.entropy =
        of_moments(layout_, statistics, [](const auto& /*mean*/, const Eigen::MatrixXd& covariance) {
          return std::log((2 * std::numbers::pi * std::numbers::e * covariance).determinant()) / 2;
        });
  }

  [[nodiscard]] Statistics exact_statistics(std::size_t index) const {
    const ExactState& exact = exact_[index];
    Statistics statistics{.time = times_[index], .means = {}, .informations = {}};
    for (int value = 0; value < layout_.values(); ++value) statistics.means.push_back({exact.means[value]});
    add_gaussian_entropies(statistics);
    statistics.entropy = {exact.entropy()};
    const auto total = [&](Total which) -> double& { return statistics.means[layout_.of(which)].whole; };
    total(Total::entropy_change) = exact.entropy() - exact_.front().entropy();
    total(Total::entropy_production) = total(Total::entropy_change) + total(Total::bath_entropy);
    if (setup_.problem.is_balanced()) total(Total::excess) = total(Total::bath_entropy);
    statistics.ift.value = 1;
    statistics.jarzynski.value = free_energy_changes_[index];
    if (index + 1 == times_.size()) statistics.bennett.value = free_energy_changes_[index];
    return statistics;
  }

  [[nodiscard]] Statistics measure(std::size_t index, const RecordPlan& plan,
                                   const RecordTally& tally) const {
    Statistics statistics{.time = times_[index],
                          .means = {},
                          .informations = {},
                          .r_hat = std::max(mala_.r_hat, reversed_mala_.r_hat)};
    auto& means = statistics.means;
    for (int value = 0; value < layout_.values(); ++value)
      means.push_back(measures(value, std::max<std::size_t>(index, 1) - 1) ? mean_of(tally, value)
                                                                           : mean_of(tally, value) * kNaN);

    const double count = statistics.trajectories = static_cast<double>(tally.trajectories());
    const auto centre = [&](int product, int first, int first_shift, int second, int second_shift) {
      const auto covariance = [&](double mean_product, double a, double b) {
        return (mean_product - (a - plan.data[first_shift]) * (b - plan.data[second_shift])) * count /
               (count - 1);
      };
      means[product] = combine(covariance, means[product], means[first], means[second]);
    };
    const auto centre_positions = [&](int product, int n, int m) {
      centre(product, n, Layout::kFirstPositionShift + n, m, Layout::kFirstPositionShift + m);
    };
    const int work = layout_.of(Total::work);
    centre(layout_.of(Total::work_square), work, Layout::kWorkShift, work, Layout::kWorkShift);
    for (int n = 0; n < layout_.dimension; ++n) centre_positions(layout_.square(n), n, n);
    for (std::size_t pair = 0; pair < layout_.pairs.size(); ++pair)
      centre_positions(layout_.product(pair), layout_.pairs[pair].first, layout_.pairs[pair].second);

    const bool on_a_point =
        times_[index] == 0 && setup_.start.kind == Start::Kind::gaussian && !setup_.start.has_density();
    if (on_a_point) {
      statistics.informations.assign(layout_.pairs.size(), {kNaN});
    } else {
      measure_entropies(statistics, plan, tally);
    }
    measure_averages(statistics, plan, tally, index + 1 == times_.size());
    // No test on a sample can see events too rare to be in it, such as a failed erasure. The exact value can.
    constexpr double kErrors = 5;
    if (statistics.jarzynski.value - free_energy_changes_[index] > kErrors * statistics.jarzynski.error)
      statistics.jarzynski = {statistics.jarzynski.value, kNaN, Status::not_converged};
    if (1 - statistics.ift.value > kErrors * statistics.ift.error)
      statistics.ift = {statistics.ift.value, kNaN, Status::not_converged};
    return statistics;
  }

  void measure_entropies(Statistics& statistics, const RecordPlan& plan, const RecordTally& tally) const {
    const std::size_t histograms = layout_.dimension == 1 ? 1 : bins_pairs(setup_) ? layout_.pairs.size() : 0;
    if (histograms == 0) {
      add_gaussian_entropies(statistics);
      // What sampling adds to the information of independent coordinates.
      statistics.least_information_error = 1 / static_cast<double>(tally.trajectories());
    }
    for (std::size_t i = kFirstOfPositions; i < kFirstOfPositions + histograms; ++i) {
      const GridEntropies found = grid_entropies(plan.histograms[i], tally.counts[i], tally.group_sizes);
      if (layout_.dimension <= 2) statistics.entropy = found.joint;
      statistics.informations.push_back(found.information);
      statistics.binned = std::max(statistics.binned, found.status);
      statistics.least_information_error = found.least_information_error;
    }
  }

  void measure_averages(Statistics& statistics, const RecordPlan& plan, const RecordTally& tally,
                        bool last) const {
    const auto total = [&](Total which) { return statistics.means[layout_.of(which)]; };
    if (!std::isnan(total(Total::ift_term).whole)) {
      const ExponentialAverage ift = exponential_average(
          total(Total::ift_term), total(Total::ift_term_square).whole, tally.counts[kIftExponents]);
      statistics.ift = ift.mean;
      statistics.ift_sample_size = ift.sample_size;
      statistics.ift_tail_index = ift.tail_index;
    }
    if (!setup_.has_free_energy()) return;
    const double temperature = setup_.problem.temperature(0, 0);
    const Estimate average =
        exponential_average(total(Total::jarzynski_term), total(Total::jarzynski_term_square).whole,
                            tally.counts[kJarzynskiExponents])
            .mean;
    statistics.jarzynski =
        combine(
            [&](double mean) { return plan.data[Layout::kFreeEnergyShift] - temperature * std::log(mean); },
            total(Total::jarzynski_term))
            .estimate();
    statistics.jarzynski.status = average.status;
    if (std::isnan(average.error)) statistics.jarzynski.error = kNaN;
    if (!last || !setup_.problem.reversed) return;
    const std::size_t forward = estimators_histograms(setup_, false).size();
    statistics.bennett = bennett_free_energy({plan.histograms[forward], tally.counts[forward]},
                                             {plan.histograms[forward + 1], tally.counts[forward + 1]},
                                             temperature, groups_in(tally.group_sizes));
  }

  Setup setup_;
  const Layout& layout_;
  std::shared_ptr<const std::vector<Definition>> definitions_;
  Heartbeat heartbeat_;
  std::vector<double> times_;  // the start, then the records; so are the next two
  std::vector<ExactState> exact_;
  std::vector<double> free_energy_changes_;
  bool has_gaussian_work_ = false;
  std::optional<Start> last_equilibrium_;
  MalaTuning mala_;
  MalaTuning reversed_mala_;
};

}  // namespace

std::optional<Start> last_equilibrium(const Setup& setup, double end_time) {
  if (!setup.problem.reversed) return std::nullopt;
  std::optional<Start> start = Start::equilibrium(setup.problem, end_time);
  if (!start)
    setup.settings.refuse(
        "reversed", "the last potential confines nothing, so a reversed run has no equilibrium to start from",
        "Set reversed = false.");
  return start;
}

std::vector<Binning> estimators_histograms(const Setup& setup, bool last_record) {
  const Layout& layout = setup.layout;
  const auto range_of = [&](int n, int bins) {
    const double period = setup.problem.periods[n]->value;
    return std::pair(-period / 2, period > 0 ? period / bins : Binning::kFromPilot);
  };
  std::vector<Binning> histograms{exponent_binning(layout.of(Total::ift_exponent)),
                                  exponent_binning(layout.of(Total::jarzynski_exponent))};
  if (layout.dimension == 1) {
    const auto [low, width] = range_of(0, kLineBins);
    histograms.push_back({.value = 0, .bins = kLineBins, .low = low, .width = width, .by_group = true});
  }
  for (std::size_t pair = 0; pair < layout.pairs.size() && bins_pairs(setup); ++pair) {
    const auto [n, m] = layout.pairs[pair];
    const auto [low, width] = range_of(n, kPlaneBins);
    const auto [label_low, label_width] = range_of(m, kPlaneBins);
    histograms.push_back({n, m, kPlaneBins, low, width, true, label_low, label_width});
  }
  for (const Total work : {Total::work, Total::reversed_work}) {
    if (last_record && setup.problem.reversed)
      histograms.push_back(
          {.value = layout.of(work), .bins = kWorkBins, .width = Binning::kFromPilot, .by_group = true});
  }
  return histograms;
}

std::unique_ptr<Experiment> make_experiment(Setup setup,
                                            std::shared_ptr<const std::vector<Definition>> definitions,
                                            const Timeline& timeline, const Heartbeat& heartbeat) {
  return std::make_unique<LangevinExperiment>(std::move(setup), std::move(definitions), timeline, heartbeat);
}

}  // namespace thermolearn::langevin

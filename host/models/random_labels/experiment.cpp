// From the exact state and from the tallies to the observables, in the user's units.
#include "models/random_labels/experiment.hpp"

#include <cmath>

#include "analysis/entropy.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/random_labels.hpp"

namespace thermolearn::random_labels {
namespace {

class Storage final : public Experiment {
 public:
  Storage(const Problem& problem, const Timeline& timeline, std::uint64_t trajectories,
          const Heartbeat& heartbeat)
      : problem_(problem),
        timeline_(timeline),
        trajectories_(trajectories),
        heartbeat_(heartbeat),
        dt_(timeline.dt() / problem.units.time) {
    std::vector<std::uint64_t> steps;
    for (std::size_t record = 0; record < timeline.records(); ++record) {
      heartbeat(0);
      steps.push_back(timeline.step(record));
      if (!problem.online)
        exact_.push_back(batch_state(problem, timeline.time_reached(record) / problem.units.time));
    }
    if (problem.online) exact_ = online_states(problem, dt_, steps, heartbeat);
  }

  [[nodiscard]] std::vector<double> theory(std::size_t record) const override {
    using enum Reported;
    const ExactState& exact = exact_[record];
    const Units& units = problem_.units;
    const double cost = exact.entropy_change + exact.heat;
    ByObservable<Reported, double> theory(kNaN);
    theory[weight_second_moment] = exact.weight_square * units.length * units.length;
    theory[stability_mean] = exact.stability * units.length;
    theory[stability_variance] = exact.stability_variance * units.length * units.length;
    theory[p_correct] = 1 - exact.readout_wrong;
    theory[label_information] = bit_information(exact.readout_wrong);
    theory[entropy_change] = exact.entropy_change;
    theory[stochastic_entropy_change] = exact.stochastic_entropy_change;
    theory[heat] = exact.heat * units.energy;
    theory[heat_rate] = (exact.heat - (record > 0 ? exact_[record - 1].heat : 0)) * units.energy /
                        timeline_.interval_before(record);
    theory[work] = exact.work * units.energy;
    if (cost > kSmallestCost) theory[efficiency] = problem_.alpha() * theory[label_information] / cost;
    return theory.all;
  }

  /// The stabilities' is the Gaussian of large networks.
  [[nodiscard]] double theory_density(int value, std::size_t record, int /*label*/, double x) const override {
    const ExactState& exact = exact_[record];
    const double length = problem_.units.length;
    if (problem_.online) return kNaN;
    return (value == kStability ? gaussian_density(x / length, exact.stability, exact.stability_variance)
                                : density_at(exact.log_density, x / length)) /
           length;
  }

  [[nodiscard]] Binning pooled_range(int value, std::size_t record) const override {
    const double reach = 6 * std::sqrt(exact_[record].weight_square);
    return {.value = Binning::kFilledByKernel,
            .low = (value == kStability ? exact_[record].stability : 0) - reach,
            .width = 2 * reach};
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    const double dt = steps.dt() / problem_.units.time;
    return as_numbers(Parameters{dt, std::sqrt(2 * dt), problem_.size, std::sqrt(problem_.size),
                                 problem_.examples, problem_.in_steps(dt, problem_.rate), problem_.gain,
                                 problem_.heun ? 1 - dt / 2 : 1});
  }

  [[nodiscard]] RecordPlan record_plan(const Timeline& steps,
                                       std::optional<std::size_t> record) const override {
    return record ? plan_for(steps.step(*record), exact_[*record]) : plan_for(0, batch_state(problem_, 0));
  }

  [[nodiscard]] std::vector<std::vector<Estimate>> estimates(const PointPlan& plan,
                                                             const PointTally& tally) const override {
    const auto entropies = [&](std::size_t i) {
      return estimate_entropies(labelled_histogram(plan.records[i].histograms[kForEntropy],
                                                   tally[i].counts[kForEntropy], tally[i].group_sizes));
    };
    const Entropies first = entropies(0);
    std::vector<std::vector<Estimate>> all;
    for (std::size_t i = tally.size() - exact_.size(); i < tally.size(); ++i) {
      heartbeat_(0);
      const Entropies now = entropies(i);
      all.push_back(estimate(all.size(), tally[i], tally[i > 0 ? i - 1 : 0], now.marginal - first.marginal,
                             std::max(now.status, first.status)));
    }
    return all;
  }

 private:
  [[nodiscard]] RecordPlan plan_for(std::uint64_t step, const ExactState& exact) const {
    // A small network's weights gather in separate peaks of thermal width.
    const double deviation = std::sqrt(exact.weight_square / (1 - dt_ / 2));
    const double scale = exact.stability / std::sqrt(problem_.size) < 1 ? deviation : 1;
    const double samples = problem_.size * static_cast<double>(trajectories_);
    return {step,
            exact.log_density,
            {entropy_binning(Binning::kFilledByKernel, Binning::kNoLabel, -7 * deviation, 7 * deviation,
                             scale, samples)}};
  }

  [[nodiscard]] std::vector<Estimate> estimate(std::size_t record, const RecordTally& now,
                                               const RecordTally& before, const Jackknife& change,
                                               Status binned) const {
    using enum Reported;
    const Units& units = problem_.units;
    const auto mean = [&](Value value) { return mean_of(now, value); };
    const auto plain = [&](Value value, double unit) { return mean_with_spread(now, value, unit); };
    const Jackknife variance = combine([](double square, double first) { return square - first * first; },
                                       mean(kStabilitySquare), mean(kStability));
    const Jackknife bits = combine(bit_information, mean(kReadoutWrong));

    ByObservable<Reported, Estimate> result(Estimate{});
    result[weight_second_moment] = plain(kWeightSquare, units.length * units.length);
    result[stability_mean] = plain(kStability, units.length);
    result[stability_variance] = (variance * (units.length * units.length)).estimate();
    result[p_correct] = (mean(kReadoutWrong) * -1 + 1).estimate();
    result[p_correct].spread = plain(kReadoutWrong, 1).spread;
    result[label_information] = bits.estimate();
    result[entropy_change] = flagged(change.estimate(), binned);
    result[stochastic_entropy_change] = plain(kEntropyChange, 1);
    result[heat] = plain(kHeat, units.energy);
    result[heat_rate] =
        ((mean(kHeat) - mean_of(before, kHeat)) * (units.energy / timeline_.interval_before(record)))
            .estimate();
    if (!problem_.online) result[work] = plain(kWork, units.energy);
    if (timeline_.step(record) > 0)
      result[efficiency] = flagged(ratio(bits * problem_.alpha(), change + mean(kHeat)), binned);
    return result.all;
  }

  Problem problem_;
  Timeline timeline_;
  std::uint64_t trajectories_;
  Heartbeat heartbeat_;
  double dt_;
  std::vector<ExactState> exact_;
};

}  // namespace

std::unique_ptr<Experiment> make_experiment(const Problem& problem, const Timeline& timeline,
                                            std::uint64_t trajectories, const Heartbeat& heartbeat) {
  return std::make_unique<Storage>(problem, timeline, trajectories, heartbeat);
}

}  // namespace thermolearn::random_labels

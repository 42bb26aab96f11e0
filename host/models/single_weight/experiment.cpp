// From the exact state and from the tallies to the observables, in the user's units.
#include "models/single_weight/experiment.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analysis/exponential_average.hpp"
#include "models/single_weight/kernels.hpp"
#include "theory/density_table.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/single_weight.hpp"

namespace thermolearn::single_weight {
namespace {

enum Histogram { kStabilityHistogram, kIftHistogram };

/// The kernels count the stability by label. The weight is the same for one label and mirrored for the other.
Entropies weight_entropies(const RecordPlan& plan, const RecordTally& tally) {
  LabelledHistogram histogram = labelled_histogram(plan.histograms[kStabilityHistogram],
                                                   tally.counts[kStabilityHistogram], tally.group_sizes);
  for (auto& bin : histogram.bins[0]) bin.index = -1 - bin.index;
  std::ranges::reverse(histogram.bins[0]);
  return estimate_entropies(histogram);
}

}  // namespace

Binning stability_binning(const Problem& problem, const Timeline& timeline, std::uint64_t step,
                          std::uint64_t trajectories) {
  constexpr double kDeviations = 7;  // one sample in 4e11 lies beyond

  const double dt = timeline.dt() / problem.units.time;
  double low = 0;
  double high = 0;
  double scale = 0;
  if (problem.typed) {
    low = problem.lowest;
    high = problem.highest;
    scale = problem.pushes_evenly() ? 1 : 1 / std::sqrt(1 + problem.strength());
  } else if (problem.rule == RuleName::hebbian) {
    const Moments chain = problem.chain(dt, static_cast<double>(step));
    // Heun's mean lies nearer the exact one than Euler's does.
    const double centre = problem.heun ? problem.mean(dt * static_cast<double>(step)) : chain.mean;
    scale = problem.heun ? 1 : std::sqrt(chain.variance);
    low = centre - kDeviations * scale - std::abs(centre - chain.mean) / 2;
    high = 2 * centre - low;
  } else {
    // These rules only push a wrong weight towards 0, or by one step beyond it.
    low = -kDeviations / std::sqrt(1 - dt / 2);
    high = -low + (problem.rule == RuleName::perceptron ? problem.rate * dt : 0);
    scale = 1 / std::sqrt(1 + problem.rate);  // about the relaxed density's 1 / sqrt(Fisher information)
  }
  return entropy_binning(kAligned, kLabel, low, high, scale, static_cast<double>(trajectories));
}

SingleWeightExperiment::SingleWeightExperiment(const Problem& problem, const Timeline& timeline,
                                               std::uint64_t trajectories, const Heartbeat& heartbeat)
    : problem_(problem),
      timeline_(timeline),
      trajectories_(trajectories),
      heartbeat_(heartbeat),
      moments_(problem.schedule.moments(timeline)),
      exact_(problem.pushes_evenly() && !problem.predicts()
                 ? gaussian_states(problem, moments_, heartbeat)
                 : solve_fokker_planck(problem, moments_, heartbeat)) {}

std::vector<double> SingleWeightExperiment::theory(std::size_t record) const {
  using enum Reported;
  const auto& exact = exact_[record].values;
  const Units& units = problem_.units;
  const double cost = exact[kExactEntropyChange] + exact[kExactHeat];
  ByObservable<Reported, double> theory(kNaN);
  theory[mean_aligned] = exact[kExactAligned] * units.length;
  theory[heat] = exact[kExactHeat] * units.energy;
  theory[work] = exact[kExactWork] * units.energy;
  theory[entropy] =
      (1 + std::log(2 * std::numbers::pi)) / 2 + std::log(units.length) + exact[kExactEntropyChange];
  theory[entropy_change] = theory[stochastic_entropy_change] = exact[kExactEntropyChange];
  theory[mutual_information] = exact[kExactInformation];
  theory[entropy_production] = theory[stochastic_entropy_production] = cost - exact[kExactInformation];
  theory[p_correct] = exact[kExactCorrect];
  theory[label_information] = bit_information(exact[kExactCorrect]);
  theory[generalization_error] = exact[kExactError];
  theory[sign_information] = bit_information(exact[kExactError]);
  if (cost > kSmallestCost) {
    theory[efficiency] = theory[label_information] / cost;
    theory[efficiency_sign] = theory[sign_information] / cost;
  }
  theory[ift] = 1;
  if (problem_.predicts()) {
    const double before = record > 0 ? exact_[record - 1].values[kExactFlipHeat] : 0;
    theory[prediction_heat] = exact[kExactFlipHeat] * units.energy;
    theory[prediction_heat_rate] =
        (exact[kExactFlipHeat] - before) * units.energy / timeline_.interval_before(record);
  }
  return theory.all;
}

double SingleWeightExperiment::theory_density(int value, std::size_t record, int label, double x) const {
  const auto& exact = exact_[record].values;
  const Units& units = problem_.units;
  if (std::isnan(exact[kExactAligned])) return kNaN;
  if (value == kWeight)
    return density_at(exact_[record].log_density, label * x / units.length) / units.length;
  if (!problem_.pushes_evenly() || !(exact[kExactHeat] > 0)) return kNaN;

  // Both are linear in the noise, hence Gaussian, and a fluctuation theorem then fixes the variance.
  if (value == kEntropyProduction) return gaussian_density(x, exact[kExactHeat], 2 * exact[kExactHeat]);
  const double free_energy_change = -std::pow(problem_.pull() * moments_[record].factor, 2) / 2;
  if (value == kWork)
    return gaussian_density(x / units.energy, exact[kExactWork],
                            2 * (exact[kExactWork] - free_energy_change)) /
           units.energy;
  return kNaN;
}

std::vector<double> SingleWeightExperiment::parameters(const Timeline& steps) const {
  return kernels_for(problem_, steps.dt()).parameters;
}

RecordPlan SingleWeightExperiment::record_plan(const Timeline& steps,
                                               std::optional<std::size_t> record) const {
  const std::uint64_t step = record ? steps.step(*record) : 0;
  const bool chain_is_gaussian = step == 0 || (problem_.rule == RuleName::hebbian && !problem_.heun);
  const Moments chain = problem_.chain(steps.dt() / problem_.units.time, static_cast<double>(step));
  std::vector<double> log_density = chain_is_gaussian ? gaussian_log_density(chain.mean, chain.variance)
                                                      : exact_[record.value_or(0)].log_density;

  return {step,
          record_data(problem_, record ? moments_[*record].factor : 0, std::move(log_density)),
          {stability_binning(problem_, steps, step, trajectories_), exponent_binning(kIftExponent)}};
}

std::vector<std::vector<Estimate>> SingleWeightExperiment::estimates(const PointPlan& plan,
                                                                     const PointTally& tally) const {
  std::vector<Entropies> entropies(tally.size());
  tbb::parallel_for(std::size_t{0}, tally.size(), [&](std::size_t i) {
    heartbeat_(0);
    entropies[i] = weight_entropies(plan.records[i], tally[i]);
  });
  std::vector<std::vector<Estimate>> all;
  for (std::size_t i = tally.size() - timeline_.records(); i < tally.size(); ++i) {
    all.push_back(estimate(all.size(), tally[i], tally[i > 0 ? i - 1 : 0], entropies[i], entropies.front()));
  }
  return all;
}

std::vector<Estimate> SingleWeightExperiment::estimate(std::size_t record, const RecordTally& now,
                                                       const RecordTally& before, const Entropies& entropies,
                                                       const Entropies& first) const {
  using enum Reported;
  const Units& units = problem_.units;
  const auto mean = [&](Value value) { return mean_of(now, value); };
  const Status binned = std::max(entropies.status, first.status);
  const Jackknife change = entropies.marginal - first.marginal;
  const Jackknife cost = change + mean(kHeat);
  const Jackknife readout_bits = combine(bit_information, mean(kReadoutWrong));
  const Jackknife sign_bits = combine(bit_information, mean(kSignWrong));

  // A frequency of 0 is uncertain by one count, whatever the scatter of the groups says.
  const double one_count = 1 / static_cast<double>(now.trajectories());
  const double one_count_of_bits = std::numbers::ln2 - bit_information(one_count);
  const auto least_for_bits = [&](Value wrong) {
    return mean(wrong).whole < 2 * one_count ? one_count_of_bits : one_count;
  };

  ByObservable<Reported, Estimate> result(Estimate{});
  result[mean_aligned] = (mean(kAligned) * units.length).estimate();
  result[heat] = (mean(kHeat) * units.energy).estimate();
  result[work] = (mean(kWork) * units.energy).estimate();
  result[entropy] = flagged((entropies.marginal + std::log(units.length)).estimate(), entropies.status);
  result[entropy_change] = flagged(change.estimate(), binned);
  result[stochastic_entropy_change] = mean(kEntropyChange).estimate();
  result[mutual_information] =
      flagged(entropies.information.estimate(entropies.least_information_error), entropies.status);
  result[entropy_production] =
      flagged((cost - entropies.information).estimate(entropies.least_information_error), binned);
  result[stochastic_entropy_production] = mean(kEntropyProduction).estimate();
  result[p_correct] = (mean(kReadoutWrong) * -1 + 1).estimate(one_count);
  result[label_information] = readout_bits.estimate(least_for_bits(kReadoutWrong));
  result[generalization_error] = mean(kSignWrong).estimate(one_count);
  result[sign_information] = sign_bits.estimate(least_for_bits(kSignWrong));
  if (timeline_.step(record) > 0) {
    result[efficiency] = flagged(ratio(readout_bits, cost, least_for_bits(kReadoutWrong)), binned);
    result[efficiency_sign] = flagged(ratio(sign_bits, cost, least_for_bits(kSignWrong)), binned);
  }

  // Without the theory's density a trajectory has no entropy.
  if (problem_.typed && std::isnan(exact_[record].values[kExactEntropyChange]))
    result[stochastic_entropy_change] = result[stochastic_entropy_production] = {};

  const ExponentialAverage average =
      exponential_average(mean(kIftTerm), mean(kIftTermSquared).whole, now.counts[kIftHistogram]);
  result[ift] = average.mean;
  result[ift_sample_size].value = average.sample_size;
  result[ift_tail_index].value = average.tail_index;

  if (problem_.predicts()) {
    const Jackknife recent = mean(kPredictionHeat) - mean_of(before, kPredictionHeat);
    result[prediction_heat] = (mean(kPredictionHeat) * units.energy).estimate();
    result[prediction_heat_rate] = (recent * (units.energy / timeline_.interval_before(record))).estimate();
  }
  return result.all;
}

}  // namespace thermolearn::single_weight

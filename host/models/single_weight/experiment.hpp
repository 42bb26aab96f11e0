#pragma once

#include <cstdint>
#include <vector>

#include "analysis/entropy.hpp"
#include "models/model.hpp"
#include "models/single_weight/theory.hpp"

namespace thermolearn::single_weight {

/// In the order of the declaration in model.cpp.
enum class Reported {
  mean_aligned,
  heat,
  work,
  entropy,
  entropy_change,
  stochastic_entropy_change,
  mutual_information,
  entropy_production,
  stochastic_entropy_production,
  p_correct,
  label_information,
  generalization_error,
  sign_information,
  efficiency,
  efficiency_sign,
  ift,
  ift_sample_size,
  ift_tail_index,
  prediction_heat,
  prediction_heat_rate,
  count
};

/// The bins of the stability that the entropies are estimated from, after `step` steps.
Binning stability_binning(const Problem& problem, const Timeline& timeline, std::uint64_t step,
                          std::uint64_t trajectories);

class SingleWeightExperiment final : public Experiment {
 public:
  SingleWeightExperiment(const Problem& problem, const Timeline& timeline, std::uint64_t trajectories,
                         const Heartbeat& heartbeat);

  [[nodiscard]] std::vector<double> theory(std::size_t record) const override;
  [[nodiscard]] double theory_density(int value, std::size_t record, int label, double x) const override;
  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override;
  [[nodiscard]] RecordPlan record_plan(const Timeline& steps,
                                       std::optional<std::size_t> record) const override;
  [[nodiscard]] std::vector<std::vector<Estimate>> estimates(const PointPlan& plan,
                                                             const PointTally& tally) const override;

 private:
  /// `now` and `before` are the tallies of a record and of the one before it, or of the start.
  [[nodiscard]] std::vector<Estimate> estimate(std::size_t record, const RecordTally& now,
                                               const RecordTally& before, const Entropies& entropies,
                                               const Entropies& first) const;

  Problem problem_;
  Timeline timeline_;
  std::uint64_t trajectories_;
  Heartbeat heartbeat_;
  std::vector<Moment> moments_;
  std::vector<ExactState> exact_;
};

}  // namespace thermolearn::single_weight

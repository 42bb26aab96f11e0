// How jobs and their progress are serialised, for checkpoints and for messages between ranks.
#pragma once

#include <cereal/types/array.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "backend/ensemble.hpp"
#include "io/packing.hpp"

namespace thermolearn {

template <class Archive>
void serialize(Archive& archive, Binning& binning) {
  archive(binning.value, binning.label, binning.bins, binning.low, binning.width, binning.by_group,
          binning.label_low, binning.label_width);
}

template <class Archive>
void serialize(Archive& archive, RecordPlan& record) {
  archive(record.step, record.data, record.histograms);
}

template <class Archive>
void serialize(Archive& archive, PointPlan& point) {
  archive(point.parameters, point.records, point.kept_values, point.keep);
}

/// Without its kernels, which the reader finds through `sweep_point`.
template <class Archive>
void serialize(Archive& archive, Job& job) {
  archive(job.sweep_point, job.precision, job.noise.key, job.noise.ensemble, job.noise.joins_steps,
          job.trajectories, job.points, job.workload.weights, job.workload.cost, job.workload.numbers,
          job.workload.survey_cost, job.workload.gaussian_examples, job.sums_squares);
}

template <class Archive>
void serialize(Archive& archive, OrderlessSum& sum) {
  OrderlessSum::Words words = sum.words();
  archive(words);
  if constexpr (Archive::is_loading::value) sum = OrderlessSum(words);
}

template <class Archive>
void serialize(Archive& archive, RecordTally& tally) {
  archive(tally.group_sizes, tally.sums, tally.counts, tally.kept, tally.overflowed_in.first,
          tally.overflowed_in.count);
}

template <class Archive>
void serialize(Archive& archive, Stretch& stretch) {
  archive(stretch.trajectories.first, stretch.trajectories.count, stretch.block_size);
}

template <class Archive>
void serialize(Archive& archive, PausedBlock& block) {
  std::uint64_t bytes = block.state.size();
  archive(block.trajectories.first, block.trajectories.count, block.cursor.step, block.cursor.next_event,
          bytes);
  if constexpr (Archive::is_loading::value) block.state.resize(bytes);
  archive(cereal::binary_data(block.state.data(), bytes));
}

template <class Archive>
void serialize(Archive& archive, JobProgress& progress) {
  archive(progress.tally, progress.backlog.paused, progress.backlog.waiting, progress.planned,
          progress.first_unused);
}

}  // namespace thermolearn

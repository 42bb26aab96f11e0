#include "backend/job.hpp"

#include <algorithm>
#include <cmath>

namespace thermolearn {

std::vector<double> Job::all_parameters() const {
  std::vector<double> all;
  for (const PointPlan& point : points)
    all.insert(all.end(), point.parameters.begin(), point.parameters.end());
  return all;
}

std::size_t Job::sum_count() const {
  std::size_t records = 0;
  for (const PointPlan& point : points) records += point.records.size();
  return records * sum_rows() * kGroups;
}

JobTally empty_tally(const Job& job) {
  const std::size_t sums = std::size_t{kGroups} * job.sum_rows();
  JobTally tally;
  for (const PointPlan& point : job.points) {
    PointTally& records = tally.emplace_back();
    for (const RecordPlan& plan : point.records) {
      RecordTally& record = records.emplace_back();
      record.sums.resize(sums);
      for (const Binning& binning : plan.histograms) record.counts.emplace_back(binning.counters());
      record.kept.resize(point.kept_values.size() * point.keep);
    }
  }
  return tally;
}

bool add_block_sums(JobTally& tally, std::uint64_t first_trajectory, const double* sums) {
  bool finite = true;
  for (PointTally& point : tally) {
    for (RecordTally& record : point) {
      for (std::size_t row = 0; row < record.sums.size(); row += kGroups) {
        for (std::size_t position = 0; position < kGroups; ++position) {
          finite &= std::isfinite(record.sums[row + (first_trajectory + position) % kGroups] += *sums++);
        }
      }
    }
  }
  return finite;
}

KernelHistograms kernel_histograms(const RecordPlan& record, int trajectories) {
  KernelHistograms histograms{.trajectories = trajectories};
  for (const Binning& binning : record.histograms) {
    if (binning.value == Binning::kFilledByKernel) histograms.binnings[histograms.count++] = binning;
  }
  return histograms;
}

void keep_samples(const Job& job, const PointPlan& point, std::size_t kept_index,
                  std::uint64_t first_trajectory, std::size_t count, const void* samples,
                  RecordTally& tally) {
  double* destination = &tally.kept[kept_index * point.keep + first_trajectory];
  if (job.precision == Precision::float32) {
    std::copy_n(static_cast<const float*>(samples), count, destination);
  } else {
    std::copy_n(static_cast<const double*>(samples), count, destination);
  }
}

}  // namespace thermolearn

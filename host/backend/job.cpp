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
  return records * sizes().values * kGroups;
}

JobTally empty_tally(const Job& job) {
  const std::size_t sums = std::size_t{kGroups} * job.sizes().values;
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

bool add_block_sums(JobTally& tally, const double* sums) {
  bool finite = true;
  for (PointTally& point : tally) {
    for (RecordTally& record : point) {
      for (double& sum : record.sums) {
        sum += *sums++;
        finite &= std::isfinite(sum);
      }
    }
  }
  return finite;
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

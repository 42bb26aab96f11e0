#include "backend/tally.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thermolearn {

RecordTally& RecordTally::operator+=(const RecordTally& other) {
  const auto add = [](auto& to, const auto& from) {
    for (std::size_t i = 0; i < from.size(); ++i) to[i] += from[i];
  };
  add(group_sizes, other.group_sizes);
  add(sums, other.sums);
  if (overflowed_in.count == 0) overflowed_in = other.overflowed_in;
  for (std::size_t histogram = 0; histogram < counts.size(); ++histogram)
    add(counts[histogram], other.counts[histogram]);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (!std::isnan(other.kept[i])) kept[i] = other.kept[i];
  }
  return *this;
}

std::uint64_t RecordTally::trajectories() const {
  return std::reduce(group_sizes.begin(), group_sizes.end());
}

bool RecordTally::finite() const { return std::ranges::all_of(sums, &OrderlessSum::finite); }

JobTally empty_tally(const Job& job) {
  const std::size_t sums = job.sums_per_record();
  JobTally tally;
  for (const PointPlan& point : job.points) {
    PointTally& records = tally.emplace_back();
    for (const RecordPlan& plan : point.records) {
      RecordTally& record = records.emplace_back();
      record.sums.resize(sums);
      for (const Binning& binning : plan.histograms) record.counts.emplace_back(binning.counters());
      record.kept.resize(point.kept_values.size() * point.keep, std::numeric_limits<double>::quiet_NaN());
    }
  }
  return tally;
}

SharedTally::SharedTally(const Job& job, JobTally& tally)
    : job_(job), tally_(tally), schedule_(job), locks_(schedule_.events().size()) {}

void SharedTally::add_sums(const RecordEvent& event, Range block, const double* sums) {
  const std::scoped_lock lock(locks_[event.number]);
  RecordTally& record = tally_[event.point][event.record];
  for (std::uint64_t position = 0; position < std::min<std::uint64_t>(block.count, kGroups); ++position) {
    const std::size_t group = (block.first + position) % kGroups;
    record.group_sizes[group] += (block.count - position + kGroups - 1) / kGroups;
    for (std::size_t row = 0; row < record.sums.size(); row += kGroups) {
      if ((record.sums[row + group] += OrderlessSum(sums[row + position])).finite()) continue;
      overflowed_ = true;
      if (record.overflowed_in.count == 0) record.overflowed_in = block;
    }
  }
}

std::span<double> SharedTally::kept(const RecordEvent& event, std::size_t kept_value, Range block) {
  const std::size_t keep = job_.points[event.point].keep;
  if (block.first >= keep) return {};
  return std::span(tally_[event.point][event.record].kept)
      .subspan(kept_value * keep + block.first, block.below(keep));
}

}  // namespace thermolearn

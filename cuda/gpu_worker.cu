#include "cuda/gpu_worker.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/state_layout.hpp"
#include "cuda/grids.hpp"

#ifndef THERMOLEARN_GPU_BLOCK  // the emulated tests shrink it, to reach a second block
#define THERMOLEARN_GPU_BLOCK (1 << 20)
#endif

namespace thermolearn::gpu {
namespace {

constexpr std::uint64_t kBlockTrajectories = THERMOLEARN_GPU_BLOCK;
/// Enough to fill a GPU, and few enough to leave blocks for other GPUs.
constexpr std::uint64_t kBlockWeights = 1 << 23;
constexpr double kBlockBytes = 1e9;
/// A start or a record is one launch, which cannot be cut short. This is about a second's work.
constexpr double kBlockSurveyCost = 0x1p40;
constexpr double kFewestToFillAGpu = 1024;

}  // namespace

Footprint footprint_of(const Job& job) {
  return job.kernels.on(Target::cuda, job.precision).footprint(job.workload.extent());
}

int block_size_of(const Job& job) {
  const auto fitting = static_cast<std::uint64_t>(
      kBlockBytes / (footprint_of(job).bytes() * static_cast<double>(job.points.size())));
  const auto brief = static_cast<std::uint64_t>(
      std::max(kFewestToFillAGpu, kBlockSurveyCost / (1 + job.workload.survey_cost)));
  const std::uint64_t largest = std::min(
      kBlockTrajectories, std::bit_floor(std::min({fitting, brief, kBlockWeights / job.workload.weights})));
  return footprint_of(job).padded(static_cast<int>(std::max<std::uint64_t>(largest, 1)));
}

double GpuWorker::device_bytes(const Job& job, double tally_bytes) {
  const Footprint footprint = footprint_of(job);
  const int block =
      footprint.padded(static_cast<int>(std::min<std::uint64_t>(block_size_of(job), job.trajectories)));
  const auto points = static_cast<double>(job.points.size());
  return tally_bytes +
         (footprint.bytes() * points + static_cast<double>(job.real_bytes() * job.sizes().values)) * block +
         points * chunks_of(block) * static_cast<double>(job.sums_per_record() * sizeof(double));
}

const RecordPlan& GpuWorker::plan_of(const RecordEvent& event) const {
  return job().points[event.point].records[event.record];
}

void GpuWorker::join_job(SharedTally& tally) {
  tally_ = &tally;
  kernels_ = job().kernels.on(Target::cuda, job().precision);
  parameters_.assign(job().all_parameters());
  sums_.reserve(tally.schedule().events().size() * job().sums_per_record());
  describe_records();
}

void GpuWorker::describe_records() {
  const auto events = tally_->schedule().events();
  const std::size_t block_size = block_size_of(job());
  const auto kept_stride = [&](const PointPlan& point) { return std::min(point.keep, block_size); };

  std::vector<double> data;
  std::vector<int> kept_values;
  std::size_t histogram_count = 0;
  std::size_t kept_count = 0;
  counter_count_ = 0;
  for (const RecordEvent& event : events) {
    const PointPlan& point = job().points[event.point];
    const RecordPlan& plan = plan_of(event);
    data.insert(data.end(), plan.data.begin(), plan.data.end());
    kept_values.insert(kept_values.end(), point.kept_values.begin(), point.kept_values.end());
    histogram_count += plan.histograms.size();
    kept_count += point.kept_values.size() * kept_stride(point);
    for (const Binning& binning : plan.histograms) counter_count_ += binning.counters();
  }
  record_data_.assign(data);
  kept_values_.assign(kept_values);
  histograms_.reserve(histogram_count);
  kept_.reserve(kept_count);
  counters_.assign_zeros(counter_count_);

  const auto room = static_cast<int>(
      (most_shared_bytes() -
       std::min<std::size_t>(most_shared_bytes(), staging_bytes(kernels_.sizes.values, job().real_bytes()))) /
      sizeof(unsigned));
  RecordTask task{};
  task.data = record_data_.at(0);
  task.histograms = histograms_.at(0);
  task.kept_values = kept_values_.at(0);
  task.kept = kept_.at(0);
  Counter* counters = counters_.at(0);
  std::vector<HistogramTask> histograms;
  task_copies_.clear();
  counters_on_chip_.clear();
  for (const RecordEvent& event : events) {
    const PointPlan& point = job().points[event.point];
    const RecordPlan& plan = plan_of(event);
    task.step = event.step;
    task.point = event.point;
    task.histogram_count = static_cast<int>(plan.histograms.size());
    task.filled_by_kernel =
        static_cast<int>(std::ranges::count(plan.histograms, Binning::kFilledByKernel, &Binning::value));
    task.kept_value_count = static_cast<int>(point.kept_values.size());
    task.keep = point.keep;
    task.kept_stride = static_cast<int>(kept_stride(point));
    task_copies_.push_back(task);
    task.data += plan.data.size();
    task.histograms += task.histogram_count;
    task.kept_values += task.kept_value_count;
    task.kept += point.kept_values.size() * kept_stride(point);

    int& used = counters_on_chip_.emplace_back(0);
    for (const Binning& binning : plan.histograms) {
      const bool fits = binning.value != Binning::kFilledByKernel && binning.counters() <= room - used;
      histograms.push_back({binning, binning.finder<float>(), binning.finder<double>(), counters,
                            fits ? used : HistogramTask::kInGlobalMemory});
      counters += binning.counters();
      used += fits ? binning.counters() : 0;
    }
  }
  histograms_.assign(histograms);
  tasks_.assign(task_copies_);
}

void GpuWorker::leave_job() {
  std::vector<Counter> fetched;
  std::size_t next = 0;
  std::size_t first_unfetched = 0;
  for (const RecordEvent& event : tally_->schedule().events()) {
    const auto& histograms = plan_of(event).histograms;
    for (std::size_t histogram = 0; histogram < histograms.size(); ++histogram) {
      const std::size_t size = histograms[histogram].counters();
      if (next + size > first_unfetched) {
        constexpr std::size_t kAtOnce = 1 << 17;  // stays in the processor's cache
        fetched.resize(std::min(std::max(size, kAtOnce), counter_count_ - next));
        counters_.copy_to(fetched, next);
        first_unfetched = next + fetched.size();
      }
      const Counter* source = fetched.data() + (fetched.size() - (first_unfetched - next));
      tally_->add_counts(event, histogram, [source](std::span<std::uint64_t> counts) {
        for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += source[i];
      });
      next += size;
    }
  }
}

void GpuWorker::begin_block(Range block, std::span<const std::byte> state) {
  const Footprint footprint = footprint_of(job());
  const int stride = footprint.padded(static_cast<int>(block.count));
  const std::size_t points = job().points.size();
  const StateLayout layout(footprint, points * stride);
  range_ = block;
  recorded_ = {};
  state_bytes_ = layout.bytes;
  state_.reserve(layout.bytes);
  values_.reserve(job().real_bytes() * kernels_.sizes.values * stride);
  chunk_sums_.reserve(points * chunks_of(stride) * job().sums_per_record());
  block_ = {job().noise,
            block.first,
            stride,
            parameters_.at(0),
            state_.at(0),
            layout.totals(state_.at(0)),
            job().workload.weights,
            nullptr,
            kernels_.program,
            job().workload.numbers};
  if (state.empty()) {
    kernels_.start(block_, static_cast<int>(points));
  } else {
    state_.assign(layout.checked(state));
  }
}

std::vector<std::byte> GpuWorker::state() {
  std::vector<std::byte> state(state_bytes_);
  state_.copy_to(state);
  return state;
}

/// Milliseconds of work on a large GPU, and well under a second on a small one.
std::uint64_t GpuWorker::launch_steps() const {
  // Few trajectories leave most of the GPU idle, so they count as more.
  const double budget = job().precision == Precision::float32 ? 0x1p33 : 0x1p29;
  const double cost = job().workload.cost * static_cast<double>(job().points.size()) *
                      std::max(block_.stride, job().workload.numbers > 0    ? 1 << 16
                                              : job().workload.weights == 1 ? 1
                                                                            : 128);
  return std::bit_floor(static_cast<std::uint64_t>(std::clamp(budget / cost, 1.0, 0x1p16)));
}

void GpuWorker::advance(int points, std::uint64_t from, std::uint64_t to) {
  kernels_.advance(block_, points, from, to);
  if (to % launch_steps() == 0) wait_for_stream("running kernels");
}

void GpuWorker::record(std::span<const RecordEvent> events) {
  const std::size_t first = events.front().number;
  const RecordLaunch records{tasks_.at(first),
                             static_cast<int>(events.size()),
                             static_cast<int>(range_.count),
                             job().sums_squares,
                             std::ranges::max(std::span(counters_on_chip_).subspan(first, events.size())),
                             chunk_sums_.at(0),
                             values_.at(0)};
  kernels_.record(block_, records);
  add_chunks(records, static_cast<int>(job().sums_per_record()), sums_.at(first * job().sums_per_record()));
  recorded_ = {recorded_.empty() ? events.data() : recorded_.data(), recorded_.size() + events.size()};
}

void GpuWorker::end_block() {
  if (recorded_.empty()) return;
  const std::size_t per_record = job().sums_per_record();
  std::vector<double> sums(recorded_.size() * per_record);
  sums_.copy_to(sums, recorded_.front().number * per_record);
  for (std::size_t i = 0; i < recorded_.size(); ++i)
    tally_->add_sums(recorded_[i], range_, &sums[i * per_record]);
  fetch_kept();
}

void GpuWorker::fetch_kept() {
  std::vector<double> samples;
  for (const RecordEvent& event : recorded_) {
    const RecordTask& task = task_copies_[event.number];
    if (range_.first >= task.keep) continue;
    samples.resize(static_cast<std::size_t>(task.kept_value_count) * task.kept_stride);
    kept_.copy_to(samples, task.kept - kept_.at(0));
    for (std::size_t value = 0; std::cmp_less(value, task.kept_value_count); ++value) {
      const std::span<double> kept = tally_->kept(event, value, range_);
      std::copy_n(&samples[value * task.kept_stride], kept.size(), kept.begin());
    }
  }
}

}  // namespace thermolearn::gpu

// Runs jobs on one GPU, a block of trajectories at a time. Tallies stay on the device until a block ends.
#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "backend/backend.hpp"
#include "backend/schedule.hpp"
#include "cuda/device_buffer.hpp"
#include "cuda/tally.hpp"

#ifndef THERMOLEARN_GPU_BLOCK  // the emulated tests shrink it, to reach a second block
#define THERMOLEARN_GPU_BLOCK (1 << 20)
#endif

namespace thermolearn {
namespace gpu {
namespace {

constexpr std::uint64_t kBlockTrajectories = THERMOLEARN_GPU_BLOCK;

constexpr double kBlockBytes = 1e9;

int block_size(const Job& job, const Footprint& footprint) {
  const auto fitting =
      static_cast<std::uint64_t>(kBlockBytes / (footprint.bytes() * static_cast<double>(job.points.size())));
  const std::uint64_t largest = std::min(kBlockTrajectories, std::bit_floor(fitting));
  return footprint.padded(static_cast<int>(std::clamp<std::uint64_t>(largest, 1, job.trajectories)));
}

Footprint footprint_of(const Job& job) {
  return job.kernels.on(Target::cuda, job.precision).footprint(job.workload.weights);
}

/// Device memory, kept from job to job because allocating it is slow.
struct Workspace {
  DeviceBuffer<double> parameters;
  DeviceBuffer<double> record_data;
  DeviceBuffer<std::byte> fields;
  DeviceBuffer<double> totals;
  DeviceBuffer<std::byte> values;
  DeviceBuffer<double> chunk_sums;
  DeviceBuffer<double> sums;
  DeviceBuffer<Counter> counters;
  DeviceBuffer<Counter> pooled_counters;
};

class JobRunner {
 public:
  JobRunner(const Job& job, Workspace& memory)
      : job_(job),
        memory_(memory),
        kernels_(job.kernels.on(Target::cuda, job.precision)),
        footprint_(footprint_of(job)),
        block_size_(block_size(job, footprint_)),
        schedule_(job),
        tally_(empty_tally(job)) {
    std::vector<double> record_data;
    for (const PointPlan& point : job.points) {
      for (const RecordPlan& record : point.records) {
        places_.push_back({record_data.size(), cells_});
        record_data.insert(record_data.end(), record.data.begin(), record.data.end());
        for (const Binning& binning : record.histograms) cells_ += binning.cells();
      }
    }
    const int stride = block_size_;
    const Sizes sizes = kernels_.sizes;
    memory.parameters.assign(job.all_parameters());
    memory.record_data.assign(record_data);
    memory.fields.reserve(job.points.size() * stride * footprint_.field_bytes);
    memory.totals.reserve(job.points.size() * stride * footprint_.totals);
    memory.values.reserve(job.real_bytes() * sizes.values * stride);
    memory.chunk_sums.reserve(std::size_t{kGroups} * job.sum_rows() * chunks_of(stride));
    memory.sums.reserve(job.sum_count());
    memory.counters.assign_zeros(cells_ * kGroups);
    memory.pooled_counters.reserve(cells_);
  }

  JobTally run(const Heartbeat& heartbeat) && {
    std::vector<double> sums(job_.sum_count());
    for (std::uint64_t first = 0; first < job_.trajectories; first += block_size_) {
      run_block(first, heartbeat);
      memory_.sums.copy_to(sums);
      if (!add_block_sums(tally_, first, sums.data())) break;
    }
    if (cells_ > 0) fetch_counts();
    return std::move(tally_);
  }

 private:
  /// Where a record's data and histograms start.
  struct Place {
    std::size_t data;
    std::size_t cell;
  };

  /// Milliseconds of work on a large GPU, and well under a second on a small one.
  [[nodiscard]] std::uint64_t launch_steps(int stride) const {
    // Few trajectories leave most of the GPU idle, so they count as more.
    const double budget = job_.precision == Precision::float32 ? 0x1p33 : 0x1p29;
    const double cost = job_.workload.cost * static_cast<double>(job_.points.size()) *
                        std::max(stride, job_.workload.weights == 1 ? 1 : 128);
    return std::bit_floor(static_cast<std::uint64_t>(std::clamp(budget / cost, 1.0, 0x1p16)));
  }

  void run_block(std::uint64_t first, const Heartbeat& heartbeat) {
    const auto count = static_cast<int>(std::min<std::uint64_t>(block_size_, job_.trajectories - first));
    const Block block{job_.noise,
                      first,
                      footprint_.padded(count),
                      memory_.parameters.at(0),
                      memory_.fields.at(0),
                      memory_.totals.at(0),
                      job_.workload.weights};
    const std::uint64_t steps_per_wait = launch_steps(block.stride);
    double queued = 0;
    kernels_.start(block, static_cast<int>(job_.points.size()));
    schedule_.walk(
        steps_per_wait,
        [&](int points, std::uint64_t from, std::uint64_t to) {
          kernels_.advance(block, points, from, to);
          queued += static_cast<double>((to - from) * points * count * block.size);
          if (to % steps_per_wait != 0) return;
          check(cudaDeviceSynchronize(), "running kernels");
          heartbeat(std::exchange(queued, 0));
        },
        [&](const RecordEvent& event) { record(block, count, event); });
    heartbeat(queued);
  }

  void record(const Block& block, int count, const RecordEvent& event) {
    const PointPlan& point = job_.points[event.point];
    const Place place = places_[event.number];
    const Observed observed{memory_.values.at(0), job_.precision, kernels_.sizes.values,
                            job_.sum_rows(),      block.stride,   count};
    const int sum_count = observed.sum_rows * kGroups;
    const RecordPlan& plan = point.records[event.record];
    Observation observation{event.step, memory_.record_data.at(place.data), memory_.values.at(0),
                            kernel_histograms(plan, count)};
    std::vector<Counter*> counters;
    for (std::size_t cell = place.cell; const Binning& binning : plan.histograms) {
      counters.push_back(memory_.counters.at(std::exchange(cell, cell + binning.cells()) * kGroups));
    }
    std::copy_n(counters.begin(), observation.histograms.count, observation.histograms.counters.items);
    kernels_.observe(block, event.point, observation);
    sum_chunks(observed, memory_.chunk_sums.at(0));
    add_chunks(memory_.chunk_sums.at(0), chunks_of(count), sum_count,
               memory_.sums.at(event.number * sum_count));

    for (std::size_t i = observation.histograms.count; i < counters.size(); ++i)
      count_by_group(observed, plan.histograms[i], counters[i]);

    if (block.first_trajectory >= point.keep) return;
    const std::size_t kept = std::min<std::size_t>(count, point.keep - block.first_trajectory);
    std::vector<std::byte> samples(kept * job_.real_bytes());
    for (std::size_t i = 0; i < point.kept_values.size(); ++i) {
      memory_.values.copy_to(samples, job_.real_bytes() * block.stride * point.kept_values[i]);
      keep_samples(job_, point, i, block.first_trajectory, kept, samples.data(),
                   tally_[event.point][event.record]);
    }
  }

  void fetch_counts() {
    pool_groups(memory_.counters.at(0), cells_, memory_.pooled_counters.at(0));
    std::vector<Counter> pooled(cells_);
    memory_.pooled_counters.copy_to(pooled);
    std::vector<Counter> grouped;
    std::size_t cell = 0;
    for (std::size_t point = 0; point < tally_.size(); ++point) {
      for (std::size_t record = 0; record < tally_[point].size(); ++record) {
        auto counts = tally_[point][record].counts.begin();
        for (const Binning& binning : job_.points[point].records[record].histograms) {
          grouped.resize(binning.by_group ? binning.counters() : 0);
          memory_.counters.copy_to(grouped, cell * kGroups);
          std::copy_n(binning.by_group ? grouped.data() : &pooled[cell], binning.counters(),
                      (counts++)->begin());
          cell += binning.cells();
        }
      }
    }
  }

  const Job& job_;
  Workspace& memory_;
  KernelTable kernels_;
  Footprint footprint_;
  int block_size_;
  Schedule schedule_;
  JobTally tally_;
  std::vector<Place> places_;
  std::size_t cells_ = 0;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::string device) : device_(std::move(device)) {}

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string device() const override { return device_; }

  [[nodiscard]] Needs needs(const Job& job, double sum_bytes) const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
    const Footprint footprint = footprint_of(job);
    const double per_trajectory = footprint.bytes() * static_cast<double>(job.points.size()) +
                                  static_cast<double>(job.real_bytes() * job.sizes().values);
    return {sum_bytes, sum_bytes + per_trajectory * block_size(job, footprint), static_cast<double>(free)};
  }

  [[nodiscard]] std::uint64_t saturating_ensemble(const Job& job) const override {
    return std::max<std::uint64_t>(1,
                                   4 * kBlockTrajectories / std::max<std::int64_t>(4, job.workload.weights));
  }

  [[nodiscard]] std::vector<JobTally> run(std::span<const Job> jobs, const Heartbeat& heartbeat) override {
    std::vector<JobTally> tallies;
    for (const Job& job : jobs) tallies.push_back(JobRunner(job, memory_).run(heartbeat));
    return tallies;
  }

 private:
  std::string device_;
  Workspace memory_;
};

/// Fails to launch on a GPU for which the build holds no code.
__global__ void probe_kernel() {}

}  // namespace
}  // namespace gpu

BackendChoice probe_cuda() {
  int driver_version = 0;
  if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0)
    return {nullptr, "no NVIDIA driver is installed"};
  try {
    cudaDeviceProp properties{};
    gpu::check(cudaGetDeviceProperties(&properties, 0), "looking for a GPU");
    gpu::launch("trying the GPU", gpu::probe_kernel, gpu::grid_of(1));
    gpu::check(cudaDeviceSynchronize(), "trying the GPU");
    return {std::make_unique<gpu::CudaBackend>(properties.name), ""};
  } catch (const RunError& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace thermolearn

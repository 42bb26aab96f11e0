// One stream of one GPU. Counts stay on the device until it leaves a job, and sums until a block ends.
#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "cuda/device_buffer.hpp"
#include "cuda/record_task.hpp"

namespace thermolearn::gpu {

Footprint footprint_of(const Job& job);
int block_size_of(const Job& job);

/// Its device memory is kept from job to job, because allocating it is slow.
class GpuWorker final : public Worker {
 public:
  /// An upper bound on the device memory that one worker takes.
  static double device_bytes(const Job& job, double tally_bytes);

  void join_job(SharedTally& tally) override;
  void leave_job() override;
  void begin_block(Range block, std::span<const std::byte> state) override;
  void end_block() override;
  [[nodiscard]] std::size_t state_bytes() const override { return state_bytes_; }
  [[nodiscard]] std::vector<std::byte> state() override;
  [[nodiscard]] std::uint64_t launch_steps() const override;
  void advance(int points, std::uint64_t from, std::uint64_t to) override;
  void record(std::span<const RecordEvent> events) override;

 private:
  [[nodiscard]] const Job& job() const { return tally_->job(); }
  [[nodiscard]] const RecordPlan& plan_of(const RecordEvent& event) const;
  void describe_records();
  void fetch_kept();

  SharedTally* tally_ = nullptr;
  KernelTable kernels_{};
  Range range_;
  Block block_;
  std::size_t state_bytes_ = 0;
  std::size_t counter_count_ = 0;
  std::vector<RecordTask> task_copies_;
  std::vector<int> counters_on_chip_;      // for each record
  std::span<const RecordEvent> recorded_;  // by this block

  DeviceBuffer<double> parameters_;
  DeviceBuffer<double> record_data_;
  DeviceBuffer<RecordTask> tasks_;
  DeviceBuffer<HistogramTask> histograms_;
  DeviceBuffer<int> kept_values_;
  DeviceBuffer<std::byte> state_;
  DeviceBuffer<std::byte> values_;
  DeviceBuffer<double> chunk_sums_;
  DeviceBuffer<double> sums_;
  DeviceBuffer<double> kept_;
  DeviceBuffer<Counter> counters_;
};

}  // namespace thermolearn::gpu

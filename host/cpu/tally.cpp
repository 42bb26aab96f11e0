// Sums and bins the values that a kernel observed, in SIMD.
#include "cpu/pack.hpp"
#include "cpu/simd_routines.hpp"

namespace thermolearn::cpu {
namespace THERMOLEARN_SIMD {
namespace {

/// Consecutive trajectories belong to consecutive groups, so lanes add up without any shuffle.
template <class Real>
void sum_by_group(const void* values, int value_count, int stride, int count, bool squared, double* sums) {
  const int whole_rounds = count - count % kGroups;
  const auto* samples = static_cast<const Real*>(values);
  for (int value = 0; value < value_count; ++value, samples += stride, sums += kGroups) {
    Doubles running[kGroups / Pack<double>::kLanes] = {};
    for (int first = 0; first < whole_rounds; first += kGroups) {
      THERMOLEARN_UNROLL
      for (int i = 0; i < kGroups / Pack<double>::kLanes; ++i) {
        const Doubles sample = Pack<double>::load_converted(samples + first + i * Pack<double>::kLanes).lanes;
        running[i] += squared ? sample * sample : sample;
      }
    }
    __builtin_memcpy(sums, running, sizeof running);
    for (int last = whole_rounds; last < count; ++last) {
      const double sample = samples[last];
      sums[last - whole_rounds] += squared ? sample * sample : sample;
    }
  }
}

template <class Real>
void find_counters(const void* values, int stride, const Binning& shared_binning, std::int32_t* counters) {
  using Lane = Pack<Real>;
  const Binning binning = shared_binning;  // a copy cannot alias the counters
  const auto find_cell = binning.finder<Lane>();
  const auto* samples = static_cast<const Real*>(values) + std::int64_t{stride} * binning.value;
  const auto* labels = binning.labels() == 1
                           ? samples
                           : static_cast<const Real*>(values) + std::int64_t{stride} * binning.label;
  typename Lane::Indices lane_numbers{};
  for (int lane = 0; lane < Lane::kLanes; ++lane) lane_numbers[lane] = lane;
  for (int at = 0; at < stride; at += Lane::kLanes) {
    const auto cells = to_index(find_cell(Lane::load(samples + at), Lane::load(labels + at)));
    store_vector(counters + at, binning.by_group ? cells * kGroups + lane_numbers + at % kGroups : cells);
  }
}

}  // namespace
}  // namespace THERMOLEARN_SIMD

template <>
TallyRoutines tally_routines<Target::THERMOLEARN_SIMD>(Precision precision) {
  using THERMOLEARN_SIMD::find_counters;
  using THERMOLEARN_SIMD::sum_by_group;
  if (precision == Precision::float32) return {sum_by_group<float>, find_counters<float>};
  return {sum_by_group<double>, find_counters<double>};
}

}  // namespace thermolearn::cpu

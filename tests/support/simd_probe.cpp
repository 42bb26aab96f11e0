#include "tests/support/simd_probe.hpp"

#include "cpu/box_muller.hpp"
#include "cpu/philox.hpp"
#include "cpu/tile.hpp"
#include "thermolearn/physics/activation.hpp"

namespace thermolearn::testing {
namespace {

using namespace cpu::THERMOLEARN_SIMD;

void run_philox(std::uint32_t* words, std::uint64_t key) {
  using Start = PhiloxState<std::uint64_t, WideWords, std::uint64_t, std::uint64_t>;
  const auto result = philox(Start{words[0], WideWords{} + words[1], words[2], words[3]}, key);
  const WideWords all[] = {result.x, result.y, result.z, result.w};
  for (int i = 0; i < 4; ++i) words[i] = static_cast<std::uint32_t>(all[i][1]);
}

void transform(std::uint32_t first_word, int count, float* first, float* second) {
  Words words{};
  for (int lane = 0; lane < Pack<float>::kLanes; ++lane) words[lane] = first_word + lane;
  for (int at = 0; at < count; at += Pack<float>::kLanes, words += Pack<float>::kLanes) {
    const NormalPair<float> pair = box_muller(words);
    pair.first.store(first + at);
    pair.second.store(second + at);
  }
}

template <class Real>
double normal_as(const Stream& stream, std::uint64_t first_trajectory, int lane, std::uint64_t draw) {
  Real numbers[kNormalsPerDraw<Real>][kTileLanes<Real>];
  fill_normals(stream, first_trajectory, draw, 1, numbers[0]);
  return numbers[0][lane];
}

double normal(const Stream& stream, std::uint64_t first_trajectory, int lane, std::uint64_t draw,
              Precision precision) {
  return (precision == Precision::float32 ? normal_as<float> : normal_as<double>)(stream, first_trajectory,
                                                                                  lane, draw);
}

void quick_functions(float x, float y, float* results) {
  results[0] = quick_exp(Pack<float>(x)).lanes[1];
  results[1] = quick_log(Pack<float>(y)).lanes[1];
  results[2] = activation(Pack<float>(x)).lanes[1];
}

}  // namespace

template <>
SimdProbe simd_probe<Target::THERMOLEARN_SIMD>() {
  return {run_philox, transform, normal, quick_functions};
}

}  // namespace thermolearn::testing

// The rate of the bare noise generator on one core, which no unfused run can exceed.
#include <chrono>
#include <cstdio>

#include "cpu/tile.hpp"

int main() {
  using namespace thermolearn;
  using namespace cpu::THERMOLEARN_SIMD;
  constexpr int kCalls = 500'000;
  constexpr int kDraws = kNoiseSteps / kNormalsPerDraw<float>;
  alignas(kRegisterBytes) static float numbers[kNoiseSteps * kTileLanes<float>];
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t call = 0; call < kCalls; ++call)
    fill_normals({{1}, Purpose::step_normal}, 0, call * kDraws, kDraws, numbers);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  std::printf("{\"weight_steps_per_second\": %g}\n",
              1.0 * kCalls * kNoiseSteps * kTileLanes<float> / seconds);
}

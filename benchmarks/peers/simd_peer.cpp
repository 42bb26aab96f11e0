// What an expert writes for one paper: xoshiro128++ per lane, Box-Muller through glibc's vector
// maths, everything in one compiler-vectorised loop. Workload: single-weight.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

constexpr int kLanes = 128;
constexpr float kRate = 3, kRampTime = 2, kDt = 0.002f, kTwoPi = 6.2831853f;

struct Generators {
  alignas(64) uint32_t a[kLanes], b[kLanes], c[kLanes], d[kLanes];

  explicit Generators(uint32_t seed) {
    std::mt19937 seeder(seed);
    for (int i = 0; i < kLanes; ++i) a[i] = seeder(), b[i] = seeder(), c[i] = seeder(), d[i] = seeder();
  }
  static uint32_t rotate(uint32_t x, int k) { return (x << k) | (x >> (32 - k)); }
  float uniform(int i) {
    const uint32_t word = rotate(a[i] + d[i], 7) + a[i], shifted = b[i] << 9;
    c[i] ^= a[i], d[i] ^= b[i], b[i] ^= c[i], a[i] ^= d[i], c[i] ^= shifted, d[i] = rotate(d[i], 11);
    return (static_cast<int32_t>(word >> 8) + 0.5f) * 0x1p-24f;
  }
};

inline void advance(float& w, float& heat, float drive, float kick) {
  const float force = drive - w, dw = force * kDt + kick;
  heat += (force - 0.5f * dw) * dw;
  w += dw;
}

int main(int argc, char** argv) {
  long trajectories = 1 << 18, steps = 4000, threads = 1;
  if (argc < 2 || std::string(argv[1]) != "single-weight")
    return std::fputs("workload: single-weight\n", stderr), 2;
  for (int i = 2; i + 1 < argc; i += 2) {
    const std::string flag = argv[i];
    const long value = std::atof(argv[i + 1]);
    if (flag == "--trajectories") trajectories = value;
    if (flag == "--steps") steps = value;
    if (flag == "--threads") threads = value;
  }
  const long blocks = (trajectories + kLanes - 1) / kLanes;
  steps += steps % 2;
  double sum = 0, squares = 0;
  const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for num_threads(threads) reduction(+ : sum, squares)
  for (long block = 0; block < blocks; ++block) {
    Generators rng(block);
    alignas(64) float w[kLanes], heat[kLanes] = {}, label[kLanes];
    for (int i = 0; i < kLanes; ++i) {
      label[i] = rng.uniform(i) < 0.5f ? -1 : 1;
      w[i] = std::sqrt(-2 * std::log(rng.uniform(i))) * std::cos(kTwoPi * rng.uniform(i));
    }
    for (long step = 0; step < steps; step += 2) {
      const float first = kRate * std::min((step + 0.5f) * kDt / kRampTime, 1.f);
      const float second = kRate * std::min((step + 1.5f) * kDt / kRampTime, 1.f);
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) {
        const float radius = std::sqrt(-4 * kDt * std::log(rng.uniform(i)));
        const float angle = kTwoPi * rng.uniform(i);
        advance(w[i], heat[i], first * label[i], radius * std::cos(angle));
        advance(w[i], heat[i], second * label[i], radius * std::cos(angle - 0.25f * kTwoPi));
      }
    }
    for (const double one : heat) sum += one, squares += one * one;
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  const double count = blocks * kLanes, mean = sum / count, work = count * steps;
  std::printf(
      R"({"peer": "simd", "workload": "single-weight", "device": "cpu", "threads": %ld, "weight_steps": %.0f, )"
      R"("seconds": %.4f, "weight_steps_per_second": %.4g, "results": {"heat": %.5f, "heat_se": %.5f}})"
      "\n",
      threads, work, seconds, work / seconds, mean, std::sqrt((squares / count - mean * mean) / count));
}

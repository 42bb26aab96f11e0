// The GPU peer: cuRAND's Philox state in registers, curand_normal4, the whole time loop inside the kernel.
// usage: curand_peer single-weight --trajectories M
#include <cuda_runtime_api.h>
// After the runtime's header, which defines its vector types.
#include <curand_kernel.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

using Rng = curandStatePhilox4_32_10_t;
constexpr int kSeed = 6;

// Calls step(i, z) for i in [0, steps), four steps per Philox call.
template <class Step>
__device__ void evolve(Rng& rng, int steps, Step step) {
  int i = 0;
  for (; i < steps - 3; i += 4) {
    const float4 z = curand_normal4(&rng);
    step(i, z.x), step(i + 1, z.y), step(i + 2, z.z), step(i + 3, z.w);
  }
  for (; i < steps; ++i) step(i, curand_normal(&rng));
}

__global__ void single_weight(long m, int steps, float* out) {
  constexpr float kDt = 0.002f, kRate = 3, kRampTime = 2;
  const long j = long(blockIdx.x) * blockDim.x + threadIdx.x;
  if (j >= m) return;
  Rng rng;
  curand_init(kSeed, j, 0, &rng);
  const float4 start = curand_normal4(&rng);  // whole draws only, so the stream stays aligned
  const float s = start.z > 0 ? 1 : -1;
  float w = start.x, heat = 0;
  evolve(rng, steps, [&](int i, float z) {
    const float force = kRate * s * __saturatef(i * (kDt / kRampTime) + 0.5f * kDt / kRampTime) - w;
    const float dw = force * kDt + sqrtf(2 * kDt) * z;
    heat += (force - 0.5f * dw) * dw;
    w += dw;
  });
  out[j] = w, out[m + j] = s, out[2 * m + j] = heat;
}

void check(cudaError_t error) {
  if (error != cudaSuccess) std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), std::exit(1);
}

int main(int argc, char** argv) {
  long m = argc == 4 ? std::atol(argv[3]) : 0;
  if (m < 2) return std::fputs("usage: curand_peer single-weight --trajectories M\n", stderr), 2;
  int steps = 4000;
  void* device = nullptr;
  check(cudaMalloc(&device, 3 * m * sizeof(float)));
  const auto simulate = [&] {
    void* arguments[] = {&m, &steps, &device};
    check(cudaLaunchKernel(reinterpret_cast<const void*>(single_weight), (m + 127) / 128, 128, arguments, 0,
                           nullptr));
    check(cudaDeviceSynchronize());
  };
  simulate();
  const auto start = std::chrono::steady_clock::now();
  simulate();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  std::vector<float> heats(m);
  check(cudaMemcpy(heats.data(), static_cast<float*>(device) + 2 * m, m * sizeof(float),
                   cudaMemcpyDeviceToHost));
  double sum = 0;
  for (const float heat : heats) sum += heat;
  std::printf(
      R"({"peer": "curand", "seconds": %.6g, "weight_steps_per_second": %.6g, "results": {"heat": %.6g}})"
      "\n",
      seconds, double(m) * steps / seconds, sum / m);
}

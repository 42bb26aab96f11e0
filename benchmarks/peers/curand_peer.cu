// The GPU peer: cuRAND's Philox state in registers, curand_normal4, the whole time loop inside the kernel.
// usage: curand_peer single-weight|teacher-student --trajectories M
// The workloads are those of workload.py, with 4,000 steps; a network has 10,000 weights.
#include <cuda_runtime_api.h>
// After the runtime's header, which defines its vector types.
#include <curand_kernel.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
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

__device__ float2 warp_sum(float2 v) {
  for (int d = 16; d; d /= 2) v.x += __shfl_xor_sync(~0u, v.x, d), v.y += __shfl_xor_sync(~0u, v.y, d);
  return v;
}

// Every thread gets the sum. Successive calls alternate `phase`, so one barrier is enough.
__device__ float2 block_sum(float2 v, int& phase) {
  __shared__ float2 partial[2][32];
  const unsigned lane = threadIdx.x % 32;
  v = warp_sum(v), phase ^= 1;
  if (lane == 0) partial[phase][threadIdx.x / 32] = v;
  __syncthreads();
  return warp_sum(lane < blockDim.x / 32 ? partial[phase][lane] : float2{0, 0});
}

__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ float4 signs(unsigned b) {
  return {b & 1 ? 1.f : -1.f, b & 2 ? 1.f : -1.f, b & 4 ? 1.f : -1.f, b & 8 ? 1.f : -1.f};
}

// A block per replica. Weights and teacher sit in shared memory if they fit, else in `spill`.
// A thread owns every blockDim-th group of four weights; one input word serves eight of its groups.
template <bool Shared>
__global__ void __launch_bounds__(1024) teacher_student(int n, int steps, float4* spill, float* out) {
  extern __shared__ float4 local[];
  const int groups = (n + 3) / 4, stride = blockDim.x;
  float4 *w = Shared ? local : spill + 2L * groups * blockIdx.x, *teacher = w + groups;
  const float dt = 1.f / n, sigma = sqrtf(2 * dt), strength = 2 * sqrtf(n);
  auto trim = [n](float4 v, int g) {  // weights past n stay zero
    return float4{v.x, 4 * g + 1 < n ? v.y : 0, 4 * g + 2 < n ? v.z : 0, 4 * g + 3 < n ? v.w : 0};
  };
  auto input = [](int step, int k) {  // stateless Philox, so both passes see the same word
    return curand_Philox4x32_10(make_uint4(step, k, threadIdx.x, blockIdx.x), make_uint2(kSeed, 1)).x;
  };
  Rng rng;
  curand_init(kSeed, long(blockIdx.x) * stride + threadIdx.x, 0, &rng);
  for (int g = threadIdx.x; g < groups; g += stride) {
    w[g] = trim(curand_normal4(&rng), g);
    teacher[g] = trim(curand_normal4(&rng), g);
  }
  int phase = 0;
  double heat = 0;
  for (int i = 0; i < steps; ++i) {
    const unsigned first = input(i, 0);
    unsigned bits = first;
    float2 field{0, 0};
    for (int g = threadIdx.x, k = 0; g < groups; g += stride, bits = ++k % 8 ? bits >> 4 : input(i, k))
      field.x += dot(w[g], signs(bits)), field.y += dot(teacher[g], signs(bits));
    field = block_sum(field, phase);
    const float label = field.y > 0 ? 1 : -1, drive = label * field.x <= 0 ? label * strength : 0;
    float q = 0;
    auto move = [&](float v, float xi, float z) {
      const float force = drive * xi - v, dw = force * dt + sigma * z;
      q += (force - 0.5f * dw) * dw;
      return v + dw;
    };
    bits = first;
    for (int g = threadIdx.x, k = 0; g < groups; g += stride, bits = ++k % 8 ? bits >> 4 : input(i, k)) {
      float4 v = w[g], xi = signs(bits), z = curand_normal4(&rng);
      if (4 * g + 4 > n) xi = trim(xi, g), z = trim(z, g);
      w[g] = {move(v.x, xi.x, z.x), move(v.y, xi.y, z.y), move(v.z, xi.z, z.z), move(v.w, xi.w, z.w)};
    }
    heat += q;
  }
  float2 a{0, 0}, b{0, float(heat)};
  for (int g = threadIdx.x; g < groups; g += stride)
    a.x += dot(w[g], w[g]), a.y += dot(w[g], teacher[g]), b.x += dot(teacher[g], teacher[g]);
  a = block_sum(a, phase), b = block_sum(b, phase);
  const long m = gridDim.x, j = blockIdx.x;
  if (threadIdx.x == 0)
    out[j] = a.x / n, out[m + j] = a.y / n, out[2 * m + j] = b.x / n, out[3 * m + j] = b.y / n;
}

void check(cudaError_t error) {
  if (error != cudaSuccess) std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), std::exit(1);
}

int main(int argc, char** argv) {
  long m = argc == 4 ? std::atol(argv[3]) : 0;
  if (m < 2)
    return std::fputs("usage: curand_peer single-weight|teacher-student --trajectories M\n", stderr), 2;
  const bool networks = std::string(argv[1]) == "teacher-student";
  int steps = 4000, n = networks ? 10000 : 1, shared_limit = 0;
  const int groups = (n + 3) / 4, bytes = 2 * groups * sizeof(float4), per_thread = (groups + 1023) / 1024;
  const int threads = (groups + 32 * per_thread - 1) / (32 * per_thread) * 32;
  check(cudaDeviceGetAttribute(&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  const bool shared = bytes + 1024 <= shared_limit;
  const auto* network_kernel =
      reinterpret_cast<const void*>(shared ? teacher_student<true> : teacher_student<false>);
  void *device = nullptr, *spill = nullptr;
  check(cudaMalloc(&device, 4 * m * sizeof(float)));
  check(shared ? cudaFuncSetAttribute(network_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)
               : cudaMalloc(&spill, m * bytes));
  const auto simulate = [&] {
    void* for_one[] = {&m, &steps, &device};
    void* for_networks[] = {&n, &steps, &spill, &device};
    check(networks ? cudaLaunchKernel(network_kernel, m, threads, for_networks, shared ? bytes : 0, nullptr)
                   : cudaLaunchKernel(reinterpret_cast<const void*>(single_weight), (m + 127) / 128, 128,
                                      for_one, 0, nullptr));
    check(cudaDeviceSynchronize());
  };
  simulate();
  const auto start = std::chrono::steady_clock::now();
  simulate();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  std::vector<float> heats(m);
  check(cudaMemcpy(heats.data(), static_cast<float*>(device) + (networks ? 3 : 2) * m, m * sizeof(float),
                   cudaMemcpyDeviceToHost));
  double sum = 0;
  for (const float heat : heats) sum += heat;
  std::printf(
      R"({"peer": "curand", "seconds": %.6g, "weight_steps_per_second": %.6g, "results": {"heat": %.6g}})"
      "\n",
      seconds, double(m) * steps * n / seconds, sum / m);
}

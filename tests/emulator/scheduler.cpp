// Runs a grid's threads: on fibers in a chosen order, or under ThreadSanitizer on real threads.
#include <algorithm>
#include <barrier>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <mutex>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "tests/emulator/emulator.hpp"

namespace emulator {
namespace {

Order chosen_order = Order::forward;

std::vector<unsigned> in_order(unsigned count) {
  static std::mt19937 generator(1);
  std::vector<unsigned> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  if (chosen_order == Order::reverse) std::reverse(indices.begin(), indices.end());
  if (chosen_order == Order::shuffled) std::shuffle(indices.begin(), indices.end(), generator);
  return indices;
}

/// The blocks that run at once: one, or all of a cooperative grid. Every barrier then holds for them all,
/// which is right as long as they all pass the same barriers.
struct Team {
  Team(std::vector<uint3> block_indices, unsigned threads_per_block, std::size_t shared_bytes)
      : blocks(std::move(block_indices)),
        threads(threads_per_block),
        shared(blocks.size(), std::vector(shared_bytes, std::byte{0xFF})),
        exchange(size()) {}

  [[nodiscard]] unsigned size() const { return threads * blocks.size(); }
  void become(unsigned index);

  std::vector<uint3> blocks;
  unsigned threads;
  std::vector<std::vector<std::byte>> shared;
  std::vector<double> exchange;  // for shuffles
};

Team* running_team = nullptr;
bool running_cooperatively = false;
thread_local unsigned member = 0;

void Team::become(unsigned index) {
  member = index;
  blockIdx = blocks[index / threads];
  threadIdx = {index % threads, 0, 0};
  dynamic_shared = shared[index / threads].data();
}

#ifdef __SANITIZE_THREAD__

std::barrier<>* team_barrier = nullptr;

void wait_at_barrier() { team_barrier->arrive_and_wait(); }

void run_team(Team& team, const std::function<void()>& thread_body) {
  std::barrier<> barrier(team.size());
  team_barrier = &barrier;
  std::vector<std::jthread> running;
  for (const unsigned index : in_order(team.size())) {
    running.emplace_back([&, index] {
      team.become(index);
      thread_body();
    });
  }
}

#else

using boost::context::fiber;

fiber* to_scheduler = nullptr;

void wait_at_barrier() {
  fiber* mine = to_scheduler;
  *mine = std::move(*mine).resume();
  to_scheduler = mine;
}

void run_team(Team& team, const std::function<void()>& thread_body) {
  static boost::context::pooled_fixedsize_stack stacks(1 << 17);
  std::vector<fiber> fibers;
  for (unsigned index = 0; index < team.size(); ++index) {
    fibers.emplace_back(std::allocator_arg, stacks, [&thread_body](fiber&& scheduler) {
      to_scheduler = &scheduler;
      thread_body();
      return std::move(scheduler);
    });
  }
  const std::vector<unsigned> order = in_order(team.size());
  bool skipped_barrier = false;
  for (unsigned waiting = team.size(); waiting > 0;) {
    waiting = 0;
    for (const unsigned index : order) {
      team.become(index);
      if (fibers[index]) fibers[index] = std::move(fibers[index]).resume();
      waiting += fibers[index] ? 1 : 0;
    }
    skipped_barrier |= waiting > 0 && waiting < team.size();
  }
  if (skipped_barrier) throw std::logic_error("some threads left a kernel while others waited at a barrier");
}

#endif

}  // namespace

void set_order(Order order) { chosen_order = order; }

cudaError_t run_grid(dim3 blocks, int threads, std::size_t shared_bytes, bool cooperative,
                     const std::function<void()>& thread_body) {
  const unsigned count = blocks.x * blocks.y;
  if (count == 0 || blocks.y > 65535 || threads > 1024 || shared_bytes > kSharedBytes)
    return cudaErrorInvalidValue;
  if (cooperative && count > kMultiprocessors) return cudaErrorCooperativeLaunchTooLarge;
  static std::mutex one_grid_at_a_time;
  const std::scoped_lock lock(one_grid_at_a_time);
  gridDim = blocks;
  running_cooperatively = cooperative;
  std::vector<uint3> together;
  for (const unsigned block : in_order(count)) {
    together.push_back({block % blocks.x, block / blocks.x, 0});
    if (cooperative && together.size() < count) continue;
    Team team(std::exchange(together, {}), threads, shared_bytes);
    running_team = &team;
    run_team(team, thread_body);
  }
  return cudaSuccess;
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads() { emulator::wait_at_barrier(); }

double __shfl_xor_sync(unsigned /*mask*/, double value, int lane_mask) {
  emulator::running_team->exchange[emulator::member] = value;
  emulator::wait_at_barrier();
  value = emulator::running_team->exchange[emulator::member ^ lane_mask];
  emulator::wait_at_barrier();
  return value;
}
// NOLINTEND(bugprone-reserved-identifier)

void thermolearn::gpu::wait_for_grid() {
  if (!emulator::running_cooperatively) std::abort();
  emulator::wait_at_barrier();
}

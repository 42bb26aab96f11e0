// Runs a grid one block at a time: on fibers in a chosen order, or under ThreadSanitizer on real threads.
#include <algorithm>
#include <barrier>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>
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

#ifdef __SANITIZE_THREAD__

std::barrier<>* block_barrier = nullptr;

void wait_at_barrier() { block_barrier->arrive_and_wait(); }

void run_block(uint3 block, unsigned threads, const std::function<void()>& thread_body) {
  std::barrier<> barrier(threads);
  block_barrier = &barrier;
  std::vector<std::jthread> running;
  for (const unsigned thread : in_order(threads)) {
    running.emplace_back([&, thread] {
      blockIdx = block;
      threadIdx = {thread, 0, 0};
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

void run_block(uint3 block, unsigned threads, const std::function<void()>& thread_body) {
  static boost::context::pooled_fixedsize_stack stacks(1 << 17);
  std::vector<fiber> fibers;
  for (unsigned thread = 0; thread < threads; ++thread) {
    fibers.emplace_back(std::allocator_arg, stacks, [&thread_body](fiber&& scheduler) {
      to_scheduler = &scheduler;
      thread_body();
      return std::move(scheduler);
    });
  }
  blockIdx = block;
  bool skipped_barrier = false;
  for (unsigned waiting = threads; waiting > 0;) {
    waiting = 0;
    for (const unsigned thread : in_order(threads)) {
      threadIdx = {thread, 0, 0};
      if (fibers[thread]) fibers[thread] = std::move(fibers[thread]).resume();
      waiting += fibers[thread] ? 1 : 0;
    }
    skipped_barrier |= waiting > 0 && waiting < threads;
  }
  if (skipped_barrier) throw std::logic_error("some threads left a kernel while others waited at a barrier");
}

#endif

}  // namespace

void set_order(Order order) { chosen_order = order; }

void run_grid(dim3 blocks, int threads, const std::function<void()>& thread_body) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.y > 65535 || threads > 1024)
    throw std::logic_error("a GPU would refuse this launch");
  for (const unsigned block : in_order(blocks.x * blocks.y))
    run_block({block % blocks.x, block / blocks.x, 0}, threads, thread_body);
}

}  // namespace emulator

void __syncthreads() { emulator::wait_at_barrier(); }  // NOLINT(bugprone-reserved-identifier)

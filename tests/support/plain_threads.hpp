// What the product uses of oneTBB, on std::thread. ThreadSanitizer cannot see the synchronisation inside the
// system's library, so its build includes this in place of oneTBB's headers.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <new>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): these are oneTBB's names
namespace tbb {

inline thread_local int arena_threads = 2;

struct simple_partitioner {};
struct static_partitioner {};

struct global_control {
  enum { max_allowed_parallelism };
  global_control(int /*parameter*/, int /*value*/) {}
};

namespace info {
inline int default_concurrency() { return 2; }
}  // namespace info

struct task_arena {
  explicit task_arena(int count) : threads(count) {}
  template <class Work>
  auto execute(Work work) {
    arena_threads = threads;
    return work();
  }
  int threads;
};

namespace this_task_arena {
inline int max_concurrency() { return arena_threads; }
template <class Work>
void isolate(Work work) {
  work();
}
}  // namespace this_task_arena

template <class Index, class Body, class... Partitioner>
void parallel_for(Index first, Index end, const Body& body, Partitioner... /*partitioner*/) {
  std::atomic<Index> next = first;
  std::vector<std::future<void>> running;
  for (Index thread = 0; thread < std::min<Index>(arena_threads, end - first); ++thread) {
    running.push_back(std::async(std::launch::async, [&, threads = arena_threads] {
      arena_threads = threads;
      for (Index i = next.fetch_add(1, std::memory_order_relaxed); i < end;
           i = next.fetch_add(1, std::memory_order_relaxed))
        body(i);
    }));
  }
  for (std::future<void>& thread : running) thread.get();
}

template <class Items, class Body>
void parallel_for_each(Items& items, const Body& body) {
  parallel_for(std::size_t{0}, items.size(), [&](std::size_t i) { body(items[i]); });
}

template <class T>
struct cache_aligned_allocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{128};
  T* allocate(std::size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kLine)); }
  void deallocate(T* memory, std::size_t /*count*/) { operator delete(memory, kLine); }
  bool operator==(const cache_aligned_allocator&) const = default;
};

}  // namespace tbb
// NOLINTEND(readability-identifier-naming)

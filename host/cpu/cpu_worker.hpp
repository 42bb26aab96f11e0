// A CPU thread as a worker: it simulates one block at a time, and tallies it record by record.
#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace thermolearn::cpu {

inline constexpr std::uint64_t kLargestBlock = 8192;  // its values stay in the second-level cache

/// `cache_bytes` is its share of the last-level cache.
std::unique_ptr<Worker> make_worker(Target simd, bool threads_to_spare, double cache_bytes);

}  // namespace thermolearn::cpu

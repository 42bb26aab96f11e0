// Limits on input, far above real use. docs/configuration.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace thermolearn {

inline constexpr std::int64_t kMaxConfigBytes = 1 << 20;
inline constexpr std::size_t kMaxKeys = 1000;
inline constexpr std::size_t kMaxSweptKeys = 20;
inline constexpr std::int64_t kMaxSweepPoints = 1'000'000;
inline constexpr std::int64_t kMaxRecords = 100'000;
inline constexpr std::int64_t kMaxKept = 100'000'000;
inline constexpr std::int64_t kMaxBins = 100'000;
/// Of a table inside a config, and of one from a file.
inline constexpr std::size_t kMaxListedNumbers = 18'000;
inline constexpr std::size_t kMaxTableNumbers = 200'000'000;
inline constexpr int kMaxThreads = 4096;

}  // namespace thermolearn

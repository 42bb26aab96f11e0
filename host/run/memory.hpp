// How much host memory a plan needs, and how its points are grouped to keep that small.
#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "run/plan.hpp"

namespace thermolearn {

/// Indices of points that run as one job, on the same noise, the longest first.
using Batch = std::vector<std::size_t>;

/// Batches whose tallies are held at the same time. Grouping changes speed and memory, never a result.
using Wave = std::vector<Batch>;

std::vector<Wave> waves_of(const Plan& plan);

/// The pilot ensemble's size.
std::uint64_t pilot_size(std::uint64_t trajectories);

/// Returns the host bytes needed at the peak. Throws InputError if the machine or its GPU lacks the memory.
/// Without waves, it needs no back end.
double require_memory(const Plan& plan, const std::vector<Wave>& waves, Backend* backend);

}  // namespace thermolearn

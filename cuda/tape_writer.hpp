// A tape as statements of CUDA. Instruction n becomes the Real r<n>; one that does not vary is first the
// double d<n>.
#pragma once

#include <functional>
#include <map>

#include "cuda/stages.hpp"
#include "formula/tape.hpp"

namespace thermolearn::gpu {

using Places = std::vector<std::string>;
/// Where to load those instructions that do not vary and are worked out elsewhere.
using Fetched = std::map<int, std::string>;
/// The text of a "normal" or "uniform" number.
using NoiseText = std::function<std::string(const char* kind, int index)>;

std::string drawn_noise(const char* kind, int index);

/// The shared results that change from step to step, or those that do not and are no plain numbers.
std::vector<int> shared_results(const Tape& tape, bool changing);

/// What assigns the results of `outputs` to `targets`.
std::vector<Statement> statements_of(const Tape& tape, const std::vector<int>& outputs, const Places& targets,
                                     const Fetched& fetched, const NoiseText& noise = drawn_noise);

}  // namespace thermolearn::gpu

// The built-ins that clang-tidy needs in order to read the GPU peer, which nothing here runs.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __launch_bounds__(...)
float __saturatef(float value);
float __shfl_xor_sync(unsigned mask, float value, int lane_mask);
void __syncthreads();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

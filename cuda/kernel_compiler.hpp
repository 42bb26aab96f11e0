// Compiles kernels while the program runs. The tests' emulator has its own way.
#pragma once

#include <string>

namespace thermolearn::gpu {

/// Nothing, if kernels can be compiled.
std::string why_no_compiler();

/// The kernel that `name` instantiates from `source`, for the calling thread's GPU. Throws RunError.
const void* compile_kernel(const std::string& source, const std::string& name);

}  // namespace thermolearn::gpu

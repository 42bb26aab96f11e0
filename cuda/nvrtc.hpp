// NVRTC, which is loaded on first use because it is over 100 MB and needs installing.
#pragma once

#include <string>
#include <vector>

namespace thermolearn::gpu {

/// Nothing, if it can be loaded.
std::string why_no_nvrtc();

struct MachineCode {
  std::vector<char> cubin;
  std::string lowered_name;
};

/// Needs no GPU. `architecture` is such as 90. Throws RunError.
MachineCode compile_with_nvrtc(const std::string& source, const std::string& name, int architecture);

}  // namespace thermolearn::gpu

#include "cuda/kernel_compiler.hpp"

#include "cuda/launch.hpp"
#include "cuda/nvrtc.hpp"

namespace thermolearn::gpu {

std::string why_no_compiler() { return why_no_nvrtc(); }

// A library's kernels work on every GPU of its kind, and stay loaded.
const void* compile_kernel(const std::string& source, const std::string& name) {
  const MachineCode code = compile_with_nvrtc(source, name,
                                              10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                                                  device_attribute(cudaDevAttrComputeCapabilityMinor));
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryLoadData(&library, code.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a formula");
  check(cudaLibraryGetKernel(&kernel, library, code.lowered_name.c_str()), "loading a formula");
  return kernel;
}

}  // namespace thermolearn::gpu

// Generated kernels go through NVRTC, which must accept them, and then through the host's compiler, to be
// run.
#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "cuda/kernel_compiler.hpp"
#include "cuda/nvrtc.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::gpu {

std::string why_no_compiler() { return why_no_nvrtc(); }

const void* compile_kernel(const std::string& source, const std::string& name) {
  compile_with_nvrtc(source, name, 90);
  const testing::ScratchFolder folder;
  std::ofstream(folder / "typed.cpp") << source << "extern \"C\" const auto kKernel = &" << name << ";\n";
  const std::string command = fmt::format("{} -o '{}' '{}'", THERMOLEARN_EMULATING_COMPILER,
                                          (folder / "typed.so").string(), (folder / "typed.cpp").string());
  if (std::system(command.c_str()) != 0) throw RunError("the host's compiler refused a generated kernel");
  void* library = dlopen((folder / "typed.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw RunError(dlerror());
  return *static_cast<void**>(dlsym(library, "kKernel"));
}

}  // namespace thermolearn::gpu

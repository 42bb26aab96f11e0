#include "cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <array>
#include <memory>

#include "thermolearn/errors.hpp"

namespace thermolearn::gpu {
namespace {

struct Header {
  const char* name;
  const char* text;
};

constexpr Header kHeaders[] = {
#include "kernel_headers.inc"
};

void* library() {
  static void* const handle = [] {
    void* installed = dlopen(THERMOLEARN_NVRTC_NAME, RTLD_NOW);
    return installed != nullptr ? installed
                                : dlopen(THERMOLEARN_NVRTC_FOLDER "/" THERMOLEARN_NVRTC_NAME, RTLD_NOW);
  }();
  return handle;
}

#define THERMOLEARN_NVRTC(function) reinterpret_cast<decltype(&(function))>(dlsym(library(), #function))

void check(nvrtcResult status, nvrtcProgram program) {
  if (status == NVRTC_SUCCESS) return;
  std::size_t size = 0;
  THERMOLEARN_NVRTC(nvrtcGetProgramLogSize)(program, &size);
  std::string log(size, '\0');
  THERMOLEARN_NVRTC(nvrtcGetProgramLog)(program, log.data());
  throw RunError(fmt::format("NVRTC could not compile the formulas: {}.\n{:.2000}",
                             THERMOLEARN_NVRTC(nvrtcGetErrorString)(status), log.c_str()));
}

}  // namespace

std::string why_no_nvrtc() {
  return library() != nullptr ? "" : "formulas need NVRTC, and " THERMOLEARN_NVRTC_NAME " is not installed";
}

MachineCode compile_with_nvrtc(const std::string& source, const std::string& name, int architecture) {
  if (library() == nullptr) throw RunError(why_no_nvrtc());
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : kHeaders) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(THERMOLEARN_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "typed.cu",
                                              static_cast<int>(names.size()), texts.data(), names.data()),
        program);
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, THERMOLEARN_NVRTC(nvrtcDestroyProgram));
  check(THERMOLEARN_NVRTC(nvrtcAddNameExpression)(program, name.c_str()), program);
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::array options{"--std=c++20", "--fmad=false", "--device-as-default-execution-space",
                           target.c_str()};
  check(THERMOLEARN_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data()),
        program);

  const char* lowered_name = nullptr;
  std::size_t size = 0;
  check(THERMOLEARN_NVRTC(nvrtcGetLoweredName)(program, name.c_str(), &lowered_name), program);
  check(THERMOLEARN_NVRTC(nvrtcGetCUBINSize)(program, &size), program);
  MachineCode code{std::vector<char>(size), lowered_name};
  check(THERMOLEARN_NVRTC(nvrtcGetCUBIN)(program, code.cubin.data()), program);
  return code;
}

}  // namespace thermolearn::gpu

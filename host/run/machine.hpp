// Turns Options into threads and a back end.
#pragma once

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "run/memory.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

/// Runs work on as many threads as the options ask for.
class Threads {
 public:
  explicit Threads(const Options& options);

  template <class Work>
  auto execute(Work work) {
    return arena_.execute(work);
  }

 private:
  int count_;
  tbb::global_control ceiling_;
  tbb::task_arena arena_;
};

/// The names of the instruction sets that this processor can run, the fastest first.
std::vector<std::string> usable_simd_names();

/// With `auto`, `why_not` says why it is not the GPU. Call it from within Threads::execute.
BackendChoice choose_backend(const Options& options, bool with_formulas = false);

/// For a result's `device`.
std::string describe_devices(const Backend& backend, const Options& options);

struct Admission {
  std::unique_ptr<Backend> backend;
  double bytes;  // of host memory, at the peak
};

/// The last checks before the work starts. If they pass, it tells `on_note` what was decided.
Admission admit(const Plan& plan, const std::vector<Wave>& waves, const Options& options);

}  // namespace thermolearn

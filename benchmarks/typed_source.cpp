// Prints the CUDA source of a model's typed physics, with its kernels instantiated, for instructions.py.
// usage: typed_source MODEL [KEY=VALUE]...
#include <fmt/format.h>

#include "cuda/source_writer.hpp"
#include "run/plan.hpp"

int main(int argc, char** argv) try {
  using namespace thermolearn;
  Config config(argc > 1 ? argv[1] : "");
  for (int i = 2; i < argc; ++i) config.parse_set(argv[i]);
  const Plan plan(config, Task::simulate);
  const Job job = plan.job_for({0});
  const auto program = job.kernels.program;
  if (!program) throw InputError("this model's kernels are compiled beforehand.");
  const gpu::TypedSource source = gpu::write_source(*program, job.real_bytes());
  fmt::print("{}\nconst void* kernels[] = {{(void*){}, (void*){}, (void*){}, (void*){}}};\n", source.text,
             source.start_kernel(), source.advance_kernel(1), source.advance_kernel(source.widest_fusion),
             source.record_kernel());
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

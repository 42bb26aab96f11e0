// Typed physics on the GPU: the kernels of small_system.cuh, compiled when a program first needs them.
#include <map>
#include <memory>
#include <mutex>

#include "backend/kernel_choice.hpp"
#include "cuda/grids.hpp"
#include "cuda/kernel_compiler.hpp"
#include "cuda/source_writer.hpp"

namespace thermolearn {
namespace gpu {
namespace {

/// A program's kernels. They outlive the run, so that the next one with the same formulas compiles nothing.
class CompiledProgram {
 public:
  CompiledProgram(const Program& program, std::size_t real_bytes)
      : program_(program), source_(write_source(program, real_bytes)) {}

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const TypedSource& source() const { return source_; }

  template <class Kernel>
  Kernel kernel(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const void*& kernel = kernels_[name];
    if (kernel == nullptr) kernel = compile_kernel(source_.text, name);
    return reinterpret_cast<Kernel>(const_cast<void*>(kernel));
  }

 private:
  Program program_;
  TypedSource source_;
  std::mutex mutex_;
  std::map<std::string, const void*> kernels_;
};

template <class Real>
class TypedKernels {
 public:
  static KernelTable table(const Program& program) {
    return {program.sizes, kMaxFusedPoints, small_system_footprint<Real>, start, advance, nullptr,
            record,        &program};
  }

 private:
  static CompiledProgram& compiled(const Block& block) {
    static std::mutex mutex;
    static std::map<std::uint64_t, CompiledProgram*> by_serial;
    static std::vector<std::unique_ptr<CompiledProgram>> all;
    const std::scoped_lock lock(mutex);
    CompiledProgram*& found = by_serial[block.program->serial];
    for (auto other = all.begin(); found == nullptr && other != all.end(); ++other) {
      if ((*other)->program().same_as(*block.program)) found = other->get();
    }
    if (found == nullptr)
      found = all.emplace_back(std::make_unique<CompiledProgram>(*block.program, sizeof(Real))).get();
    return *found;
  }

  static void start(const Block& block, int points) {
    CompiledProgram& program = compiled(block);
    launch_start(program.kernel<StartKernel>(program.source().start_kernel()), block, points);
  }

  static void advance(const Block& block, int points, std::uint64_t from, std::uint64_t to) {
    CompiledProgram& program = compiled(block);
    const auto fused = [&](int width) {
      return program.kernel<AdvanceKernel>(program.source().advance_kernel(width));
    };
    launch_advance(fused, program.source().widest_fusion, block, points, from, to);
  }

  static void record(const Block& block, const RecordLaunch& records) {
    CompiledProgram& program = compiled(block);
    launch_records(program.kernel<RecordKernel>(program.source().record_kernel()),
                   block.program->sizes.values, sizeof(Real), block, records);
  }
};

}  // namespace
}  // namespace gpu

KernelTable typed_gpu_kernels(const Program& program, Precision precision) {
  return precision == Precision::float32 ? gpu::TypedKernels<float>::table(program)
                                         : gpu::TypedKernels<double>::table(program);
}

}  // namespace thermolearn

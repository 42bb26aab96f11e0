// How the host finds a model's compiled kernels without naming the model in any back end.
#pragma once

#include <memory>

#include "thermolearn/physics/kernel_table.hpp"

namespace thermolearn {

enum class Precision { float32, float64 };

enum class Target { baseline, avx2, avx512, cuda };

/// The build defines this for every target it has, and for each model's SmallSystems and Networks.
template <class Family, Target Hardware>
KernelTable compiled_kernels(int variant, Precision precision);

/// Picks from `Kernels<Physics, Real>::table()` for the variants of a family.
template <template <class, class> class Kernels, class Family, class... Physics>
KernelTable pick_kernels(Variants<Physics...> /*family*/, int variant, [[maybe_unused]] Precision precision) {
  if constexpr (!Family::kDoubleOnly) {
    const KernelTable in_single[] = {Kernels<Physics, float>::table()...};
    if (precision == Precision::float32) return in_single[variant];
  }
  const KernelTable in_double[] = {Kernels<Physics, double>::table()...};
  return in_double[variant];
}

/// A back end asks only for targets that are in the build.
template <class Family>
KernelTable kernels_of(Target target, int variant, Precision precision) {
#ifdef THERMOLEARN_WITH_CUDA
  if (target == Target::cuda) return compiled_kernels<Family, Target::cuda>(variant, precision);
#endif
#ifdef __x86_64__
  if (target == Target::avx512) return compiled_kernels<Family, Target::avx512>(variant, precision);
  if (target == Target::avx2) return compiled_kernels<Family, Target::avx2>(variant, precision);
#endif
  return compiled_kernels<Family, Target::baseline>(variant, precision);
}

KernelTable typed_cpu_kernels(const Program& program, Target simd, Precision precision);
KernelTable typed_gpu_kernels(const Program& program, Precision precision);

/// A family and one of its variants, or a program.
struct KernelChoice {
  KernelTable (*family)(Target, int, Precision) = nullptr;
  int variant = 0;
  std::shared_ptr<const Program> program{};

  bool operator==(const KernelChoice&) const = default;

  [[nodiscard]] KernelTable on(Target target, Precision precision) const {
#ifdef THERMOLEARN_WITH_CUDA
    if (program && target == Target::cuda) return typed_gpu_kernels(*program, precision);
#endif
    if (program) return typed_cpu_kernels(*program, target, precision);
    return family(target, variant, precision);
  }
};

}  // namespace thermolearn

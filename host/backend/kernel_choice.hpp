// How the host finds a model's compiled kernels without naming the model in any back end.
#pragma once

#include "thermolearn/physics/small_system.hpp"

namespace thermolearn {

enum class Precision { float32, float64 };

enum class Target { baseline, avx2, avx512, cuda };

/// The build defines this for every model's Family and every target it has, from cpu/small_system.cpp and
/// cuda/small_system.cu.
template <class Family, Target Hardware>
SmallSystemKernels compiled_kernels(int variant, Precision precision);

/// Picks from `Kernels<Physics, Real>::table()` for the variants of a family.
template <template <class, class> class Kernels, class... Physics>
SmallSystemKernels pick_kernels(Variants<Physics...> /*family*/, int variant, Precision precision) {
  const SmallSystemKernels in_single[] = {Kernels<Physics, float>::table()...};
  const SmallSystemKernels in_double[] = {Kernels<Physics, double>::table()...};
  return precision == Precision::float32 ? in_single[variant] : in_double[variant];
}

/// A back end asks only for targets that are in the build.
template <class Family>
SmallSystemKernels kernels_of(Target target, int variant, Precision precision) {
#ifdef THERMOLEARN_WITH_CUDA
  if (target == Target::cuda) return compiled_kernels<Family, Target::cuda>(variant, precision);
#endif
#ifdef __x86_64__
  if (target == Target::avx512) return compiled_kernels<Family, Target::avx512>(variant, precision);
  if (target == Target::avx2) return compiled_kernels<Family, Target::avx2>(variant, precision);
#endif
  return compiled_kernels<Family, Target::baseline>(variant, precision);
}

struct KernelChoice {
  SmallSystemKernels (*family)(Target, int, Precision) = nullptr;
  int variant = 0;

  [[nodiscard]] SmallSystemKernels on(Target target, Precision precision) const {
    return family(target, variant, precision);
  }
};

}  // namespace thermolearn

// Which histogram cell and which jackknife group a trajectory falls in.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// Trajectory i belongs to group i mod 32, whatever the size of the ensemble.
inline constexpr int kGroups = 32;

/// Even bins for one of a model's per-trajectory values. Each label has a cell for what lies below the range,
/// then `bins` cells, then one for what lies above.
struct Binning {
  static constexpr int kNoLabel = -1;
  /// In place of a value: a network's kernel fills the histogram itself, by group.
  static constexpr int kFilledByKernel = -1;

  int value = 0;
  int label = kNoLabel;  // a value that is -1 or +1, to split the histogram by
  int bins = 0;
  double low = 0;
  double width = 1;
  bool by_group = false;  // count each jackknife group apart

  [[nodiscard]] THERMOLEARN_INLINE int labels() const { return label == kNoLabel ? 1 : 2; }
  [[nodiscard]] THERMOLEARN_INLINE int cells_per_label() const { return bins + 2; }
  [[nodiscard]] THERMOLEARN_INLINE int cells() const { return labels() * cells_per_label(); }
  [[nodiscard]] THERMOLEARN_INLINE int counters() const { return cells() * (by_group ? kGroups : 1); }

  /// A whole number below cells(), even for NaN.
  template <class Lane>
  THERMOLEARN_INLINE Lane cell(Lane sample, Lane sign) const {
    const Lane position = fma(sample - Lane(low), Lane(1 / width), Lane(1));
    const Lane within_label = whole_part(clamp(position, Lane(0), Lane(bins + 1)));
    if (label == kNoLabel) return within_label;
    return within_label + select(sign > Lane(0), Lane(cells_per_label()), Lane(0));
  }
};

}  // namespace thermolearn

// Which histogram cell and which jackknife group a trajectory falls in.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// Trajectory i belongs to group i mod 32, whatever the size of the ensemble.
inline constexpr int kGroups = 32;

/// Finds a sample's cell in a Binning.
template <class Lane>
struct CellFinder {
  struct Axis {
    Lane low;
    Lane inverse_width;
    Lane last;

    THERMOLEARN_INLINE Lane operator()(Lane sample) const {
      return whole_part(clamp(fma(sample - low, inverse_width, Lane(1)), Lane(0), last));
    }
  };

  Axis along;
  Axis across;
  Lane per_label;
  bool label_is_binned;

  /// A whole number below the count of cells, even for NaN.
  THERMOLEARN_INLINE Lane operator()(Lane sample, Lane label) const {
    return along(sample) +
           (label_is_binned ? across(label) * per_label : select(label > Lane(0), per_label, Lane(0)));
  }
};

/// Even bins for one of a model's per-trajectory values. Each label has a cell for what lies below the range,
/// then `bins` cells, then one for what lies above.
struct Binning {
  static constexpr int kNoLabel = -1;
  /// In place of a width: the pilot ensemble gives the range.
  static constexpr double kFromPilot = -1;
  /// In place of a value: a network's kernel fills the histogram itself, by group.
  static constexpr int kFilledByKernel = -1;

  int value = 0;
  int label = kNoLabel;  // a value that is -1 or +1, to split the histogram by; in the same 16 as `value`
  int bins = 0;
  double low = 0;
  double width = 1;
  bool by_group = false;  // count each jackknife group apart
  /// A label with a width is a second axis, with as many bins.
  double label_low = 0;
  double label_width = 0;

  [[nodiscard]] THERMOLEARN_INLINE int labels() const {
    return label == kNoLabel ? 1 : label_width == 0 ? 2 : bins + 2;
  }
  [[nodiscard]] THERMOLEARN_INLINE int cells_per_label() const { return bins + 2; }
  [[nodiscard]] THERMOLEARN_INLINE int cells() const { return labels() * cells_per_label(); }
  [[nodiscard]] THERMOLEARN_INLINE int counters() const { return cells() * (by_group ? kGroups : 1); }

  template <class Lane>
  [[nodiscard]] THERMOLEARN_INLINE CellFinder<Lane> finder() const {
    return {{Lane(low), Lane(1 / width), Lane(bins + 1)},
            {Lane(label_low), Lane(label_width == 0 ? 0 : 1 / label_width), Lane(bins + 1)},
            Lane(label == kNoLabel ? 0 : cells_per_label()),
            label_width != 0};
  }

  template <class Lane>
  THERMOLEARN_INLINE Lane cell(Lane sample, Lane sign) const {
    return finder<Lane>()(sample, sign);
  }
};

}  // namespace thermolearn

// ln p(x) inside a kernel, for a trajectory's stochastic entropy.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// A Gaussian, or a table of ln p at evenly spaced points that follows this header in memory.
template <class Number>
struct LogDensityOf {
  Number origin = 0;                           // the mean, or the first point of the table
  Number inverse_scale = 1;                    // of the standard deviation, or of the table's spacing
  Number log_at_origin = -0.9189385332046728;  // of the Gaussian
  Number table_intervals = 0;                  // 0 for the Gaussian

  template <class Lane>
  THERMOLEARN_INLINE Lane operator()(Lane x) const {
    if (table_intervals == 0) return gaussian(x);
    const auto* table = reinterpret_cast<const double*>(this + 1);
    return tabulated(
        x, [table](Lane index, int further) THERMOLEARN_BODY { return gather(table + further, index); });
  }

  template <class Lane>
  THERMOLEARN_INLINE Lane gaussian(Lane x) const {
    return fma(Lane(-0.5) * scaled(x), scaled(x), Lane(log_at_origin));
  }

  /// Interpolates the table linearly, and keeps its end values outside it.
  template <class Lane, class Entry>
  THERMOLEARN_INLINE Lane tabulated(Lane x, Entry entry) const {
    const Lane position = clamp(scaled(x), Lane(0), Lane(table_intervals));
    const Lane interval = floor(at_most(position, Lane(table_intervals - 1)));
    const Lane left = entry(interval, 0);
    return fma(position - interval, entry(interval, 1) - left, left);
  }

  template <class Lane>
  THERMOLEARN_INLINE Lane scaled(Lane x) const {
    return (x - Lane(origin)) * Lane(inverse_scale);
  }
};

using LogDensity = LogDensityOf<double>;

}  // namespace thermolearn

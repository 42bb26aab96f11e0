// ln p(x) inside a kernel, for a trajectory's stochastic entropy.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// A Gaussian, or a table of ln p at evenly spaced points that follows this header in memory.
struct LogDensity {
  double origin = 0;                           // the mean, or the first point of the table
  double inverse_scale = 1;                    // of the standard deviation, or of the table's spacing
  double log_at_origin = -0.9189385332046728;  // of the Gaussian
  double table_intervals = 0;                  // 0 for the Gaussian

  /// Interpolates the table linearly, and keeps its end values outside it.
  template <class Lane>
  THERMOLEARN_INLINE Lane operator()(Lane x) const {
    const Lane scaled = (x - Lane(origin)) * Lane(inverse_scale);
    if (table_intervals == 0) return fma(Lane(-0.5) * scaled, scaled, Lane(log_at_origin));

    const auto* table = reinterpret_cast<const double*>(this + 1);
    const Lane position = clamp(scaled, Lane(0), Lane(table_intervals));
    const Lane interval = whole_part(at_most(position, Lane(table_intervals - 1)));
    const Lane left = gather(table, interval);
    return fma(position - interval, gather(table + 1, interval) - left, left);
  }
};

}  // namespace thermolearn

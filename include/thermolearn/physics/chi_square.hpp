// Exact chi-square numbers, by Marsaglia and Tsang's rejection method for the gamma distribution.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

class ChiSquare {
 public:
  /// How many draws of one step may ask for spare numbers.
  static constexpr std::uint32_t kSlots = 4;

  ChiSquare() = default;
  THERMOLEARN_INLINE explicit ChiSquare(double degrees)
      : degrees_(degrees), shape_(degrees / 2 - 1.0 / 3), slope_(degrees >= 2 ? 1 / sqrt(9 * shape_) : 0) {}

  /// The first attempt takes `normal` and `uniform`. Further ones take spare numbers, apart for each slot.
  template <class Lane, class Spare>
  THERMOLEARN_DEVICE Lane operator()(Lane normal, Lane uniform, const Spare& spare,
                                     std::uint32_t slot) const {
    if (degrees_ < 2) return Lane(degrees_) * normal * normal;
    // With many degrees of freedom nearly every attempt passes this bound, which needs no logarithm.
    const Lane t = Lane(slope_) * normal;
    const Lane margin = (Lane(1) - uniform) * at_most(Lane(1), Lane(1) + t);
    if (!any_below(margin, Lane(0.76 * shape_) * (t * t) * (t * t))) [[likely]]
      return candidate(t);

    Lane result(-1);
    for (std::uint32_t index = slot;; index += kSlots) {
      const Lane excess = at_least(Lane(slope_) * normal, Lane(-1 + 1e-9));
      const Lane log_odds =
          Lane(3 * shape_) *
          (log(Lane(1) + excess) - excess * (Lane(1) - excess * (Lane(0.5) - excess * Lane(1.0 / 3))));
      const Lane drawn = select(log(uniform) < log_odds, candidate(excess), Lane(-1));
      result = select(result < Lane(0), select(excess > Lane(-1 + 1e-9), drawn, Lane(-1)), result);
      if (!any_below(result, Lane(0))) return result;
      normal = spare.normal(index);
      uniform = spare.uniform(index);
    }
  }

 private:
  template <class Lane>
  THERMOLEARN_INLINE Lane candidate(Lane t) const {
    const Lane root = Lane(1) + t;
    return Lane(2 * shape_) * root * root * root;
  }

  double degrees_;
  double shape_;
  double slope_;
};

}  // namespace thermolearn

// A function that is only known at run time, for kernels that are compiled beforehand: polynomials between
// breakpoints. host/formula/piecewise_fit.hpp makes one from a formula.
#pragma once

#include "thermolearn/physics/portable.hpp"

namespace thermolearn {

/// In memory a row for each piece follows this header.
struct Piecewise {
  /// The coefficients are those of x - origin, the highest power first.
  enum Column { kStart, kOrigin, kCoefficients };

  double pieces;
  double terms;

  /// The first and the last piece go on for ever.
  template <class Lane>
  THERMOLEARN_INLINE Lane operator()(Lane x) const {
    const auto* rows = reinterpret_cast<const double*>(this + 1);
    const int width = kCoefficients + static_cast<int>(terms);
    // Most rules have one or two pieces, and SIMD picks among two faster than it gathers.
    if (pieces <= 2) {
      const double* last = pieces < 2 ? rows : rows + width;
      const auto in_first = x < Lane(last[kStart]);
      return polynomial(x, width, [&](int column) THERMOLEARN_BODY {
        return select(in_first, Lane(rows[column]), Lane(last[column]));
      });
    }
    Lane row(0);
    for (auto left = static_cast<int>(pieces); left > 1; left -= left / 2) {
      const int skipped = left / 2;
      const Lane later = row + Lane(skipped * width);
      row = select(x < gather(rows + kStart, later), row, later);
    }
    return polynomial(x, width, [&](int column) THERMOLEARN_BODY { return gather(rows + column, row); });
  }

 private:
  template <class Lane, class Entry>
  THERMOLEARN_INLINE static Lane polynomial(Lane x, int width, Entry entry) {
    const Lane offset = x - entry(kOrigin);
    Lane sum = entry(kCoefficients);
    THERMOLEARN_ROLLED
    for (int column = kCoefficients + 1; column < width; ++column) sum = fma(sum, offset, entry(column));
    return sum;
  }
};

}  // namespace thermolearn

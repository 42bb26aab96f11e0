// A formula as polynomials between its breaks, for physics/piecewise.hpp. Parts that are polynomials of low
// degree come out exactly, and the rest to about 1e-9.
#pragma once

#include <vector>

#include "formula/unary_function.hpp"

namespace thermolearn {

class PiecewiseFit {
 public:
  struct Piece {
    double near;  // the end nearer to 0, and the origin of the polynomial
    double far;
    std::vector<double> coefficients;  // the lowest power first
  };

  /// Works outwards from 0 through each list of edges, and looks for breaks between them. Errors count
  /// relative to `scale`, or to the value if that is larger. The fit is NaN where the function is not finite
  /// or is 1e15 times its scale, and beyond the point where a side has used up its pieces.
  PiecewiseFit(const UnaryFunction& function, const std::vector<double>& falling_edges,
               const std::vector<double>& rising_edges, double scale);

  /// `factor` times the integral from 0.
  [[nodiscard]] PiecewiseFit integral(double factor) const;

  /// A Piecewise and its rows.
  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] std::vector<double> at(std::span<const double> arguments) const;
  /// Between the pieces, in rising order.
  [[nodiscard]] std::vector<double> knots() const;

 private:
  std::vector<Piece> pieces_;  // in rising order
};

}  // namespace thermolearn

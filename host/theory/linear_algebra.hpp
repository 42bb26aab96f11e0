// Small dense problems, for files that need not include Eigen.
#pragma once

#include <cstddef>
#include <vector>

namespace thermolearn {

using Vector = std::vector<double>;

struct SquareMatrix {
  explicit SquareMatrix(std::size_t rows = 0) : size(rows), entries(rows * rows) {}

  double& operator()(std::size_t row, std::size_t column) { return entries[row * size + column]; }
  double operator()(std::size_t row, std::size_t column) const { return entries[row * size + column]; }

  std::size_t size;
  Vector entries;
};

Vector solved(const SquareMatrix& matrix, const Vector& right_side);
double log_abs_determinant(const SquareMatrix& matrix);

struct Spectrum {
  Vector values;         // rising
  SquareMatrix vectors;  // one in each row
};

Spectrum symmetric_spectrum(const SquareMatrix& matrix);

double inner(const Vector& a, const Vector& b);

}  // namespace thermolearn

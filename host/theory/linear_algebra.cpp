#include "theory/linear_algebra.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <numeric>

namespace thermolearn {
namespace {

Eigen::MatrixXd as_eigen(const SquareMatrix& matrix) {
  const auto size = static_cast<Eigen::Index>(matrix.size);
  return Eigen::Map<const Eigen::MatrixXd>(matrix.entries.data(), size, size).transpose();
}

}  // namespace

Vector solved(const SquareMatrix& matrix, const Vector& right_side) {
  const Eigen::VectorXd solution = as_eigen(matrix).partialPivLu().solve(
      Eigen::Map<const Eigen::VectorXd>(right_side.data(), std::ssize(right_side)));
  return {solution.begin(), solution.end()};
}

double log_abs_determinant(const SquareMatrix& matrix) {
  return as_eigen(matrix).partialPivLu().matrixLU().diagonal().array().abs().log().sum();
}

Spectrum symmetric_spectrum(const SquareMatrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(as_eigen(matrix));
  Spectrum spectrum{{solver.eigenvalues().begin(), solver.eigenvalues().end()}, SquareMatrix(matrix.size)};
  std::copy_n(solver.eigenvectors().data(), matrix.entries.size(), spectrum.vectors.entries.begin());
  return spectrum;
}

double inner(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace thermolearn

#include "theory/quadrature.hpp"

#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>
#include <numbers>

namespace thermolearn {

double gaussian_density(double x, double mean, double variance) {
  return std::exp(-(x - mean) * (x - mean) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
}

double gaussian_mean(const std::function<double(double)>& f, double mean) {
  constexpr double kReach = 9;
  const auto integral = [&](double from, double to) {
    const auto weighted = [&](double z) { return f(mean + z) * gaussian_density(z, 0, 1); };
    return boost::math::quadrature::gauss_kronrod<double, 51>::integrate(weighted, from, to, 12, 1e-9);
  };
  const double split = std::abs(mean) < kReach ? -mean : 0;
  return integral(-kReach, split) + integral(split, kReach);
}

}  // namespace thermolearn

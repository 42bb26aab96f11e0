#include "theory/quadrature.hpp"

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/tools/minima.hpp>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <numbers>

namespace thermolearn {

double gaussian_density(double x, double mean, double variance) {
  return std::exp(-(x - mean) * (x - mean) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

static double integral(const std::function<double(double)>& f, double from, double to) {
  return boost::math::quadrature::gauss_kronrod<double, 51>::integrate(f, from, to, 12, 1e-9);
}

double gaussian_mean(const std::function<double(double)>& f, double mean) {
  constexpr double kReach = 9;
  const auto weighted = [&](double z) { return f(mean + z) * gaussian_density(z, 0, 1); };
  const double split = std::abs(mean) < kReach ? -mean : 0;
  return integral(weighted, -kReach, split) + integral(weighted, split, kReach);
}

QuadratureRule short_gauss_rule(double end) {
  using Gauss = boost::math::quadrature::gauss<double, 7>;
  QuadratureRule rule;
  for (int node = -3; node <= 3; ++node) {
    rule.places.push_back(end / 2 * (1 + std::copysign(Gauss::abscissa()[std::abs(node)], node)));
    rule.weights.push_back(end / 2 * Gauss::weights()[std::abs(node)]);
  }
  return rule;
}

QuadratureRule normal_rule(double spacing) {
  const auto reach = static_cast<int>(6.5 / spacing);
  QuadratureRule rule;
  for (int node = -reach; node <= reach; ++node) {
    rule.places.push_back(node * spacing);
    rule.weights.push_back(spacing * gaussian_density(node * spacing, 0, 1));
  }
  return rule;
}

double peak_between(const std::function<double(double)>& f, double low, double high) {
  constexpr int kBits = 26;
  return boost::math::tools::brent_find_minima([&](double x) { return -f(x); }, low, high, kBits).first;
}

QuadratureRule gauss_rule(const std::vector<double>& edges) {
  using Gauss = boost::math::quadrature::gauss<double, 10>;
  const auto half = std::ssize(Gauss::abscissa());  // it lists the positive nodes only
  QuadratureRule rule;
  for (std::size_t panel = 1; panel < edges.size(); ++panel) {
    const double radius = (edges[panel] - edges[panel - 1]) / 2;
    for (auto node = -half; node < half; ++node) {
      const auto listed = node < 0 ? -1 - node : node;
      rule.places.push_back(edges[panel] - radius +
                            (node < 0 ? -radius : radius) * Gauss::abscissa()[listed]);
      rule.weights.push_back(radius * Gauss::weights()[listed]);
    }
  }
  return rule;
}

double root_between(const std::function<double(double)>& f, double low, double high) {
  boost::uintmax_t iterations = 200;
  return boost::math::tools::toms748_solve(f, low, high, boost::math::tools::eps_tolerance<double>(),
                                           iterations)
      .first;
}

}  // namespace thermolearn

#pragma once

#include <functional>
#include <vector>

namespace thermolearn {

/// The mean of f(x) for x ~ N(mean, 1), to about 1e-12. f may change sharply at x = 0.
double gaussian_mean(const std::function<double(double)>& f, double mean);

struct QuadratureRule {
  std::vector<double> places;  // in rising order
  std::vector<double> weights;
};

/// Ten of Gauss's nodes between each two of the rising edges. Unlike an adaptive rule's, its result changes
/// smoothly with the integrand, as a differential equation needs.
QuadratureRule gauss_rule(const std::vector<double>& edges);

/// Seven of Gauss's nodes from 0 to `end`.
QuadratureRule short_gauss_rule(double end);

/// For the mean over a standard normal number of a function that is smooth on the scale of the spacing.
QuadratureRule normal_rule(double spacing);

/// Where f is greatest, between two points.
double peak_between(const std::function<double(double)>& f, double low, double high);

/// A root of f between two points where its signs differ.
double root_between(const std::function<double(double)>& f, double low, double high);

double gaussian_density(double x, double mean, double variance);

double normal_cdf(double x);

}  // namespace thermolearn

#pragma once

#include <functional>

namespace thermolearn {

/// The mean of f(x) for x ~ N(mean, 1), to about 1e-12. f may change sharply at x = 0.
double gaussian_mean(const std::function<double(double)>& f, double mean);

/// A root of f between two points where its signs differ.
double root_between(const std::function<double(double)>& f, double low, double high);

double gaussian_density(double x, double mean, double variance);

double normal_cdf(double x);

}  // namespace thermolearn

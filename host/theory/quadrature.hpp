#pragma once

#include <functional>

namespace thermolearn {

/// The mean of f(x) for x ~ N(mean, 1), to about 1e-12. f may change sharply at x = 0.
double gaussian_mean(const std::function<double(double)>& f, double mean);

double gaussian_density(double x, double mean, double variance);

}  // namespace thermolearn

// lambda and its multiplicity, from the coefficients at several data sizes.
#pragma once

#include "models/model.hpp"

namespace thermolearn::learning_coefficient {

struct Measured {
  double sharpness;
  double value;
  double error;
};

/// The errors cover every form that fits about as well as the best.
struct Fit {
  double lambda = kNaN;
  double lambda_error = kNaN;
  double multiplicity = kNaN;
  double multiplicity_error = kNaN;
};

inline constexpr std::size_t kFewestSizes = 5;

Fit fit(const std::vector<Measured>& points);

/// Fills lambda_fit and its companions, along every line of a sweep over data_size.
void add_fits(const Sweep& sweep, Result& result);

}  // namespace thermolearn::learning_coefficient

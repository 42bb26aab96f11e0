// Entropy and mutual information of your own independent samples, in nats. docs/estimators.md has the method.
#pragma once

#include <span>

#include "thermolearn/result.hpp"

namespace thermolearn {

struct Samples {
  std::span<const double> values;
  bool discrete = false;  // the values name categories, and their distances mean nothing
};

struct Measurement {
  double value = 0;
  double error = 0;  // one standard error
  Status status = Status::ok;
};

// Both throw InputError for fewer than two samples, or for any that is not finite.

/// The differential entropy, or for discrete samples Shannon's.
Measurement entropy(const Samples& samples);

Measurement mutual_information(const Samples& x, const Samples& y);

}  // namespace thermolearn

// Minimises a functional of a curve that is straight between evenly spaced nodes.
#pragma once

#include <functional>
#include <vector>

namespace thermolearn {

using Curve = std::vector<double>;

struct Landscape {
  /// For several curves at once, so that they can share the cores. NaN where there is no cost.
  std::function<std::vector<double>(const std::vector<Curve>&)> costs;
  double scale;  // of a curve's values
  double lowest;
  double highest;
  double difference_step;  // as a share of the scale
  double tolerance;        // a step that gains less than this share of the cost ends the descent
};

struct Descent {
  Curve curve;
  double cost;
  bool converged = false;
};

/// Keeps `best` up to date, so that an interruption loses nothing. It must start with a curve and its cost.
void descend(const Landscape& landscape, Descent& best);

/// The same curve on other nodes.
Curve resampled(const Curve& curve, int pieces);

}  // namespace thermolearn

// Implicit Euler steps, extrapolated to fourth order, with control of the step size. It needs only the
// caller's own implicit step, whereas Boost.Odeint's stiff methods need a dense Jacobian.
#pragma once

#include <functional>
#include <vector>

namespace thermolearn {

class StiffIntegrator {
 public:
  /// Takes `state` through one implicit Euler step of length `h` that ends at time `end`.
  using Step = std::function<void(std::vector<double>& state, double end, double h)>;

  /// `tolerance` bounds the sum of a step's errors, each relative to 1 or to its component if that is larger.
  StiffIntegrator(Step step, double tolerance) : step_(std::move(step)), tolerance_(tolerance) {}

  /// Returns false if it gives up.
  bool advance(std::vector<double>& state, double from, double to);

 private:
  Step step_;
  double tolerance_;
  double next_h_ = 1e-4;
};

}  // namespace thermolearn

#include "theory/stiff_integrator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace thermolearn {

bool StiffIntegrator::advance(std::vector<double>& state, double from, double to) {
  constexpr int kMostAttempts = 1000;
  constexpr int kOrder = 4;
  std::array<std::vector<double>, kOrder> in_parts;  // the step taken in 1, 2, 3 and 4 parts
  for (int attempt = 0; from < to; ++attempt) {
    if (attempt == kMostAttempts) return false;
    const bool last = next_h_ >= to - from;
    const double h = last ? to - from : next_h_;
    for (int parts = 1; parts <= kOrder; ++parts) {
      in_parts[parts - 1] = state;
      for (int part = 1; part <= parts; ++part)
        step_(in_parts[parts - 1], from + h * part / parts, h / parts);
    }

    double error = 0;
    for (std::size_t i = 0; i < state.size(); ++i) {
      // Polynomial extrapolation to zero step, through all four results and through the last three.
      const double finest = in_parts[3][i];
      const std::array<double, 3> off{in_parts[0][i] - finest, in_parts[1][i] - finest,
                                      in_parts[2][i] - finest};
      const double fourth_order = -off[0] / 6 + 4 * off[1] - 13.5 * off[2];
      const double third_order = 2 * off[1] - 9 * off[2];
      error += std::abs(fourth_order - third_order) / std::max(1.0, std::abs(finest));
      in_parts[3][i] += fourth_order;
    }
    if (!std::isfinite(error)) return false;

    const double proposal = h * std::clamp(0.85 * std::pow(tolerance_ / error, 1.0 / kOrder), 0.1, 5.0);
    const bool accepted = error <= tolerance_;
    next_h_ = accepted && last ? std::max(next_h_, proposal) : proposal;
    if (accepted) {
      state.swap(in_parts[3]);
      from = last ? to : from + h;
    }
  }
  return true;
}

}  // namespace thermolearn

#include "theory/diffusion.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace thermolearn {

std::vector<double> graded_nodes(int intervals, double reach, double core) {
  std::vector<double> nodes;
  for (int i = 0; i <= intervals; ++i)
    nodes.push_back(core * std::sinh((2.0 * i - intervals) / intervals * std::asinh(reach / core)));
  return nodes;
}

Diffusion::Diffusion(std::vector<double> nodes)
    : nodes_(std::move(nodes)),
      widths_(nodes_.size()),
      rises_(nodes_.size(), std::numeric_limits<double>::quiet_NaN()),
      up_(nodes_.size()),
      down_(nodes_.size()),
      inverse_pivots_(nodes_.size()) {
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
    widths_[i] += (nodes_[i + 1] - nodes_[i]) / 2;
    widths_[i + 1] += (nodes_[i + 1] - nodes_[i]) / 2;
  }
}

void Diffusion::set_potential(std::span<const double> at_nodes) {
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
    const double rise = at_nodes[i + 1] - at_nodes[i];
    if (std::exchange(rises_[i], rise) == rise) continue;
    const double uphill = rise == 0 ? 1 : std::abs(rise) / std::expm1(std::abs(rise));
    const double downhill = uphill + std::abs(rise);
    const double spacing = nodes_[i + 1] - nodes_[i];
    up_[i] = (rise > 0 ? uphill : downhill) / (spacing * widths_[i]);
    down_[i] = (rise > 0 ? downhill : uphill) / (spacing * widths_[i + 1]);
  }
}

// Elimination carries column sums in place of the diagonal, so it never subtracts. A general tridiagonal
// solver would lose mass in proportion to h times the fastest rate, which rules out long steps.
void Diffusion::implicit_step(std::span<double> masses, double h, std::span<const double> loss) {
  double carried = 0;
  for (std::size_t i = 0; i < masses.size(); ++i) {
    const double column_sum = 1 + (loss.empty() ? 0 : h * loss[i]) + carried;
    inverse_pivots_[i] = 1 / (column_sum + h * up_[i]);
    carried = h * down_[i] * column_sum * inverse_pivots_[i];
    if (i > 0) masses[i] += h * up_[i - 1] * inverse_pivots_[i - 1] * masses[i - 1];
  }
  double above = 0;
  for (std::size_t i = masses.size(); i-- > 0;)
    above = masses[i] = (masses[i] + h * down_[i] * above) * inverse_pivots_[i];
}

double Diffusion::drift(std::span<const double> masses) const {
  double sum = 0;
  for (std::size_t i = 0; i + 1 < masses.size(); ++i)
    sum += (up_[i] * masses[i] - down_[i] * masses[i + 1]) * (nodes_[i + 1] - nodes_[i]);
  return sum;
}

}  // namespace thermolearn

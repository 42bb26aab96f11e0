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

Diffusion::Diffusion(std::vector<double> nodes, bool ring)
    : ring_(ring),
      nodes_(std::move(nodes)),
      widths_(nodes_.size()),
      rises_(nodes_.size(), std::numeric_limits<double>::quiet_NaN()),
      up_(nodes_.size()),
      down_(nodes_.size()) {
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
    widths_[i] += (nodes_[i + 1] - nodes_[i]) / 2;
    widths_[i + 1] += (nodes_[i + 1] - nodes_[i]) / 2;
  }
  if (ring) widths_.front() = widths_.back() += widths_.front();
}

void Diffusion::set_potential(std::span<const double> at_nodes) {
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) set_rise(i, at_nodes[i + 1] - at_nodes[i]);
}

void Diffusion::set_rises(std::span<const double> rises) {
  for (std::size_t i = 0; i < rises.size(); ++i) set_rise(i, rises[i]);
}

void Diffusion::set_rise(std::size_t interval, double rise) {
  if (std::exchange(rises_[interval], rise) == rise) return;
  eliminated_for_ = kNotEliminated;
  if (!std::isfinite(rise)) {
    up_[interval] = down_[interval] = 0;
    return;
  }
  const double uphill = rise == 0 ? 1 : std::abs(rise) / std::expm1(std::abs(rise));
  const double downhill = uphill + std::abs(rise);
  const double spacing = nodes_[interval + 1] - nodes_[interval];
  up_[interval] = (rise > 0 ? uphill : downhill) / (spacing * widths_[interval]);
  down_[interval] = (rise > 0 ? downhill : uphill) / (spacing * widths_[interval + 1]);
}

// A ring is a line and one more interval, whose flux follows from the line's response to it.
void Diffusion::implicit_step(std::span<double> masses, double h, std::span<const double> loss) {
  if (h != eliminated_for_ || !loss.empty()) eliminate(masses.size(), h, loss);
  step_between_walls(masses);
  if (!ring_) return;
  const std::size_t closing = masses.size() - 1;
  const double crossed = h * flux(masses, closing) / (1 - h * flux(response_, closing));
  for (std::size_t i = 0; i < masses.size(); ++i) masses[i] += crossed * response_[i];
}

// Elimination carries column sums in place of the diagonal, so it never subtracts. A general tridiagonal
// solver would lose mass in proportion to h times the fastest rate, which rules out long steps.
void Diffusion::eliminate(std::size_t size, double h, std::span<const double> loss) {
  eliminated_for_ = loss.empty() ? h : kNotEliminated;
  rows_.resize(size);
  double carried = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double column_sum = 1 + (loss.empty() ? 0 : h * loss[i]) + carried;
    const double inverse_pivot = 1 / (column_sum + (i + 1 < size ? h * up_[i] : 0));
    carried = h * down_[i] * column_sum * inverse_pivot;
    rows_[i] = {inverse_pivot, h * up_[i] * inverse_pivot, h * down_[i] * inverse_pivot};
  }
  if (!ring_) return;
  response_.assign(size, 0);
  response_.front() = 1;
  response_.back() = -1;
  step_between_walls(response_);
}

void Diffusion::step_between_walls(std::span<double> masses) const {
  double below = masses.front();
  for (std::size_t i = 1; i < masses.size(); ++i) below = masses[i] += rows_[i - 1].passed_up * below;
  double above = 0;
  for (std::size_t i = masses.size(); i-- > 0;)
    above = masses[i] = masses[i] * rows_[i].inverse_pivot + rows_[i].passed_down * above;
}

double Diffusion::drift(std::span<const double> masses) const {
  double sum = 0;
  for (std::size_t i = 0; i + 1 < masses.size(); ++i) sum += flux(masses, i) * (nodes_[i + 1] - nodes_[i]);
  return sum;
}

}  // namespace thermolearn

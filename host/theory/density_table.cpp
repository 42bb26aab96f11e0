#include "theory/density_table.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/job.hpp"
#include "thermolearn/physics/log_density.hpp"

namespace thermolearn {

std::vector<double> gaussian_log_density(double mean, double variance) {
  return as_numbers(
      LogDensity{mean, 1 / std::sqrt(variance), -std::log(2 * std::numbers::pi * variance) / 2, 0});
}

std::vector<double> tabulated_log_density(std::span<const double> nodes, std::span<const double> density) {
  constexpr int kIntervals = 512;
  constexpr double kFloor = 1e-13;  // below it a numerical solution is noise
  const auto log_at = [&](std::size_t node) { return std::log(std::max(kFloor, density[node])); };
  const double spacing = (nodes.back() - nodes.front()) / kIntervals;

  std::vector<double> table;
  double mass = 0;
  for (std::size_t i = 0, node = 0; i <= kIntervals; ++i) {
    const double x = nodes.front() + spacing * static_cast<double>(i);
    while (node + 2 < nodes.size() && nodes[node + 1] <= x) ++node;
    table.push_back(
        std::lerp(log_at(node), log_at(node + 1), (x - nodes[node]) / (nodes[node + 1] - nodes[node])));
    if (i == 0) continue;
    const double rise = table[i] - table[i - 1];
    mass += spacing * std::exp(table[i - 1]) * (rise == 0 ? 1 : std::expm1(rise) / rise);
  }

  std::vector<double> numbers = as_numbers(LogDensity{nodes.front(), 1 / spacing, 0, kIntervals});
  const double log_mass = std::log(mass);
  for (const double entry : table) numbers.push_back(entry - log_mass);
  return numbers;
}

double density_at(const std::vector<double>& log_density, double x) {
  return std::exp((*reinterpret_cast<const LogDensity*>(log_density.data()))(x));
}

}  // namespace thermolearn

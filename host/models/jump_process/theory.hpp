// The counting statistics of a stationary jump process. Results are for each of the given times and then for
// infinite time; those that would take too long to reach are NaN.
#pragma once

#include <complex>

#include "models/jump_process/chain.hpp"

namespace thermolearn::jump_process {

inline constexpr std::size_t kMostEdges = 100;

/// Of the currents, per time.
std::vector<SquareMatrix> covariance_rates(const Chain& chain, const std::vector<Current>& currents,
                                           const Vector& times, const Heartbeat& heartbeat);

struct BestCurrent {
  double bound;  // 2 j^2 over the variance rate
  Current weights;
};

/// For a chain of up to kMostEdges.
std::vector<BestCurrent> best_currents(const Chain& chain, const Vector& times, const Heartbeat& heartbeat);

/// ln <exp(tilt J)> per time.
Vector generating_rates(const Chain& chain, double tilt, const Vector& times, const Heartbeat& heartbeat);

/// The distribution of a current whose weights are all multiples of one.
class LatticeDistribution {
 public:
  LatticeDistribution() = default;
  /// `deviation` is the current's at the last time.
  LatticeDistribution(const Chain& chain, const Vector& times, double deviation, const Heartbeat& heartbeat);

  /// 0 if the weights have none.
  [[nodiscard]] double spacing() const { return spacing_; }
  [[nodiscard]] double density(std::size_t time, double current) const;

 private:
  double spacing_ = 0;
  Vector means_;
  std::vector<std::vector<std::complex<double>>> characteristic_;  // [angle from 0 to pi][time]
};

}  // namespace thermolearn::jump_process

#include "theory/stationary.hpp"

#include <numeric>

namespace thermolearn {

Vector stationary_distribution(SquareMatrix rates, const Heartbeat& heartbeat) {
  for (std::size_t last = rates.size - 1; last > 0; --last) {
    heartbeat(0);
    const double* leaving = &rates(last, 0);
    const double total = std::reduce(leaving, leaving + last);
    for (std::size_t from = 0; from < last; ++from) {
      const double via_last = rates(from, last) /= total;
      for (std::size_t to = 0; to < last && via_last > 0; ++to) rates(from, to) += via_last * leaving[to];
    }
  }
  Vector shares(rates.size);
  shares.front() = 1;
  for (std::size_t state = 1; state < rates.size; ++state) {
    for (std::size_t from = 0; from < state; ++from) shares[state] += shares[from] * rates(from, state);
    const double total = 1 + shares[state];
    for (std::size_t known = 0; known <= state; ++known) shares[known] /= total;
  }
  return shares;
}

}  // namespace thermolearn

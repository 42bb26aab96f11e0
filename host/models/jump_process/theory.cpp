#include "models/jump_process/theory.hpp"

#include <numbers>
#include <numeric>

#include "theory/ode.hpp"

namespace thermolearn::jump_process {
namespace {

/// In visits of a jump: about a second.
constexpr double kMostWork = 1e9;
constexpr double kEvaluationsPerJump = 4;

/// Adds the generator times `of` to `sum`. `factors` tilt the jumps, if there are any.
void add_generated(const Chain& chain, const double* of, double* sum, const Vector& factors = {}) {
  for (int state = 0; state < chain.states; ++state) sum[state] -= chain.exit_rates[state] * of[state];
  for (std::size_t i = 0; i < chain.jumps.size(); ++i) {
    const auto& [from, to, rate] = chain.jumps[i];
    sum[from] += (factors.empty() ? rate : rate * factors[i]) * of[to];
  }
}

/// Integrates to each time, and calls visit(state, time since it settled). `is_settled` spares following a
/// state that no longer changes; one that takes too long becomes NaN.
template <class Equations, class IsSettled, class Visit>
void follow(const Chain& chain, const Equations& equations, OdeState state, const Vector& times,
            IsSettled is_settled, Visit visit, const Heartbeat& heartbeat) {
  const double rate = chain.fastest_exit();
  const double reach = kMostWork * chain.states /
                       (kEvaluationsPerJump * rate * static_cast<double>(chain.jumps.size() * state.size()));
  double now = 0;
  for (const double time : times) {
    while (now < time && !std::isnan(state.front()) && !is_settled(state)) {
      const double next = std::min(time, 1.3 * now + 4 / rate);
      if (next > reach) std::ranges::fill(state, kNaN);
      integrate_ode([&](const OdeState& at, double /*time*/) { return equations(at); }, state, now * rate,
                    next * rate, 1e-12, heartbeat);
      now = next;
    }
    visit(state, time - now);
  }
}

Vector tilted_by(const Chain& chain, const std::function<double(double)>& factor) {
  Vector factors(chain.jumps.size());
  std::ranges::transform(chain.current, factors.begin(), factor);
  return factors;
}

SquareMatrix negated_generator(const Chain& chain, const Vector& factors) {
  SquareMatrix matrix(chain.states);
  for (int state = 0; state < chain.states; ++state) matrix(state, state) = chain.exit_rates[state];
  for (std::size_t i = 0; i < chain.jumps.size(); ++i)
    matrix(chain.jumps[i].from, chain.jumps[i].to) = -chain.jumps[i].rate * factors[i];
  return matrix;
}

/// How a current's future depends on the state: the excess it gathers per time, and in all.
struct Response {
  Response(const Chain& chain, const Current& current)
      : source(chain.states, -chain.mean_rate(current)), arriving(chain.states) {
    for (std::size_t i = 0; i < chain.jumps.size(); ++i) {
      source[chain.jumps[i].from] += chain.jumps[i].rate * current[i];
      arriving[chain.jumps[i].to] += chain.flux(i) * current[i];
      scale = std::max(scale, std::abs(current[i]));
    }
    total.resize(chain.states);
    if (std::ranges::all_of(
            source, [&](double rate) { return std::abs(rate) <= 1e-13 * scale * chain.fastest_exit(); }))
      return;
    SquareMatrix matrix = negated_generator(chain, Vector(chain.jumps.size(), 1));
    for (std::size_t i = 0; i < matrix.entries.size(); ++i)
      matrix.entries[i] += chain.fastest_exit() * chain.stationary[i % chain.states];
    total = solved(matrix, source);
  }

  Vector source;
  Vector arriving;  // the current's flux into each state
  Vector total;
  double scale = 1e-300;
};

/// The gathered excess, averaged from 0 to each time, and then the total.
std::vector<Vector> mean_excesses(const Chain& chain, const Response& response, const Vector& times,
                                  const Heartbeat& heartbeat) {
  const int states = chain.states;
  const double rate = chain.fastest_exit();
  const auto equations = [&](const OdeState& at) {
    OdeState change(at.size());
    add_generated(chain, at.data(), change.data());
    for (int state = 0; state < states; ++state) {
      change[state] = (change[state] + response.source[state] / response.scale) / rate;
      change[states + state] = at[state];
    }
    return change;
  };
  const auto is_settled = [&](const OdeState& at) {
    return std::ranges::equal(response.total, std::span(at).first(states), [&](double total, double now) {
      return std::abs(total / response.scale - now) < 1e-10 * (1 + std::abs(now));
    });
  };
  std::vector<Vector> means;
  const auto visit = [&](const OdeState& at, double rest) {
    const double time = times[means.size()];
    Vector& mean = means.emplace_back(states);
    for (int state = 0; state < states && time > 0; ++state)
      mean[state] = (at[states + state] * response.scale / rate + rest * response.total[state]) / time;
  };
  follow(chain, equations, OdeState(2 * states), times, is_settled, visit, heartbeat);
  means.push_back(response.total);
  return means;
}

/// The largest eigenvalue of the tilted generator lies between the least and the greatest growth of a
/// positive vector's entries. Power steps narrow them, and where those are slow, Noda's inverse iteration.
double top_eigenvalue(const Chain& chain, const Vector& factors, Vector& vector, const Heartbeat& heartbeat) {
  constexpr int kPowerSteps = 60;
  constexpr int kMostSolves = 60;
  const double rate = chain.fastest_exit();
  vector.assign(chain.states, 1);
  for (int round = 0; round < kPowerSteps + kMostSolves; ++round) {
    heartbeat(0);
    Vector growth(chain.states);
    add_generated(chain, vector.data(), growth.data(), factors);
    std::ranges::transform(growth, vector, growth.begin(), std::divides<>());
    const auto [least, greatest] = std::ranges::minmax(growth);
    if (greatest - least <= 1e-12 * (rate + std::abs(greatest))) return (least + greatest) / 2;
    if (round < kPowerSteps) {
      for (int state = 0; state < chain.states; ++state) vector[state] *= growth[state] + 1.5 * rate;
    } else {
      SquareMatrix matrix = negated_generator(chain, factors);
      for (int state = 0; state < chain.states; ++state) matrix(state, state) += greatest + 1e-13 * rate;
      vector = solved(matrix, vector);
    }
    const double largest = std::ranges::max(vector);
    for (double& entry : vector) entry = std::abs(entry / largest);
  }
  return kNaN;
}

}  // namespace

std::vector<SquareMatrix> covariance_rates(const Chain& chain, const std::vector<Current>& currents,
                                           const Vector& times, const Heartbeat& heartbeat) {
  std::vector<Response> responses;
  responses.reserve(currents.size());
  for (const Current& current : currents) responses.emplace_back(chain, current);
  std::vector<SquareMatrix> rates(times.size() + 1, SquareMatrix(currents.size()));
  for (std::size_t later = 0; later < currents.size(); ++later) {
    const std::vector<Vector> excesses = mean_excesses(chain, responses[later], times, heartbeat);
    for (std::size_t earlier = 0; earlier < currents.size(); ++earlier) {
      double same_jump = 0;
      for (std::size_t i = 0; i < chain.jumps.size(); ++i)
        same_jump += chain.flux(i) * currents[earlier][i] * currents[later][i];
      for (std::size_t time = 0; time < rates.size(); ++time) {
        const double in_order = inner(responses[earlier].arriving, excesses[time]);
        rates[time](earlier, later) += same_jump + in_order;
        rates[time](later, earlier) += in_order;
      }
    }
  }
  return rates;
}

std::vector<BestCurrent> best_currents(const Chain& chain, const Vector& times, const Heartbeat& heartbeat) {
  std::vector<Current> edges;  // each scaled by its own traffic, so that a rare one is not lost to rounding
  Vector means;
  for (std::size_t forth = 0; forth < chain.jumps.size(); ++forth) {
    const std::size_t back = chain.reverse_of(chain.jumps[forth]);
    if (back < forth) continue;
    Current& edge = edges.emplace_back(chain.jumps.size());
    edge[forth] = 1 / std::sqrt(chain.flux(forth) + chain.flux(back));
    edge[back] = -edge[forth];
    means.push_back(chain.entropy[forth] == 0 ? 0 : chain.mean_rate(edge));
  }
  std::vector<BestCurrent> best;
  for (const SquareMatrix& covariance : covariance_rates(chain, edges, times, heartbeat)) {
    heartbeat(0);
    BestCurrent& found = best.emplace_back(BestCurrent{0, Current(chain.jumps.size())});
    if (std::isnan(std::reduce(covariance.entries.begin(), covariance.entries.end()))) {
      found.bound = kNaN;
      continue;
    }
    const Spectrum spectrum = symmetric_spectrum(covariance);
    for (std::size_t mode = 0; mode < edges.size(); ++mode) {
      if (spectrum.values[mode] < 1e-10 * spectrum.values.back()) continue;
      const double along =
          std::inner_product(means.begin(), means.end(), &spectrum.vectors.entries[mode * edges.size()], 0.0);
      found.bound += 2 * along * along / spectrum.values[mode];
      for (std::size_t edge = 0; edge < edges.size(); ++edge) {
        const double share = along / spectrum.values[mode] * spectrum.vectors(mode, edge);
        for (std::size_t i = 0; i < chain.jumps.size(); ++i) found.weights[i] += share * edges[edge][i];
      }
    }
  }
  return best;
}

Vector generating_rates(const Chain& chain, double tilt, const Vector& times, const Heartbeat& heartbeat) {
  const Vector factors = tilted_by(chain, [tilt](double weight) { return std::exp(tilt * weight); });
  Vector eigenvector;
  const double top = top_eigenvalue(chain, factors, eigenvector, heartbeat);
  const auto equations = [&, rate = chain.fastest_exit()](const OdeState& at) {
    OdeState change(at.size());
    add_generated(chain, at.data(), change.data(), factors);
    for (int state = 0; state < chain.states; ++state)
      change[state] = (change[state] - top * at[state]) / rate;
    return change;
  };
  const auto is_settled = [&](const OdeState& at) {
    const double scale = std::ranges::max(at);
    return std::ranges::equal(at, eigenvector, [&](double now, double limit) {
      return std::abs(now - scale * limit) < 1e-10 * now;
    });
  };
  Vector rates;
  const auto visit = [&](const OdeState& at, double /*rest*/) {
    const double time = times[rates.size()];
    rates.push_back(time > 0 ? top + std::log(inner(chain.stationary, at)) / time : kNaN);
  };
  follow(chain, equations, OdeState(chain.states, 1), times, is_settled, visit, heartbeat);
  rates.push_back(top);
  return rates;
}

LatticeDistribution::LatticeDistribution(const Chain& chain, const Vector& times, double deviation,
                                         const Heartbeat& heartbeat) {
  constexpr double kLongestJump = 64;
  const double largest = std::ranges::max(chain.current);
  double spacing = largest;
  for (const double weight : chain.current)
    spacing = weight > 1e-12 * largest ? std::min(spacing, weight) : spacing;
  const auto is_multiple = [&](double weight) {
    return std::abs(std::remainder(weight, spacing)) < 1e-9 * spacing;
  };
  if (!(largest > 0 && largest <= kLongestJump * spacing && std::ranges::all_of(chain.current, is_multiple)))
    return;
  spacing_ = spacing;

  const double angles = std::ceil((9 * deviation + 10 * largest) / spacing);
  const double evaluations = 20 * (chain.fastest_exit() * times.back() + static_cast<double>(times.size()));
  if (!(angles * evaluations * static_cast<double>(4 * chain.jumps.size() + 50) < kMostWork / 10)) return;
  for (const double time : times) means_.push_back(chain.mean_rate(chain.current) * time);
  const int states = chain.states;
  for (int node = 0; node <= angles; ++node) {
    const double per_current = std::numbers::pi * node / angles / spacing;
    const Vector cosines = tilted_by(chain, [=](double weight) { return std::cos(per_current * weight); });
    const Vector sines = tilted_by(chain, [=](double weight) { return std::sin(per_current * weight); });
    const auto equations = [&, rate = chain.fastest_exit()](const OdeState& at) {
      OdeState change(at.size());  // the real parts, then the imaginary
      add_generated(chain, at.data(), change.data(), cosines);
      add_generated(chain, at.data() + states, change.data() + states, cosines);
      for (std::size_t i = 0; i < chain.jumps.size(); ++i) {
        const auto& [from, to, jump_rate] = chain.jumps[i];
        change[from] -= jump_rate * sines[i] * at[states + to];
        change[states + from] += jump_rate * sines[i] * at[to];
      }
      for (double& part : change) part /= rate;
      return change;
    };
    OdeState start(2 * states);
    std::fill_n(start.begin(), states, 1);
    auto& by_time = characteristic_.emplace_back();
    follow(
        chain, equations, start, times, [](const OdeState& at) { return inner(at, at) < 1e-22; },
        [&](const OdeState& at, double /*rest*/) {
          by_time.emplace_back(inner(chain.stationary, at),
                               inner(chain.stationary, {at.begin() + states, at.end()}));
        },
        heartbeat);
  }
}

double LatticeDistribution::density(std::size_t time, double current) const {
  if (characteristic_.empty()) return kNaN;
  const auto angles = static_cast<double>(characteristic_.size() - 1);
  if (std::abs(current - means_[time]) >= angles * spacing_) return 0;  // the sum is periodic
  double sum = 0;
  for (int node = 0; node <= angles; ++node) {
    const double term = std::real(characteristic_[node][time] *
                                  std::polar(1.0, -std::numbers::pi * node / angles * current / spacing_));
    sum += node == 0 || node == angles ? term / 2 : term;
  }
  return sum > 1e-9 * angles ? sum / (angles * spacing_) : 0;
}

}  // namespace thermolearn::jump_process

#include "models/jump_process/chain.hpp"

#include "models/data_set.hpp"
#include "theory/stationary.hpp"

namespace thermolearn::jump_process {
namespace {

constexpr double kRounding = 1e-9;

std::pair<int, int> states_of(const Jump& jump) { return {jump.from, jump.to}; }

/// A state is 2 B + w, for B and w of 0 or 1.
std::vector<Jump> learner(const Settings& settings) {
  std::vector<Jump> jumps;
  for (int state = 0; state < 4; ++state) {
    const int agreement = state == 0 || state == 3 ? 1 : -1;
    jumps.push_back({state, state ^ 2, settings.number("teacher_rate")});
    jumps.push_back({state, state ^ 1,
                     settings.number("weight_rate") * std::exp(-settings.number("coupling") * agreement)});
  }
  return jumps;
}

std::vector<Jump> ring(const Settings& settings) {
  const auto states = static_cast<int>(settings.count("states"));
  std::vector<Jump> jumps;
  for (int state = 0; state < states; ++state) {
    jumps.push_back({state, (state + 1) % states, settings.number("forward")});
    jumps.push_back({state, (state + states - 1) % states, settings.number("backward")});
  }
  return jumps;
}

std::vector<Jump> listed(const Settings& settings) {
  const auto rates = matrix_of(settings, "rates");
  if (rates->rows() != rates->columns() || rates->rows() < 2 || rates->rows() > kMostStates) {
    settings.refuse("rates", fmt::format("rates has {} rows and {} columns", rates->rows(), rates->columns()),
                    fmt::format("It must be square, with 2 to {} states.", kMostStates));
  }
  std::vector<Jump> jumps;
  const auto states = static_cast<int>(rates->rows());
  for (int from = 0; from < states; ++from) {
    double leaving = 0;
    for (int to = 0; to < states; ++to) {
      const double rate = rates->row(from)[to];
      if (to == from || rate == 0) continue;
      if (rate < 0)
        settings.refuse("rates", fmt::format("the rate from state {} to {} is {}", from, to, rate),
                        "Rates cannot be negative.");
      if (rates->row(to)[from] == 0) {
        settings.refuse(
            "rates",
            fmt::format("state {} jumps to {}, but {} never jumps back, which would produce infinite entropy",
                        from, to, to),
            "Give the reverse jump a rate. States count from 0.");
      }
      jumps.push_back({from, to, rate});
      leaving += rate;
    }
    if (const double diagonal = rates->row(from)[from];
        diagonal != 0 && std::abs(diagonal + leaving) > 1e-4 * leaving) {
      settings.refuse("rates",
                      fmt::format("state {} has {} on the diagonal, and the rates in its row add up to {}",
                                  from, diagonal, leaving),
                      "A row holds the rates out of a state, and 0 or minus their sum on the diagonal. Is "
                      "yours transposed?");
    }
  }
  return jumps;
}

void require_irreducible(const Chain& chain, const Settings& settings) {
  std::vector<bool> reached(chain.states);
  reached[0] = true;
  for (std::vector<int> frontier{0}; !frontier.empty();) {
    const int from = frontier.back();
    frontier.pop_back();
    for (auto jump = std::ranges::lower_bound(chain.jumps, from, {}, &Jump::from);
         jump != chain.jumps.end() && jump->from == from; ++jump) {
      if (!reached[jump->to]) frontier.push_back(jump->to);
      reached[jump->to] = true;
    }
  }
  std::vector<int> missed;
  for (int state = 0; state < chain.states && missed.size() < 10; ++state) {
    if (!reached[state]) missed.push_back(state);
  }
  if (missed.empty()) return;
  settings.refuse("rates",
                  fmt::format("the rates are not irreducible: from state 0 there is no way to {}{}",
                              fmt::join(missed, ", "), missed.size() == 10 ? ", ..." : ""),
                  "Connect them, or run each part alone.");
}

Current listed_weights(const Chain& chain, const Settings& settings) {
  const auto weights = matrix_of(settings, "weights");
  if (std::cmp_not_equal(weights->rows(), chain.states) || weights->columns() != weights->rows()) {
    settings.refuse("weights",
                    fmt::format("weights has {} rows and {} columns", weights->rows(), weights->columns()),
                    fmt::format("It needs one of each for all {} states.", chain.states));
  }
  Current current;
  for (const auto& [from, to, rate] : chain.jumps) {
    const double forth = current.emplace_back(weights->row(from)[to]);
    const double back = weights->row(to)[from];
    if (std::abs(forth + back) <= kRounding * std::abs(forth)) continue;
    settings.refuse(
        "weights",
        fmt::format("the weight from state {} to {} is {}, and back it is {}", from, to, forth, back),
        "A current's weights must be antisymmetric.");
  }
  return current;
}

}  // namespace

Chain::Chain(const Settings& settings) {
  const bool is_listed = settings.has("rates");
  jumps = is_listed                           ? listed(settings)
          : settings.word("preset") == "ring" ? ring(settings)
                                              : learner(settings);
  if (!is_listed) std::ranges::sort(jumps, {}, states_of);
  states = is_listed ? static_cast<int>(matrix_of(settings, "rates")->rows()) : jumps.back().from + 1;
  exit_rates.resize(states);
  for (const Jump& jump : jumps) exit_rates[jump.from] += jump.rate;
  require_irreducible(*this, settings);
  if (settings.has("weights")) current = listed_weights(*this, settings);
}

void Chain::settle(const Settings& settings, const Heartbeat& heartbeat) {
  SquareMatrix rates(states);
  for (const auto& [from, to, rate] : jumps) rates(from, to) = rate;
  stationary = stationary_distribution(rates, heartbeat);
  if (const auto rarest = std::ranges::min_element(stationary); !(*rarest > 1e-300))
    settings.refuse("rates",
                    fmt::format("state {} is rarer than a double can hold", rarest - stationary.begin()),
                    "Leave it out.");
  const bool chosen = !current.empty();
  for (const auto& [from, to, rate] : jumps) {
    const double log_odds = std::log(stationary[to] / stationary[from]);
    const double produced = std::log(rate / rates(to, from)) - log_odds;
    entropy.push_back(std::abs(produced) < 1e-12 ? 0 : produced);  // detailed balance, but for rounding
    if (chosen) continue;
    if (settings.has("rates")) {
      current.push_back(entropy.back());
    } else if (settings.word("preset") == "ring") {
      current.push_back(to == (from + 1) % states ? 1 : -1);
    } else {
      current.push_back((from ^ to) == 1 ? log_odds : 0);
    }
  }
}

double Chain::mean_rate(const Current& weights) const {
  double sum = 0;
  for (std::size_t jump = 0; jump < jumps.size(); ++jump) sum += flux(jump) * weights[jump];
  return sum;
}

std::size_t Chain::reverse_of(const Jump& jump) const {
  return std::ranges::lower_bound(jumps, std::pair(jump.to, jump.from), {}, states_of) - jumps.begin();
}

}  // namespace thermolearn::jump_process

// The single weight's Fokker-Planck equation, with the prediction process riding on it.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <set>
#include <utility>

#include "analysis/jackknife.hpp"
#include "models/single_weight/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/diffusion.hpp"
#include "theory/quadrature.hpp"
#include "theory/stiff_integrator.hpp"

namespace thermolearn::single_weight {
namespace {

constexpr int kFirstIntervals = 192;

/// Graded nodes that also lie on a typed rule's breaks, and crowd around them as around 0. They are
/// symmetric, and twice the intervals halve each one, as Richardson's rule needs.
std::vector<double> nodes_for(const Problem& problem, int intervals, double core) {
  constexpr std::size_t kMostBreaks = 8;
  std::set<double> anchors{problem.reach()};
  if (problem.typed) {
    for (const double place : problem.typed->push().breaks(-problem.reach(), problem.reach())) {
      if (std::abs(place) > 1e-6) anchors.insert(std::round(std::abs(place) * 1e9) / 1e9);
    }
  }
  if (anchors.size() == 1 || anchors.size() > kMostBreaks)
    return graded_nodes(intervals, problem.reach(), core);

  const double layer = 3 / (1 + problem.strength());
  const auto nodes_up_to = [&](double x) {
    double count = std::asinh(x / core);
    for (const double anchor : anchors) {
      if (anchor < problem.reach())
        count += (std::asinh((x - anchor) / layer) + std::asinh((x + anchor) / layer)) / 2;
    }
    return count;
  };
  std::deque<double> nodes{0};
  for (const double anchor : anchors) {
    const double before = nodes.back();
    const double share = (nodes_up_to(anchor) - nodes_up_to(before)) / nodes_up_to(problem.reach());
    const int count =
        static_cast<int>(std::ceil(share * kFirstIntervals / 2)) * (intervals / kFirstIntervals);
    for (int node = 1; node <= count; ++node) {
      const double wanted =
          std::lerp(nodes_up_to(before), nodes_up_to(anchor), static_cast<double>(node) / count);
      nodes.push_back(node == count
                          ? anchor
                          : root_between([&](double x) { return nodes_up_to(x) - wanted; }, before, anchor));
      nodes.push_front(-nodes.back());
    }
  }
  return {nodes.begin(), nodes.end()};
}

/// The solution on one grid. Its state is the masses p, then with a prediction process the masses q of
/// p <prediction times label>, then the work and the prediction's heat.
///
/// The built-in Hebbian rule only shifts the density, so there the grid moves with the mean and feels no
/// drive.
class GridSolution {
 public:
  GridSolution(const Problem& problem, int intervals)
      : problem_(problem),
        comoving_(problem.rule == RuleName::hebbian),
        diffusion_(nodes_for(problem, intervals, core_width())),
        size_(diffusion_.nodes().size()),
        buffer_(size_) {
    if (problem.typed) {
      learning_potential_ = problem.typed->potential_at(diffusion_.nodes());
      return;
    }
    for (const double x : diffusion_.nodes()) {
      learning_potential_.push_back(comoving_ ? 0 : potential_of(problem.rule, x));
    }
  }

  std::vector<ExactState> solve(std::span<const Moment> moments, const Heartbeat& heartbeat) {
    std::vector<double> state = equilibrium();
    const double first_entropy = entropy(state, false);
    const double first_energy = energy(state, 0);
    const SmoothStretch* stretch = nullptr;

    // Weak learning is a small signal, which needs a tolerance to match.
    StiffIntegrator integrator(
        [&](std::vector<double>& current, double end, double h) {
          heartbeat(0);
          step(current, *stretch, end, h);
        },
        1e-7 * std::clamp(problem_.strength(), 1e-4, 1.0));
    std::vector<ExactState> states;
    double now = 0;
    double rate = 0;
    const auto switch_to = [&](double factor) {
      switch_rate(state, std::exchange(rate, problem_.rate * factor), problem_.rate * factor);
    };
    bool converged = true;
    for (const Moment& moment : moments) {
      for (const SmoothStretch& next :
           problem_.schedule.stretches(std::exchange(now, moment.time), moment.time)) {
        stretch = &next;
        switch_to(next.factor(next.from));
        converged = converged && integrator.advance(state, next.from, next.to);
        rate = problem_.rate * next.factor(next.to);
      }
      switch_to(moment.factor);
      // Only a rule that runs away brings weights to the ends of the grid.
      converged = converged && state[0] + state[size_ - 1] < 1e-8;
      ExactState& exact = states.emplace_back(read(state));
      exact.values[kExactHeat] = exact.values[kExactWork] - (energy(state, rate) - first_energy);
      exact.values[kExactEntropyChange] = entropy(state, true) - first_entropy;
      if (!converged) exact.values = kNaN;
    }
    return states;
  }

 private:
  /// Resolves the layer that a strong rule, or a sharp readout, makes at u = 0.
  [[nodiscard]] double core_width() const {
    if (comoving_) return 3;
    const double carried_off = std::max(0.0, problem_.reach() - 8) / 2;
    return carried_off + 3 / (1 + std::pow(problem_.strength(), 1.0 / problem_.degree()) + problem_.gain / 4);
  }

  static double& work(std::vector<double>& state) { return state[state.size() - 2]; }
  static double& flip_heat(std::vector<double>& state) { return state.back(); }
  [[nodiscard]] double shift(double time) const { return comoving_ ? problem_.mean(time) : 0; }

  [[nodiscard]] double potential(std::size_t node, double rate) const {
    return diffusion_.nodes()[node] * diffusion_.nodes()[node] / 2 + rate * learning_potential_[node];
  }

  [[nodiscard]] std::vector<double> equilibrium() const {
    std::vector<double> state((problem_.predicts() ? 2 : 1) * size_ + 2);
    for (std::size_t i = 0; i < size_; ++i)
      state[i] = diffusion_.widths()[i] * gaussian_density(diffusion_.nodes()[i], 0, 1);
    const double total = std::accumulate(state.begin(), state.end(), 0.0);
    for (double& mass : state) mass /= total;
    return state;
  }

  /// The work of changing the rate while the weight stands still.
  void switch_rate(std::vector<double>& state, double from, double to) const {
    if (from != to)
      work(state) += (to - from) * std::inner_product(learning_potential_.begin(), learning_potential_.end(),
                                                      state.begin(), 0.0);
  }

  void step(std::vector<double>& state, const SmoothStretch& stretch, double end, double h) {
    const std::span<double> masses(state.data(), size_);
    const double rate = problem_.rate * stretch.factor(end);
    for (std::size_t i = 0; i < size_; ++i) buffer_[i] = potential(i, rate);
    diffusion_.set_potential(buffer_);
    diffusion_.implicit_step(masses, h);
    switch_rate(state, problem_.rate * stretch.factor(end - h), rate);
    if (problem_.predicts()) step_prediction(state, end, h);
  }

  /// q' = L q - 2 gamma cosh(b) [q - tanh(b) p], with b = gain u / 2.
  void step_prediction(std::vector<double>& state, double end, double h) {
    constexpr double kInstant = 1e40;  // stands in for an infinite rate
    const std::span<double> agreement(state.data() + size_, size_);
    const double offset = shift(end);
    const auto first_moment = [&] {
      double sum = 0;
      for (std::size_t i = 0; i < size_; ++i) sum += (diffusion_.nodes()[i] + offset) * agreement[i];
      return sum;
    };
    const double before = first_moment();
    for (std::size_t i = 0; i < size_; ++i) {
      const double binding = problem_.gain * (diffusion_.nodes()[i] + offset) / 2;
      const double odds = std::exp(std::clamp(binding, -100.0, 100.0));
      buffer_[i] = std::min(kInstant, problem_.flip_rate * (odds + 1 / odds));
      agreement[i] += h * buffer_[i] * (odds - 1 / odds) / (odds + 1 / odds) * state[i];
    }
    diffusion_.implicit_step(agreement, h, buffer_);
    // Whatever change diffusion does not account for is due to flips. This form holds for any flip rate.
    flip_heat(state) += problem_.gain / 2 * (first_moment() - before - h * diffusion_.drift(agreement));
  }

  [[nodiscard]] double energy(const std::vector<double>& state, double rate) const {
    double sum = 0;
    for (std::size_t i = 0; i < size_; ++i) sum += state[i] * potential(i, rate);
    return sum;
  }

  /// Of the stability, or of the weight, whose density is the stability's averaged with its mirror image.
  [[nodiscard]] double entropy(const std::vector<double>& state, bool of_weight) const {
    double sum = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const double mass = of_weight ? (state[i] + state[size_ - 1 - i]) / 2 : state[i];
      if (mass > 0) sum -= mass * std::log(mass / diffusion_.widths()[i]);
    }
    return sum;
  }

  ExactState read(std::vector<double>& state) const {
    ExactState exact;
    std::vector<double> density(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      const double u = diffusion_.nodes()[i];
      density[i] = state[i] / diffusion_.widths()[i];
      exact.values[kExactAligned] += state[i] * u;
      exact.values[kExactCorrect] += problem_.predicts() ? (state[i] + state[size_ + i]) / 2
                                                         : state[i] / (1 + std::exp(-problem_.gain * u));
      exact.values[kExactError] += u < 0 ? state[i] : u == 0 ? state[i] / 2 : 0;
    }
    exact.values[kExactWork] = work(state);
    exact.values[kExactInformation] = entropy(state, true) - entropy(state, false);
    exact.values[kExactFlipHeat] = flip_heat(state);
    exact.log_density = tabulated_log_density(diffusion_.nodes(), density);
    return exact;
  }

  const Problem& problem_;
  bool comoving_;
  Diffusion diffusion_;
  std::size_t size_;
  std::vector<double> learning_potential_;
  std::vector<double> buffer_;
};

/// Richardson's rule for errors in the square of the spacing. A correction that is not small is not to be
/// trusted, and gives NaN.
ExactState extrapolated(const ExactState& coarse, ExactState fine) {
  constexpr double kLargestCorrection = 3e-4;
  for (int i = 0; i < kExactCount; ++i) {
    const double correction = (fine.values[i] - coarse.values[i]) / 3;
    fine.values[i] += std::abs(correction) <= kLargestCorrection * std::max(1.0, std::abs(fine.values[i]))
                          ? correction
                          : kNaN;
  }
  return fine;
}

}  // namespace

std::vector<ExactState> solve_fokker_planck(const Problem& problem, std::span<const Moment> moments,
                                            const Heartbeat& heartbeat) {
  constexpr int kMostIntervals = 16 * kFirstIntervals;
  std::vector<ExactState> coarse = GridSolution(problem, kFirstIntervals).solve(moments, heartbeat);
  std::vector<ExactState> states(moments.size());
  const auto gaussians =
      problem.pushes_evenly() ? gaussian_states(problem, moments, heartbeat) : std::vector<ExactState>{};
  for (int intervals = 2 * kFirstIntervals; intervals <= kMostIntervals; intervals *= 2) {
    std::vector<ExactState> fine = GridSolution(problem, intervals).solve(moments, heartbeat);
    for (std::size_t i = 0; i < moments.size(); ++i) {
      heartbeat(0);
      states[i] = moments[i].time > 0 ? extrapolated(coarse[i], fine[i]) : equilibrium_state(problem);
      if (gaussians.empty()) continue;
      ExactState closed_form = gaussians[i];
      if (problem.predicts()) closed_form.values[kExactCorrect] = states[i].values[kExactCorrect];
      closed_form.values[kExactFlipHeat] = states[i].values[kExactFlipHeat];
      states[i] = closed_form;
    }
    if (std::ranges::none_of(states, [](const ExactState& state) { return std::isnan(state.values.sum()); }))
      break;
    coarse = std::move(fine);
  }
  return states;
}

}  // namespace thermolearn::single_weight

// The single weight's Fokker-Planck equation, with the prediction process riding on it.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/jackknife.hpp"
#include "models/single_weight/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/diffusion.hpp"
#include "theory/quadrature.hpp"
#include "theory/stiff_integrator.hpp"

namespace thermolearn::single_weight {
namespace {

constexpr double kReach = 8;  // thermal widths; the mass beyond is below 1e-15

/// The solution on one grid. Its state is the masses p, then with a prediction process the masses q of
/// p <prediction times label>, then the work and the prediction's heat.
///
/// The Hebbian rule only shifts the density, so there the grid moves with the mean and feels no drive.
class GridSolution {
 public:
  GridSolution(const Problem& problem, int intervals)
      : problem_(problem),
        comoving_(problem.rule == RuleName::hebbian),
        diffusion_(graded_nodes(intervals, kReach, core_width())),
        size_(diffusion_.nodes().size()),
        buffer_(size_) {
    for (const double x : diffusion_.nodes()) {
      learning_potential_.push_back(comoving_ ? 0 : potential_of(problem.rule, x));
    }
  }

  std::vector<ExactState> solve(std::span<const double> times, const Heartbeat& heartbeat) {
    std::vector<double> state = equilibrium();
    const double first_entropy = entropy(state, false);
    const double first_energy = energy(state, 0);
    if (problem_.ramp_time == 0) work(state) = energy(state, problem_.rate) - first_energy;

    // Weak learning is a small signal, which needs a tolerance to match.
    StiffIntegrator integrator(
        [&](std::vector<double>& current, double end, double h) {
          heartbeat(0);
          step(current, end, h);
        },
        1e-7 * std::clamp(problem_.rate, 1e-4, 1.0));
    std::vector<ExactState> states;
    double now = 0;
    bool converged = true;
    for (const double time : times) {
      for (const double stop : {std::clamp(problem_.ramp_time, now, time), time}) {
        on_ramp_ = now < problem_.ramp_time;
        converged = converged && integrator.advance(state, now, stop);
        now = stop;
      }
      ExactState& exact = states.emplace_back(read(state, time));
      exact.values[kExactHeat] =
          exact.values[kExactWork] - (energy(state, problem_.rate_at(time)) - first_energy);
      exact.values[kExactEntropyChange] = entropy(state, true) - first_entropy;
      if (!converged) exact.values = kNaN;
    }
    return states;
  }

 private:
  /// Resolves the layer that a strong rule, or a sharp readout, makes at u = 0.
  [[nodiscard]] double core_width() const {
    if (comoving_) return 3;
    return 3 / (1 + std::pow(problem_.rate, 1.0 / problem_.degree()) + problem_.gain / 4);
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

  void step(std::vector<double>& state, double end, double h) {
    const std::span<double> masses(state.data(), size_);
    const double rate = problem_.rate_at(end);
    for (std::size_t i = 0; i < size_; ++i) buffer_[i] = potential(i, rate);
    diffusion_.set_potential(buffer_);
    diffusion_.implicit_step(masses, h);
    if (on_ramp_) {
      work(state) += h / problem_.ramp_time * problem_.rate *
                     std::inner_product(masses.begin(), masses.end(), learning_potential_.begin(), 0.0);
    }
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

  ExactState read(std::vector<double>& state, double time) const {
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
    exact.values[kExactWork] = time > 0 ? work(state) : 0;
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
  bool on_ramp_ = false;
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

std::vector<ExactState> solve_fokker_planck(const Problem& problem, std::span<const double> times,
                                            const Heartbeat& heartbeat) {
  constexpr int kFirstIntervals = 192;
  constexpr int kMostIntervals = 16 * kFirstIntervals;
  std::vector<ExactState> coarse = GridSolution(problem, kFirstIntervals).solve(times, heartbeat);
  std::vector<ExactState> states(times.size());
  for (int intervals = 2 * kFirstIntervals; intervals <= kMostIntervals; intervals *= 2) {
    std::vector<ExactState> fine = GridSolution(problem, intervals).solve(times, heartbeat);
    for (std::size_t i = 0; i < times.size(); ++i) {
      heartbeat(0);
      states[i] = times[i] > 0 ? extrapolated(coarse[i], fine[i]) : hebbian_state(problem, 0);
      if (problem.rule != RuleName::hebbian) continue;
      ExactState closed_form = hebbian_state(problem, times[i]);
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

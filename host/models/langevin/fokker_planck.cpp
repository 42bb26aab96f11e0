// The Fokker-Planck equation of one coordinate, on an even grid that finds its own extent and spacing.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "formula/evaluator.hpp"
#include "models/langevin/theory.hpp"
#include "theory/density_table.hpp"
#include "theory/diffusion.hpp"

namespace thermolearn::langevin {
namespace {

using Eigen::ArrayXd;

/// Its nodes include both ends. On a ring the two are the same place, and only the first holds mass.
struct Grid {
  double low;
  double high;
  int intervals;

  [[nodiscard]] double spacing() const { return (high - low) / intervals; }
  [[nodiscard]] ArrayXd nodes() const { return ArrayXd::LinSpaced(intervals + 1, low, high); }
};

/// One term along a grid, remembered for the last time asked.
class Profile {
 public:
  Profile(const Expr& term, ArrayXd positions)
      : evaluator_({term}), positions_(std::move(positions)), changes_(term.reads(Source::time)) {}

  const ArrayXd& at(double time) {
    if (values_.size() > 0 && (time == time_ || !changes_)) return values_;
    time_ = time;
    evaluator_.evaluate(positions_.size(), [&](Input input) {
      return input == kTime ? std::span<const double>(&time_, 1)
                            : std::span<const double>(positions_.data(), positions_.size());
    });
    return values_ = Eigen::Map<const ArrayXd>(evaluator_.output(0).data(), positions_.size());
  }

 private:
  Evaluator evaluator_;
  ArrayXd positions_;
  bool changes_;
  ArrayXd values_;
  double time_ = 0;
};

/// The energy that it takes to cross each interval.
class Climbs {
 public:
  Climbs(const Problem& problem, const Grid& grid)
      : potential(problem.potential, grid.nodes()),
        drive_(problem.drives.front(), grid.nodes().head(grid.intervals) + grid.spacing() / 2),
        grid_(grid) {}

  ArrayXd at(double time) {
    const ArrayXd& energy = potential.at(time);
    return energy.tail(grid_.intervals) - energy.head(grid_.intervals) - grid_.spacing() * drive_.at(time);
  }

  Profile potential;

 private:
  Profile drive_;
  Grid grid_;
};

/// Where there is no mass, a term need not be defined.
double mean_under(const Eigen::Ref<const ArrayXd>& masses, const Eigen::Ref<const ArrayXd>& values) {
  return (masses.abs() > 1e-14 || values.head(masses.size()).isFinite())
      .select(masses * values.head(masses.size()), 0)
      .sum();
}

struct Spilled {
  bool below;
};

/// Its state is the masses, the masses times their mean work, and then the scalars.
class GridEvolution final : public Evolution {
 public:
  GridEvolution(const Setup& setup, const Grid& grid)
      : setup_(setup),
        problem_(setup.problem),
        grid_(grid),
        ring_(problem_.on_ring(0)),
        size_(grid.intervals + (ring_ ? 0 : 1)),
        follows_work_(problem_.potential.reads(Source::time) && !problem_.is_driven()),
        nodes_(grid.nodes()),
        diffusion_({nodes_.begin(), nodes_.end()}, ring_),
        climbs_(problem_, grid),
        temperature_(problem_.temperatures.front(), ArrayXd::Zero(1)),
        first_reached_(size_) {}

  [[nodiscard]] State first_state() {
    State state(size_ * (follows_work_ ? 2 : 1) + kScalars);
    auto first = masses(state);
    const Start& start = setup_.start;
    if (start.kind == Start::Kind::tabulated) {
      const ArrayXd exponents =
          (start.free_energy - climbs_.potential.at(0).head(size_)) / temperature_.at(0)[0];
      first = exponents.isNaN().select(0, exponents.exp());
    } else if (start.has_density()) {
      first = Profile(exp(start.log_density(problem_, {Expr::input(Source::variable)})), nodes_.head(size_))
                  .at(0);
    } else {
      // Between two nodes, which keeps the mean.
      const double place =
          (start.position_for(problem_, Eigen::VectorXd::Zero(1))[0] - grid_.low) / grid_.spacing();
      const auto node = static_cast<int>(place);
      first[node % size_] = 1 + node - place;
      first[(node + 1) % size_] = place - node;
    }
    first /= first.sum();
    first_energy_ = mean_under(first, climbs_.potential.at(0));
    first_log_stationary_ = mean_log_stationary(first);
    return state;
  }

  void switch_control(State& state, double from, double to) override {
    if (!follows_work_ || from == to) return;
    const ArrayXd before = climbs_.potential.at(from);
    const ArrayXd change = (climbs_.potential.at(to) - before).head(size_);
    const ArrayXd work = change.isFinite().select(change, 0);
    scalar(state, kWorkSquare) += (work * (2 * work_masses(state) + work * masses(state))).sum();
    work_masses(state) += work * masses(state);
  }

  void relax(State& state, double time, double h) override {
    const double temperature = temperature_.at(time)[0];
    const ArrayXd rises = climbs_.at(time) / temperature;
    diffusion_.set_rises({rises.data(), static_cast<std::size_t>(rises.size())});
    const std::span<double> all(state.data(), size_);
    diffusion_.implicit_step(all, h * temperature);
    if (follows_work_) diffusion_.implicit_step({state.data() + size_, all.size()}, h * temperature);
    double entropy = 0;
    double crossings = 0;
    for (int interval = 0; interval < grid_.intervals; ++interval) {
      const double crossed = h * temperature * diffusion_.flux(all, interval);
      if (crossed != 0) entropy -= crossed * rises[interval];
      crossings += crossed;
    }
    scalar(state, kHeat) += entropy * temperature;
    scalar(state, kBathEntropy) += entropy;
    scalar(state, kDisplacement) += crossings * grid_.spacing();
    if (!ring_) note_reach(all);
  }

  [[nodiscard]] ExactState read(const State& state, double time) override {
    State copy = state;
    const ArrayXd mass = masses(copy);
    const Layout& layout = setup_.layout;
    ExactState exact(layout);
    auto& means = exact.means;
    const double mean = means[Layout::position(0)] = mean_under(mass, nodes_);
    means[layout.square(0)] = mean_under(mass, (nodes_ - mean).square());
    means[layout.displacement(0)] = scalar(copy, kDisplacement);
    means[layout.of(Total::heat)] = scalar(copy, kHeat);
    means[layout.of(Total::work)] =
        scalar(copy, kHeat) + mean_under(mass, climbs_.potential.at(time)) - first_energy_;
    if (!problem_.is_driven())
      means[layout.of(Total::work_square)] =
          follows_work_ ? scalar(copy, kWorkSquare) - std::pow(work_masses(copy).sum(), 2) : 0;
    means[layout.of(Total::bath_entropy)] = scalar(copy, kBathEntropy);
    means[layout.of(Total::excess)] = mean_log_stationary(mass) - first_log_stationary_;
    for (int i = 0; i < layout.observables; ++i)
      means[layout.observable(i)] = mean_under(mass, cell_means(problem_.observables[i], time));
    if (time == 0 && !setup_.start.has_density()) {
      means[layout.square(0)] = 0;
      return exact;
    }
    std::vector<double> density;
    for (int node = 0; node <= grid_.intervals; ++node)
      density.push_back(mass[node % size_] / grid_.spacing());
    exact.entropy() = -(mass > 0).select(mass * (mass / grid_.spacing()).log(), 0).sum();
    exact.log_density = thermolearn::tabulated_log_density({nodes_.data(), density.size()}, density);
    return exact;
  }

  /// The part of the grid that the mass has reached, with a margin.
  [[nodiscard]] Grid reached() const {
    constexpr int kMargin = 6;
    return ring_ ? grid_
                 : Grid{nodes_[std::max(0, first_reached_ - kMargin)],
                        nodes_[std::min(grid_.intervals, last_reached_ + kMargin)], grid_.intervals};
  }

  bool may_spill = true;

 private:
  enum Scalar { kHeat, kBathEntropy, kDisplacement, kWorkSquare, kScalars };

  [[nodiscard]] Eigen::Map<ArrayXd> masses(State& state) const { return {state.data(), size_}; }
  [[nodiscard]] Eigen::Map<ArrayXd> work_masses(State& state) const { return {state.data() + size_, size_}; }
  static double& scalar(State& state, Scalar which) { return state[state.size() - kScalars + which]; }

  /// Over each node's cell, so that an observable such as x > 0 counts the right share of it.
  [[nodiscard]] ArrayXd cell_means(const Expr& term, double time) const {
    constexpr int kSamples = 16;
    ArrayXd positions(size_ * kSamples);
    for (int i = 0; i < positions.size(); ++i)
      positions[i] = grid_.low + ((i + 0.5) / kSamples - 0.5) * grid_.spacing();
    if (ring_) positions.head(kSamples / 2) += grid_.high - grid_.low;
    return Profile(term, positions).at(time).reshaped(kSamples, size_).colwise().mean();
  }

  [[nodiscard]] double mean_log_stationary(const ArrayXd& mass) const {
    if (setup_.stationary.empty()) return kNaN;
    return mean_under(
        mass, nodes_.unaryExpr([this](double x) { return std::log(density_at(setup_.stationary, x)); }));
  }

  /// Implicit steps spread a tail further than the equation does, so this errs on the wide side.
  void note_reach(std::span<const double> mass) {
    constexpr double kNegligible = 1e-10;
    const auto counts = [](double held) { return held > kNegligible; };
    first_reached_ =
        std::min(first_reached_, static_cast<int>(std::ranges::find_if(mass, counts) - mass.begin()));
    last_reached_ = std::max(
        last_reached_, static_cast<int>(mass.rend() - std::find_if(mass.rbegin(), mass.rend(), counts)) - 1);
    if (may_spill && (first_reached_ == 0 || last_reached_ + 1 == size_)) throw Spilled{first_reached_ == 0};
  }

  const Setup& setup_;
  const Problem& problem_;
  Grid grid_;
  bool ring_;
  int size_;
  bool follows_work_;
  ArrayXd nodes_;
  Diffusion diffusion_;
  Climbs climbs_;
  Profile temperature_;
  int first_reached_;
  int last_reached_ = -1;
  double first_energy_ = 0;
  double first_log_stationary_ = 0;
};

constexpr int kFirstIntervals = 128;
constexpr int kMostIntervals = 4096;

/// Widens the start's range until no mass reaches an end, and then trims it to what was reached.
std::optional<Grid> extent_of(const Setup& setup, std::span<const double> times, const Heartbeat& heartbeat) {
  const Start& start = setup.start;
  const double period = setup.problem.periods.front()->value;
  if (period > 0) return Grid{-period / 2, period / 2, kFirstIntervals};
  Grid grid{start.low, start.high, 2 * kFirstIntervals};
  if (start.kind == Start::Kind::gaussian) {
    const double reach =
        8 * std::sqrt(start.covariance(0, 0) + 1e-4 * setup.problem.temperature(0, 0) * times.back());
    grid = {start.mean[0] - reach, start.mean[0] + reach, grid.intervals};
  }
  for (int widenings = 0; widenings < 40; ++widenings) {
    try {
      GridEvolution evolution(setup, grid);
      evolve(setup, evolution, evolution.first_state(), std::array{0.0, times.back()}, 1e-4, heartbeat);
      const Grid reached = evolution.reached();
      return Grid{reached.low, reached.high, kFirstIntervals};
    } catch (const Spilled& spilled) {
      const double added = (grid.high - grid.low) / 2;
      spilled.below ? grid.low -= added : grid.high += added;
    }
  }
  return std::nullopt;
}

}  // namespace

// Richardson's rule for errors in the square of the spacing. A correction that stays large gives NaN.
std::vector<ExactState> solve_fokker_planck(const Setup& setup, std::span<const double> times,
                                            const Heartbeat& heartbeat) {
  constexpr double kLargestCorrection = 3e-4;
  std::vector<ExactState> states(times.size(), ExactState(setup.layout));
  std::optional<Grid> grid = extent_of(setup, times, heartbeat);
  if (!grid) return states;
  const auto solve = [&] {
    GridEvolution evolution(setup, *grid);
    evolution.may_spill = false;
    return evolve(setup, evolution, evolution.first_state(), times, 1e-6, heartbeat);
  };
  std::vector<ExactState> coarse = solve();
  for (bool settled = false; !settled && (grid->intervals *= 2) <= kMostIntervals;) {
    states = solve();
    settled = true;
    for (std::size_t i = 0; i < times.size(); ++i) {
      ArrayXd& means = states[i].means;
      const ArrayXd correction = (means - std::exchange(coarse[i].means, means)) / 3;
      const Eigen::Array<bool, Eigen::Dynamic, 1> large =
          correction.abs() > kLargestCorrection * means.abs().max(1);
      settled &= !large.any();
      means = large.select(kNaN, means + correction);
    }
  }
  return states;
}

// p(x) is the integral of exp(U(y) - U(x)) over the turn that starts at x, where U is the climb in units of
// T.
std::vector<double> stationary_on_a_ring(const Problem& problem) {
  const double period = problem.periods.front()->value;
  const Grid grid{-period / 2, period / 2, 2048};
  const ArrayXd rises = Climbs(problem, grid).at(0) / problem.temperature(0, 0);
  std::vector<long double> weights{1};  // exp(U)
  std::vector<long double> integrals;   // of it over each interval
  for (const double rise : rises) {
    integrals.push_back(weights.back() * (rise == 0 ? 1 : std::expm1(static_cast<long double>(rise)) / rise));
    weights.push_back(weights.back() * std::exp(static_cast<long double>(rise)));
  }
  std::vector<long double> density(weights.size());
  std::inclusive_scan(integrals.rbegin(), integrals.rend(), density.rbegin() + 1);
  long double behind = 0;
  for (std::size_t node = 0; node < density.size(); ++node) {
    density[node] = (density[node] + weights.back() * behind) / weights[node];
    if (node < integrals.size()) behind += integrals[node];
  }
  const long double greatest = std::ranges::max(density);
  if (!std::ranges::all_of(density, [](long double value) { return std::isfinite(value); })) return {};
  for (long double& value : density) value /= greatest;
  const std::vector<double> scaled(density.begin(), density.end());
  const ArrayXd nodes = grid.nodes();
  return thermolearn::tabulated_log_density({nodes.data(), scaled.size()}, scaled);
}

}  // namespace thermolearn::langevin

#include "models/langevin/mala.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "formula/evaluator.hpp"

namespace thermolearn::langevin {
namespace {

constexpr int kChains = 128;
constexpr int kTuningRounds = 300;
constexpr double kBestAcceptance = 0.57;
constexpr int kFewestRounds = 100;
constexpr int kMostRounds = 25'600;
/// Chains agree this well once they have run for twenty relaxation times.
constexpr double kLargestRHat = 1.05;

class Chains {
 public:
  Chains(const Problem& problem, const Start& start)
      : problem_(problem),
        start_(start),
        evaluator_(outputs()),
        positions_(kChains, problem.dimension()),
        normals_(positions_),
        uniforms_(kChains) {}

  void restart() {
    draw_noise();
    std::vector<double> no_table;
    Evaluator first(start_.draw(problem_, 0, no_table));
    first.evaluate(kChains, [this](Input input) { return column(normals_, input.index); });
    read_positions(first);
  }

  /// Returns the share that moved.
  double take_round(double step) {
    draw_noise();
    evaluator_.evaluate(kChains, [&](Input input) {
      if (input.source == Source::record) return std::span<const double>(&step, 1);
      return input.source == Source::uniform
                 ? std::span<const double>(uniforms_.data(), kChains)
                 : column(input.source == Source::normal ? normals_ : positions_, input.index);
    });
    const Eigen::ArrayXd before = positions_.col(0);
    read_positions(evaluator_);
    return ((positions_.col(0) - before).abs() > 1e-12 * before.abs()).cast<double>().mean();
  }

  /// Gelman and Rubin's, over the next rounds.
  double r_hat(double step, int rounds, const Heartbeat& heartbeat) {
    const int dimension = problem_.dimension();
    Eigen::ArrayXXd watched(kChains, dimension + 1);
    Eigen::ArrayXXd means = Eigen::ArrayXXd::Zero(kChains, dimension + 1);
    Eigen::ArrayXXd squares = means;
    for (int round = 1; round <= rounds; ++round) {
      heartbeat(0);
      take_round(step);
      watched << positions_, Eigen::Map<const Eigen::ArrayXd>(evaluator_.output(dimension).data(), kChains);
      const Eigen::ArrayXXd offsets = watched - means;
      means += offsets / round;
      squares += offsets * (watched - means);
    }
    const Eigen::ArrayXd within = squares.colwise().mean() / rounds;
    const Eigen::ArrayXd between = (means.rowwise() - means.colwise().mean()).square().colwise().mean();
    const Eigen::ArrayXd ratios = (between == 0).select(0, between / within);
    return ratios.allFinite() ? std::sqrt(1 + ratios.maxCoeff()) : HUGE_VAL;
  }

 private:
  /// The new position, and the energy there.
  [[nodiscard]] std::vector<Expr> outputs() const {
    std::vector<Expr> position(problem_.dimension());
    for (int n = 0; n < problem_.dimension(); ++n) position[n] = Expr::input(Source::moving, n);
    position = mala_round(problem_, start_, position, Expr::input(Source::record), 0, 0);
    position.push_back(substituted(problem_.potential, problem_.at(position, start_.time)));
    return position;
  }

  static std::span<const double> column(const Eigen::ArrayXXd& array, int index) {
    return {array.col(index).data(), kChains};
  }

  void draw_noise() {
    for (double& normal : normals_.reshaped()) normal = normal_(random_);
    for (double& uniform : uniforms_) uniform = std::generate_canonical<double, 53>(random_);
  }

  void read_positions(const Evaluator& from) {
    for (int n = 0; n < problem_.dimension(); ++n)
      positions_.col(n) = Eigen::Map<const Eigen::ArrayXd>(from.output(n).data(), kChains);
  }

  const Problem& problem_;
  const Start& start_;
  Evaluator evaluator_;
  Eigen::ArrayXXd positions_;
  Eigen::ArrayXXd normals_;
  Eigen::ArrayXd uniforms_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
};

}  // namespace

std::vector<Expr> mala_round(const Problem& problem, const Start& start, const std::vector<Expr>& position,
                             const Expr& step, int first_normal, int uniform) {
  const Expr time = Expr::parameter(fmt::format("mala time {}", uniform), start.time);
  const Expr temperature = substituted(problem.temperatures.front(), {{kTime, time}});
  const Expr kick = sqrt(2 * temperature * step);
  // Far up a steep wall the whole drift would overshoot, and never be accepted.
  const auto drift = [&](int n, const std::vector<Expr>& from) {
    return clamp(-step * substituted(derivative(problem.potential, coordinate(n)), problem.at(from, time)),
                 -3 * kick, 3 * kick);
  };
  std::vector<Expr> moves;
  std::vector<Expr> proposal;
  for (int n = 0; n < problem.dimension(); ++n) {
    moves.push_back(drift(n, position) + kick * Expr::input(Source::normal, first_normal + n));
    proposal.push_back(wrapped(problem, n, position[n], moves[n]));
  }
  Expr log_odds = (substituted(problem.potential, problem.at(position, time)) -
                   substituted(problem.potential, problem.at(proposal, time))) /
                  temperature;
  for (int n = 0; n < problem.dimension(); ++n) {
    const Expr forth = Expr::input(Source::normal, first_normal + n);
    const Expr back = (moves[n] + drift(n, proposal)) / kick;
    log_odds += 0.5 * (forth - back) * (forth + back);
  }
  const Expr accepted = log(Expr::input(Source::uniform, uniform)) < log_odds;
  for (int n = 0; n < problem.dimension(); ++n) proposal[n] = select(accepted, proposal[n], position[n]);
  return proposal;
}

MalaTuning tune_mala(const Problem& problem, const Start& start, const Settings& settings,
                     const Heartbeat& heartbeat) {
  Chains chains(problem, start);
  MalaTuning tuning{.step = 0.01};
  chains.restart();
  double longest = HUGE_VAL;  // on flat rings every step is accepted
  for (const Expr& period : problem.periods)
    longest = period->value > 0
                  ? std::min(longest, period->value * period->value / problem.temperature(0, start.time))
                  : longest;
  for (int round = 0; round < kTuningRounds; ++round)
    tuning.step = std::min(longest, tuning.step * std::exp(chains.take_round(tuning.step) - kBestAcceptance));
  chains.restart();
  chains.r_hat(tuning.step, kFewestRounds, heartbeat);
  for (tuning.rounds = kFewestRounds; tuning.rounds <= kMostRounds; tuning.rounds *= 2) {
    tuning.r_hat = chains.r_hat(tuning.step, tuning.rounds, heartbeat);
    if (tuning.r_hat < kLargestRHat) return tuning;
  }
  settings.refuse("start",
                  fmt::format("the equilibrium at t = {:.6g} could not be sampled: after {} rounds of MALA "
                              "its chains still disagree (R-hat {:.3g})",
                              start.time, 2 * kMostRounds, tuning.r_hat),
                  "The potential may confine nothing, or have barriers too high to cross. Give a start for "
                  "each coordinate.");
}

}  // namespace thermolearn::langevin

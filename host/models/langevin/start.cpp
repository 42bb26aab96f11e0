#include "models/langevin/start.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "config/text.hpp"
#include "formula/evaluator.hpp"

namespace thermolearn::langevin {
namespace {

constexpr int kCells = 2048;
constexpr double kDeepest = 36;  // in T; less than 1e-15 of the mass lies higher
constexpr double kLargestScore = 9;
/// Of the chains' first positions on a line.
constexpr double kFirstSpread = 2;

/// (V - its least value) / T at some positions; infinite where V is not defined.
struct Landscape {
  Landscape(const Problem& problem, double time, std::vector<double> at) : positions(std::move(at)) {
    Evaluator evaluator({problem.potential});
    evaluator.evaluate(positions.size(), [&](Input input) {
      return input == kTime ? std::span<const double>(&time, 1) : std::span<const double>(positions);
    });
    for (const double energy : evaluator.output(0)) heights.push_back(std::isnan(energy) ? HUGE_VAL : energy);
    least = std::ranges::min(heights);
    const double temperature = problem.temperature(0, time);
    for (double& height : heights) height = (height - least) / temperature;
  }

  /// The first and the last position that holds any mass.
  [[nodiscard]] std::pair<std::size_t, std::size_t> support() const {
    const auto is_low = [](double height) { return height < kDeepest; };
    return {std::ranges::find_if(heights, is_low) - heights.begin(),
            heights.rend() - std::find_if(heights.rbegin(), heights.rend(), is_low) - 1};
  }

  std::vector<double> positions;
  std::vector<double> heights;
  double least;
};

std::vector<double> centres(double low, double high) {
  std::vector<double> positions(kCells);
  for (int cell = 0; cell < kCells; ++cell) positions[cell] = std::lerp(low, high, (cell + 0.5) / kCells);
  return positions;
}

/// Searches all scales, and then closes in.
std::optional<std::pair<double, double>> support_on_a_line(const Problem& problem, double time) {
  std::vector<double> positions = centres(-36, 36);
  for (double& position : positions) position = 1e-7 * std::sinh(position);
  for (int zoom = 0;; ++zoom) {
    const Landscape landscape(problem, time, positions);
    if (!std::isfinite(landscape.least)) return std::nullopt;
    const auto [first, last] = landscape.support();
    if (zoom == 0 && (first == 0 || last + 1 == kCells)) return std::nullopt;
    const double spacing = zoom == 0 ? 0 : positions[1] - positions[0];
    const std::pair range{first > 0 ? positions[first - 1] : positions.front() - spacing,
                          last + 1 < kCells ? positions[last + 1] : positions.back() + spacing};
    if (zoom == 8 || (zoom > 0 && last - first > kCells / 2)) return range;
    positions = centres(range.first, range.second);
  }
}

std::optional<Start> tabulated(const Problem& problem, Start start) {
  const double period = problem.periods.front()->value;
  const auto range = period > 0 ? std::pair(-period / 2, period / 2) : support_on_a_line(problem, start.time);
  if (!range) return std::nullopt;
  start.kind = Start::Kind::tabulated;
  std::tie(start.low, start.high) = *range;
  const Landscape landscape(problem, start.time, centres(start.low, start.high));
  if (!std::isfinite(landscape.least)) return std::nullopt;

  // From both ends, so that both tails keep their digits.
  std::vector<double> below(kCells + 1);
  std::vector<double> above(kCells + 1);
  for (int cell = 0; cell < kCells; ++cell) {
    below[cell + 1] = below[cell] + std::exp(-landscape.heights[cell]);
    above[kCells - 1 - cell] = above[kCells - cell] + std::exp(-landscape.heights[kCells - 1 - cell]);
  }
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  for (int node = 0; node <= kCells; ++node) {
    const double tail = std::min(below[node], above[node]) / below.back();
    const double score =
        tail > 1e-18 ? std::numbers::sqrt2 * boost::math::erfc_inv(2 * tail, InDoubles()) : kLargestScore;
    start.scores.push_back(below[node] < above[node] ? -score : score);
  }
  start.free_energy = landscape.least - problem.temperature(0, start.time) *
                                            std::log(below.back() * (start.high - start.low) / kCells);
  return start;
}

std::optional<Start> quadratic(const Problem& problem, Start start) {
  const int dimension = problem.dimension();
  const auto origin = problem.at(std::vector<double>(dimension), start.time);
  Eigen::VectorXd slope(dimension);
  Eigen::MatrixXd curvature(dimension, dimension);
  for (int n = 0; n < dimension; ++n) {
    const Expr first = derivative(problem.potential, coordinate(n));
    slope[n] = value_of(first, origin);
    for (int m = 0; m < dimension; ++m) curvature(n, m) = value_of(derivative(first, coordinate(m)), origin);
  }
  const Eigen::LLT<Eigen::MatrixXd> factors(curvature);
  if (!curvature.allFinite() || factors.info() != Eigen::Success || factors.rcond() < 1e-13)
    return std::nullopt;
  const double temperature = problem.temperature(0, start.time);
  start.mean = -factors.solve(slope);
  start.covariance = temperature * factors.solve(Eigen::MatrixXd::Identity(dimension, dimension));
  start.free_energy = value_of(problem.potential, origin) + slope.dot(start.mean) / 2 +
                      temperature * gaussian_numbers(start.mean, start.covariance).front();
  return start;
}

Start given(const Problem& problem, const Settings& settings) {
  Start start{.mean = Eigen::VectorXd::Zero(problem.dimension()),
              .covariance = Eigen::MatrixXd::Zero(problem.dimension(), problem.dimension())};
  for (int n = 0; n < problem.dimension(); ++n) {
    const std::string key = key_of(settings, "start", problem.names[n]);
    const bool point = settings.declares(key);
    start.mean[n] = settings.formula(point ? key : key + ".mean")->value;
    start.covariance(n, n) = point ? 0 : settings.formula(key + ".variance")->value;
    if (start.covariance(n, n) < 0)
      settings.refuse(key + ".variance", "a variance cannot be negative", "Give 0 for a point.");
  }
  return start;
}

}  // namespace

std::optional<Start> Start::equilibrium(const Problem& problem, double time) {
  const Start start{.kind = Kind::gaussian, .in_equilibrium = true, .time = time};
  if (!problem.has_ring() && degree_in(problem.potential, Source::variable) <= 2)
    return quadratic(problem, start);
  if (problem.dimension() == 1) return tabulated(problem, start);
  return Start{.kind = Kind::sampled, .in_equilibrium = true, .time = time};
}

Start Start::of(const Problem& problem, const Settings& settings) {
  const auto* word =
      settings.declares("start") ? std::get_if<std::string>(&settings.value("start")) : nullptr;
  if (word == nullptr || !same_name(*word, "equilibrium")) return given(problem, settings);
  const std::string remedy =
      fmt::format("Give a start, such as start = {{ {0} = 0 }} or {{ {0} = {{ mean = 0, variance = 1 }} }}.",
                  problem.names.front());
  for (int n = 1; n < problem.dimension(); ++n) {
    if (problem.temperature(n, 0) != problem.temperature(0, 0))
      settings.refuse("start", "baths of different temperatures have no equilibrium to start from", remedy);
  }
  std::optional<Start> start = equilibrium(problem, 0);
  if (!start)
    settings.refuse(
        "start", "the potential at t = 0 confines nothing, so it has no equilibrium to start from", remedy);
  return *start;
}

Eigen::VectorXd Start::position_for(const Problem& problem, const Eigen::VectorXd& normals) const {
  std::vector<double> table;
  if (kind == Kind::tabulated) {
    const auto node = std::ranges::upper_bound(scores, normals[0]) - scores.begin();
    return Eigen::VectorXd::Constant(1, std::lerp(low, high, (static_cast<double>(node) - 0.5) / kCells));
  }
  std::map<Input, double> inputs;
  for (int n = 0; n < normals.size(); ++n) inputs[{Source::normal, n}] = normals[n];
  Eigen::VectorXd position(normals.size());
  for (int n = 0; const Expr& drawn : draw(problem, 0, table)) position[n++] = value_of(drawn, inputs);
  return position;
}

std::vector<Expr> Start::draw(const Problem& problem, int first_normal, std::vector<double>& table) const {
  const auto normal = [&](int n) { return Expr::input(Source::normal, first_normal + n); };
  const auto parameter = [&](const char* what, int n, int m, double value) {
    return Expr::parameter(fmt::format("start {} {} {}", what, first_normal + n, m), value);
  };
  if (kind == Kind::tabulated) {
    // A binary search for the cell whose scores hold the normal number.
    const auto first = static_cast<double>(table.size());
    table.insert(table.end(), scores.begin(), scores.end());
    Expr node = first;
    for (int stride = kCells / 2; stride > 0; stride /= 2)
      node = select(normal(0) < point_entry(node + stride), node, node + stride);
    const Expr within = (normal(0) - point_entry(node)) / (point_entry(node + 1) - point_entry(node));
    return {parameter("low", 0, 0, low) +
            parameter("spacing", 0, 0, (high - low) / kCells) * (node - first + within)};
  }
  std::vector<Expr> position;
  const Eigen::MatrixXd root = kind == Kind::sampled ? Eigen::MatrixXd()
                               : in_equilibrium      ? Eigen::MatrixXd(covariance.llt().matrixL())
                                                     : covariance.cwiseSqrt();
  for (int n = 0; n < problem.dimension(); ++n) {
    Expr drawn = kind == Kind::gaussian
                     ? parameter("mean", n, 0, mean[n])
                     : (problem.on_ring(n) ? problem.periods[n] : kFirstSpread) * normal(n);
    for (int m = in_equilibrium ? 0 : n; m <= n && kind == Kind::gaussian; ++m)
      drawn += parameter("root", n, m, root(n, m)) * normal(m);
    position.push_back(wrapped(problem, n, drawn));
  }
  return position;
}

Expr Start::log_density(const Problem& problem, const std::vector<Expr>& position) const {
  if (kind == Kind::tabulated) {
    const Substitution inputs = problem.at(position, time);
    return (Expr::parameter("first free energy", free_energy) - substituted(problem.potential, inputs)) /
           substituted(problem.temperatures.front(), inputs);
  }
  const std::vector<double> numbers = gaussian_numbers(mean, covariance);
  const auto number = [&](int i) { return Expr::parameter(fmt::format("first density {}", i), numbers[i]); };
  if (!problem.has_ring()) return gaussian_log_density(position, number);
  // One ring, and the Gaussian's images around it.
  constexpr int kImages = 8;
  const Expr& period = problem.periods.front();
  const Expr nearest = number(1) + wrapped(problem, 0, position.front() - number(1));
  Expr sum = gaussian_log_density({nearest}, number);
  for (int image = -kImages; image <= kImages; ++image) {
    if (image != 0) sum = log_add_exp(sum, gaussian_log_density({nearest + image * period}, number));
  }
  return sum;
}

// The logarithm of the normalisation, the mean, and the inverse of the covariance's root by rows.
std::vector<double> gaussian_numbers(const Eigen::VectorXd& mean, const Eigen::MatrixXd& covariance) {
  const Eigen::MatrixXd inverse_root =
      covariance.llt().matrixL().solve(Eigen::MatrixXd::Identity(mean.size(), mean.size()));
  std::vector<double> numbers{inverse_root.diagonal().array().log().sum() -
                              static_cast<double>(mean.size()) * std::log(2 * std::numbers::pi) / 2};
  numbers.insert(numbers.end(), mean.begin(), mean.end());
  for (int n = 0; n < mean.size(); ++n) {
    for (int m = 0; m <= n; ++m) numbers.push_back(inverse_root(n, m));
  }
  return numbers;
}

Expr gaussian_log_density(const std::vector<Expr>& position, const std::function<Expr(int)>& number) {
  const auto dimension = static_cast<int>(position.size());
  std::vector<Expr> offsets;
  Expr square = 0;
  for (int n = 0, next = 1 + dimension; n < dimension; ++n) {
    offsets.push_back(position[n] - number(1 + n));
    Expr score = 0;
    for (const Expr& offset : offsets) score += number(next++) * offset;
    square += score * score;
  }
  return number(0) - 0.5 * square;
}

Expr wrapped(const Problem& problem, int index, const Expr& position, const Expr& move) {
  const Expr& period = problem.periods[index];
  return problem.on_ring(index) ? Expr::make(Op::wrap_sum, position, move, period, 1 / period)
                                : position + move;
}

}  // namespace thermolearn::langevin

#include "run/descent.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <nlopt.hpp>
#include <numeric>

namespace thermolearn {
namespace {

/// SLSQP first takes the Hessian for the identity. So it is shown coordinates whose length is the curve's
/// root mean square, and a cost divided by its mean curvature in them; then it needs about ten steps however
/// many nodes there are.
class ScaledProblem {
 public:
  ScaledProblem(const Landscape& landscape, Descent& best)
      : landscape_(landscape), best_(best), curve_(best.curve), cost_(best.cost) {
    const std::size_t pieces = curve_.size() - 1;
    for (std::size_t node = 0; node <= pieces; ++node)
      units_.push_back(landscape.scale *
                       std::sqrt(static_cast<double>(node % pieces == 0 ? 2 * pieces : pieces)));
    constexpr double kLongestFirstStep = 0.3;
    const double curvature = differentiate();
    const double slope =
        std::sqrt(std::inner_product(gradient_.begin(), gradient_.end(), gradient_.begin(), 0.0));
    cost_unit_ = std::max(curvature, slope / kLongestFirstStep);
  }

  [[nodiscard]] bool is_flat() const { return !(cost_unit_ > 0); }

  [[nodiscard]] std::vector<double> scaled(Curve curve) const {
    std::ranges::transform(curve, units_, curve.begin(), std::divides());
    return curve;
  }

  /// NLopt would swallow an exception.
  static double objective(const std::vector<double>& point, std::vector<double>& gradient,
                          void* problem) try {
    return static_cast<ScaledProblem*>(problem)->at(point, gradient);
  } catch (...) {
    static_cast<ScaledProblem*>(problem)->failure = std::current_exception();
    throw nlopt::forced_stop();
  }

  std::exception_ptr failure;

 private:
  double at(const std::vector<double>& point, std::vector<double>& gradient) {
    if (point != scaled(curve_) && point != point_) {
      point_ = point;
      for (std::size_t node = 0; node < point.size(); ++node)
        curve_[node] = within_bounds(point[node] * units_[node]);
      cost_ =
          std::isfinite(std::reduce(curve_.begin(), curve_.end())) ? landscape_.costs({curve_}).front() : NAN;
      gradient_.clear();
      if (cost_ < best_.cost) best_ = {curve_, cost_};
    }
    if (!std::isfinite(cost_)) return HUGE_VAL;
    if (!gradient.empty()) {
      if (gradient_.empty()) differentiate();
      std::ranges::transform(gradient_, gradient.begin(),
                             [this](double slope) { return slope / cost_unit_; });
    }
    return cost_ / cost_unit_;
  }

  [[nodiscard]] double within_bounds(double value) const {
    return std::clamp(value, landscape_.lowest, landscape_.highest);
  }

  /// By central differences, or by one side where the other has no cost. Returns the mean curvature.
  double differentiate() {
    std::vector<Curve> neighbours;
    for (std::size_t node = 0; node < curve_.size(); ++node) {
      const double step = landscape_.difference_step * std::max(landscape_.scale, std::abs(curve_[node]));
      for (const double change : {-step, step})
        neighbours.emplace_back(curve_)[node] = within_bounds(curve_[node] + change);
    }
    const std::vector<double> costs = landscape_.costs(neighbours);
    double curvature = 0;
    for (std::size_t node = 0; node < curve_.size(); ++node) {
      const auto towards = [&](std::size_t neighbour) {
        const double distance = (neighbours[neighbour][node] - curve_[node]) / units_[node];
        return std::isfinite(costs[neighbour]) ? std::pair(distance, costs[neighbour] - cost_)
                                               : std::pair(0.0, 0.0);
      };
      const auto [back, rise_back] = towards(2 * node);
      const auto [ahead, rise_ahead] = towards(2 * node + 1);
      gradient_.push_back(ahead > back ? (rise_ahead - rise_back) / (ahead - back) : 0);
      if (back * ahead < 0) curvature += 2 * std::abs(rise_ahead / ahead - rise_back / back) / (ahead - back);
    }
    return curvature / static_cast<double>(curve_.size());
  }

  const Landscape& landscape_;
  Descent& best_;
  std::vector<double> units_;
  double cost_unit_;
  // The place that was last asked for, which SLSQP often asks for again.
  std::vector<double> point_;
  Curve curve_;
  double cost_;
  std::vector<double> gradient_;
};

}  // namespace

void descend(const Landscape& landscape, Descent& best) {
  constexpr int kMostEvaluations = 200;
  const std::size_t nodes = best.curve.size();
  ScaledProblem problem(landscape, best);
  best.converged = true;
  if (problem.is_flat()) return;

  nlopt::opt optimizer(nlopt::LD_SLSQP, nodes);
  optimizer.set_min_objective(ScaledProblem::objective, &problem);
  optimizer.set_lower_bounds(problem.scaled(Curve(nodes, landscape.lowest)));
  optimizer.set_upper_bounds(problem.scaled(Curve(nodes, landscape.highest)));
  optimizer.set_ftol_rel(landscape.tolerance);
  optimizer.set_xtol_abs(landscape.tolerance);
  optimizer.set_maxeval(kMostEvaluations);
  try {
    optimizer.optimize(problem.scaled(best.curve));
  } catch (const std::runtime_error&) {
    // Unless it is ours, the line search found nothing lower, and the best so far stands.
    if (problem.failure) std::rethrow_exception(problem.failure);
  }
  best.converged = optimizer.last_optimize_result() != nlopt::MAXEVAL_REACHED;
}

Curve resampled(const Curve& curve, int pieces) {
  const auto old_pieces = static_cast<double>(curve.size() - 1);
  Curve values;
  for (int node = 0; node <= pieces; ++node) {
    const double place = old_pieces * node / pieces;
    const auto left = static_cast<std::size_t>(std::min(place, old_pieces - 1));
    values.push_back(std::lerp(curve[left], curve[left + 1], place - static_cast<double>(left)));
  }
  return values;
}

}  // namespace thermolearn

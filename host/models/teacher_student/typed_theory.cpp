// The averages over stabilities that the built-in rules have in closed form, by quadrature for a formula.
#include <algorithm>
#include <cmath>
#include <functional>

#include "models/teacher_student/theory.hpp"
#include "theory/quadrature.hpp"

namespace thermolearn::teacher_student {
namespace {

/// Kernels follow a rule this far, in thermal widths.
constexpr double kFollowedReach = 0x1p40;

/// Panels around `centre` that resolve a Gaussian of each width, the widest first, and the rule's own
/// features.
std::vector<double> panel_edges(double centre, std::initializer_list<double> widths,
                                const std::vector<double>& knots) {
  constexpr double kReach = 13;
  const double reach = kReach * *widths.begin();
  std::vector<double> edges{centre};
  for (const double width : widths) {
    for (const double distance : {1.0, 2.0, 3.5, 5.0, 7.0, 9.5, kReach})
      edges.insert(edges.end(), {centre - distance * width, centre + distance * width});
  }
  edges.insert(edges.end(), std::ranges::lower_bound(knots, centre - reach),
               std::ranges::upper_bound(knots, centre + reach));
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace

RuleAverages::RuleAverages(const TypedRule& rule)
    : rule_(rule),
      push_(rule.fit(kFollowedReach)),
      potential_(push_.integral(-1)),
      knots_(push_.knots()),
      breaks_(rule.push().breaks(-16, 16)) {}

std::vector<double> RuleAverages::with_arrivals(std::vector<double> edges, double shift) const {
  std::vector<double> arrivals;
  for (const double target : breaks_) {
    std::vector<double> ends;
    for (std::size_t i = 1; i < edges.size(); ++i)
      ends.insert(ends.end(),
                  {std::lerp(edges[i - 1], edges[i], 1e-9), std::lerp(edges[i], edges[i - 1], 1e-9)});
    const std::vector<double> pushes = rule_.push().at(ends);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      if (!((ends[i] + shift * pushes[i] - target) * (ends[i + 1] + shift * pushes[i + 1] - target) < 0))
        continue;
      arrivals.push_back(
          root_between([&](double u) { return u + shift * rule_.push()(u) - target; }, ends[i], ends[i + 1]));
    }
  }
  edges.insert(edges.end(), arrivals.begin(), arrivals.end());
  std::ranges::sort(edges);
  return edges;
}

PushMoments RuleAverages::online(const Problem& problem, double root_q, double seen) const {
  const double sine = std::sqrt(std::max(1 - seen * seen, 1e-20));
  const double shift = problem.rate * problem.dwell;
  const auto [stabilities, weights] =
      gauss_rule(with_arrivals(panel_edges(0, {root_q, root_q * sine}, knots_), shift));
  const std::vector<double> pushes = rule_.push().at(stabilities);
  std::vector<double> moved;
  std::ranges::transform(stabilities, pushes, std::back_inserter(moved),
                         [shift](double u, double push) { return u + shift * push; });
  const std::vector<double> later_pushes = rule_.push().at(moved);

  PushMoments moments{};
  for (std::size_t i = 0; i < stabilities.size(); ++i) {
    const double z = stabilities[i] / root_q;
    // A formula may end where no example gets.
    constexpr double kBeyondChance = 7;
    if (std::abs(z) > kBeyondChance && !std::isfinite(pushes[i] + later_pushes[i])) continue;
    const double push = pushes[i] / root_q;
    const double weight = weights[i] / root_q;
    // Only examples on the teacher's boundary turn the student towards the teacher.
    moments.along_teacher += weight * gaussian_density(z, 0, sine * sine) * push;
    const double share = weight * 2 * gaussian_density(z, 0, 1) *
                         (problem.label_noise + problem.label_fidelity() * normal_cdf(seen * z / sine));
    moments.along_student += share * z * push;
    moments.square += share * push * push;
    moments.product += share * push * later_pushes[i] / root_q;
  }
  moments.along_teacher *= 2 * problem.label_fidelity() * gaussian_density(0, 0, 1);
  moments.along_student -= seen * moments.along_teacher;
  return moments;
}

Response RuleAverages::respond(double strength, double centre, double variance) const {
  // The weight has one peak, no wider than the Gaussian, where the rule's push balances that one's pull.
  const auto imbalance = [&](double u) { return u - centre - strength * variance * rule_.push()(u); };
  const double push = -imbalance(centre);
  if (!std::isfinite(push)) return {kNaN, kNaN};
  double reach = std::copysign(1e-3, push);
  while (imbalance(centre + reach) * reach < 0) reach *= 2;
  if (std::isnan(imbalance(centre + reach))) return {kNaN, kNaN};
  const double peak =
      root_between(imbalance, std::min(centre, centre + reach), std::max(centre, centre + reach));

  const double width = std::sqrt(variance);
  const auto [stabilities, weights] =
      gauss_rule(panel_edges(peak, {width, width / (1 + strength * rule_.strength())}, knots_));
  const std::vector<double> potentials = potential_.at(stabilities);
  const auto exponent = [&](double u, double potential) {
    return (u - centre) * (u - centre) / (2 * variance) + strength * potential;
  };
  const double least = exponent(peak, potential_.at({&peak, 1}).front());
  Response sums{};
  double total = 0;
  for (std::size_t i = 0; i < stabilities.size(); ++i) {
    const double weight = weights[i] * std::exp(least - exponent(stabilities[i], potentials[i]));
    if (!(weight > 0)) continue;  // far out, a steep rule's potential is not followed
    total += weight;
    sums.push += weight * (stabilities[i] - centre) / variance;
    sums.potential += weight * potentials[i];
  }
  return {sums.push / total, sums.potential / total};
}

double RuleAverages::untrained_potential() const {
  const auto [stabilities, weights] = gauss_rule(panel_edges(0, {1}, knots_));
  const std::vector<double> potentials = potential_.at(stabilities);
  double mean = 0;
  for (std::size_t i = 0; i < stabilities.size(); ++i)
    mean += weights[i] * gaussian_density(stabilities[i], 0, 1) * potentials[i];
  return mean;
}

bool RuleAverages::is_convex() const {
  const std::vector<double> pushes = rule_.push().at(gauss_rule(panel_edges(0, {2}, knots_)).places);
  return std::ranges::adjacent_find(
             pushes, [](double a, double b) { return !(b <= a + 1e-12 * std::abs(a)); }) == pushes.end();
}

}  // namespace thermolearn::teacher_student

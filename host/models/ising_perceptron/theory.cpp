#include "models/ising_perceptron/theory.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "theory/quadrature.hpp"
#include "thermolearn/physics/portable.hpp"

namespace thermolearn::ising_perceptron {
namespace {

constexpr double kLeastField = 1e-7;

/// Of an example: ln Z_1, its slopes by R and by q, and the probability of an error.
struct Energetic {
  double log_factor = 0;
  double by_overlap = 0;
  double by_replica_overlap = 0;
  double error = 0;
};

Energetic energetic(double overlap, double replica_overlap, double wrong_factor) {
  const double frozen = replica_overlap - overlap * overlap;
  const double teacher_slope = overlap / std::sqrt(frozen);
  const double student_slope = std::sqrt(replica_overlap / (1 - replica_overlap));
  const QuadratureRule rule =
      normal_rule(0.5 / std::clamp(std::max(teacher_slope, student_slope), 2.0, 200.0));
  Energetic sums;
  double by_teacher_slope = 0;
  double by_student_slope = 0;
  for (std::size_t i = 0; i < rule.places.size(); ++i) {
    const double score = rule.places[i];
    const double weight = 2 * rule.weights[i];
    const double labelled = normal_cdf(teacher_slope * score);
    const double right = normal_cdf(student_slope * score);
    const double factor = std::max(1e-300, wrong_factor + (1 - wrong_factor) * right);
    sums.log_factor += weight * labelled * std::log(factor);
    sums.error += weight * labelled * wrong_factor * (1 - right) / factor;
    by_teacher_slope += weight * score * gaussian_density(teacher_slope * score, 0, 1) * std::log(factor);
    by_student_slope += weight * labelled * (1 - wrong_factor) * score *
                        gaussian_density(student_slope * score, 0, 1) / factor;
  }
  sums.by_overlap = by_teacher_slope * replica_overlap / std::pow(frozen, 1.5);
  sums.by_replica_overlap = -by_teacher_slope * teacher_slope / (2 * frozen) +
                            by_student_slope / (2 * student_slope * std::pow(1 - replica_overlap, 2));
  return sums;
}

}  // namespace

double error_of(double overlap) { return std::acos(overlap) / std::numbers::pi; }

Branch::Branch(Approximation approximation, double temperature)
    : approximation_(approximation),
      temperature_(temperature),
      last_field_(peak_between([this](double field) { return at_field(field).alpha; }, 0.5,
                               approximation == Approximation::replica && temperature < 1 ? 4 : 2.5)),
      spinodal_(at_field(last_field_)),
      transition_(
          at_field(root_between([this](double field) { return at_field(field).log_z; }, 0.1, last_field_))) {}

State Branch::at_alpha(double alpha) const {
  if (alpha <= at_field(kLeastField).alpha) return at_field(kLeastField);
  return at_field(
      root_between([&](double field) { return at_field(field).alpha - alpha; }, kLeastField, last_field_));
}

State Branch::at_field(double field) const {
  const double beta = 1 / temperature_;
  State state;
  if (approximation_ == Approximation::replica) {
    state = replica_symmetric(field);
  } else {
    const double overlap = std::tanh(field);
    const double error = error_of(overlap);
    const double lost = -std::expm1(-beta);
    const bool annealed = approximation_ == Approximation::annealed;
    const double alpha =
        field * std::numbers::pi / std::cosh(field) * (annealed ? 1 / lost - error : temperature_);
    state = {alpha, overlap, overlap * overlap, annealed ? (1 - lost) * error / (1 - lost * error) : error,
             log_add_exp(field, -field) - field * overlap +
                 alpha * (annealed ? std::log1p(-lost * error) : -beta * error)};
  }
  state.entropy = state.log_z + (temperature_ > 0 ? state.alpha * beta * state.training_error : 0);
  return state;
}

State Branch::replica_symmetric(double field) const {
  static const QuadratureRule rule = normal_rule(0.15);
  const double wrong_factor = std::exp(-1 / temperature_);
  State state;
  // The variance of a weight's field must be the one that its own overlaps give. At zero temperature it is
  // the mean.
  const auto mismatch = [&](double variance) {
    double log_sum = 0;
    state.overlap = state.replica_overlap = 0;
    for (std::size_t i = 0; i < rule.places.size(); ++i) {
      const double local = field + std::sqrt(variance) * rule.places[i];
      const double mean = std::tanh(local);
      log_sum += rule.weights[i] * log_add_exp(local, -local);
      state.overlap += rule.weights[i] * mean;
      state.replica_overlap += rule.weights[i] * mean * mean;
    }
    const Energetic example = energetic(state.overlap, state.replica_overlap, wrong_factor);
    state.alpha = field / example.by_overlap;
    state.training_error = example.error;
    state.log_z = log_sum - variance * (1 - state.replica_overlap) / 2 - state.overlap * field +
                  state.alpha * example.log_factor;
    return variance + 2 * state.alpha * example.by_replica_overlap;
  };
  double high = field * (1 - wrong_factor);
  double low = high;
  while (temperature_ > 0 && mismatch(high) < 0) high *= 1.3;
  while (temperature_ > 0 && mismatch(low) >= 0) low /= 1.3;
  mismatch(temperature_ == 0 ? field : root_between(mismatch, low, high));
  return state;
}

double log_mean_partition(double size, double examples, double temperature) {
  double sum = 0;  // the teacher's own term
  double log_ways = 0;
  for (int wrong = 1; wrong <= size; ++wrong) {
    log_ways += std::log((size - wrong + 1) / wrong);
    const double term =
        log_ways + examples * std::log1p(std::expm1(-1 / temperature) * error_of(1 - 2 * wrong / size));
    if (std::isfinite(term)) sum = log_add_exp(sum, term);
  }
  return sum / size;
}

}  // namespace thermolearn::ising_perceptron

#include "models/gibbs/theory.hpp"

#include <numeric>

#include "theory/linear_algebra.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/physics/activation.hpp"

namespace thermolearn::gibbs {
namespace {

double generalization_error(const Ensemble& ensemble, double overlap, double norm) {
  return ensemble.label_noise * ensemble.label_noise / 2 +
         mean_squared_error(ensemble.is_erf, 1.0, norm, overlap);
}

/// What one example adds: the logarithm of its mean Boltzmann factor, and its mean loss under that.
struct Example {
  double log_factor;
  double loss;
};

/// Maximises over the overlap and over the variance across the teacher.
template <class OfExample>
Equilibrium most_likely(const Ensemble& ensemble, OfExample of_example) {
  const auto at = [&](double overlap, double log_across) {
    const double norm = overlap * overlap + std::exp(log_across);
    const Example example = of_example(overlap, norm);
    return Equilibrium{
        example.loss, generalization_error(ensemble, overlap, norm),
        (1 + log_across - std::log(ensemble.prior_variance) - norm / ensemble.prior_variance) / 2 +
            ensemble.alpha * example.log_factor,
        overlap, norm};
  };
  const double widest = std::log(ensemble.prior_variance) + 1;
  const auto best_across = [&](double overlap) {
    return at(overlap, peak_between([&](double log_across) { return at(overlap, log_across).log_z; },
                                    widest - 30, widest));
  };
  return best_across(peak_between([&](double overlap) { return best_across(overlap).log_z; }, 0,
                                  2 + std::sqrt(ensemble.prior_variance)));
}

/// For a student's field of this mean and variance, under the Boltzmann factor of one label.
struct Posterior {
  double log_factor;
  double loss;
  double mean;  // of the field's standard score
  double variance;
};

/// The erf student's outputs on a grid of its field.
class Outputs {
 public:
  Outputs(const QuadratureRule& rule, double mean, double deviation) : rule_(rule), outputs_(rule.places) {
    for (double& output : outputs_) output = activation(mean + deviation * output);
  }

  [[nodiscard]] Posterior given(double label, double beta) const {
    double least = HUGE_VAL;
    for (const double output : outputs_) least = std::min(least, (output - label) * (output - label) / 2);
    std::array<double, 4> sums{};
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const double loss = (outputs_[i] - label) * (outputs_[i] - label) / 2;
      if (beta * (loss - least) > 60) continue;
      const double weight = rule_.weights[i] * std::exp(-beta * (loss - least));
      const double score = rule_.places[i];
      sums = {sums[0] + weight, sums[1] + weight * loss, sums[2] + weight * score,
              sums[3] + weight * score * score};
    }
    const double mean = sums[2] / sums[0];
    return {std::log(sums[0]) - beta * least, sums[1] / sums[0], mean, sums[3] / sums[0] - mean * mean};
  }

 private:
  const QuadratureRule& rule_;
  Vector outputs_;
};

/// Fine enough for the Boltzmann factor's width, within reason.
QuadratureRule field_rule(double beta, double variance) {
  return normal_rule(std::max(0.02, 0.8 / std::sqrt(2 + 2 * variance + beta * variance)));
}

Equilibrium linear_replica(const Ensemble& ensemble) {
  const auto& [is_erf, alpha, beta, prior_variance, label_noise] = ensemble;
  const double noise = label_noise * label_noise;
  const double ridge = 1 / (beta * prior_variance);
  const double shift = ridge + alpha - 1;
  const double root = std::sqrt(shift * shift + 4 * ridge);
  const double first =
      shift > 0 ? 2 / (root + shift) : (root - shift) / (2 * ridge);  // moments of the resolvent
  const double second = first * (1 + first) / root;
  const double overlap = 1 - ridge * first;
  const double excess = (first / beta + ridge * ridge * second + noise * (first - ridge * second)) / 2;
  return {(overlap / beta + ridge * ridge * (first - ridge * second) +
           noise * (alpha - 1 + ridge * ridge * second)) /
              (2 * alpha),
          excess + noise / 2,
          -(alpha * std::log1p(first) - std::log(ridge * first) - overlap) / 2 -
              beta / 2 * ((ridge - noise) * overlap + alpha * noise),
          overlap, 2 * (excess + overlap) - 1};
}

/// Iterates the saddle-point equations, from the linear student's solution.
Equilibrium erf_replica(const Ensemble& ensemble, const Heartbeat& heartbeat) {
  constexpr int kMostIterations = 400;
  const auto& [is_erf, alpha, beta, prior_variance, label_noise] = ensemble;
  const QuadratureRule teachers = normal_rule(0.4);
  const QuadratureRule frozen_parts = normal_rule(0.7);
  const QuadratureRule noises = label_noise > 0 ? normal_rule(0.8) : QuadratureRule{{0}, {1}};
  double overlap = 0.5;
  double frozen = 0.05;                                                   // q - R^2
  double thermal = 1 / (1 / prior_variance + alpha * beta / (4 + beta));  // Q - q
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    heartbeat(0);
    const QuadratureRule scores = field_rule(beta, thermal);
    std::array<double, 5> means{};
    for (std::size_t y = 0; y <= teachers.places.size() / 2; ++y) {  // the other half has the opposite signs
      const double field = teachers.places[y];
      for (std::size_t t = 0; t < frozen_parts.places.size(); ++t) {
        const Outputs outputs(scores, overlap * field + std::sqrt(frozen) * frozen_parts.places[t],
                              std::sqrt(thermal));
        for (std::size_t n = 0; n < noises.places.size(); ++n) {
          const double weight =
              (field == 0 ? 1 : 2) * teachers.weights[y] * frozen_parts.weights[t] * noises.weights[n];
          if (weight < 1e-11) continue;
          const Posterior one = outputs.given(activation(field) + label_noise * noises.places[n], beta);
          const std::array terms{one.log_factor, one.loss, 1 - one.variance, one.mean * one.mean,
                                 one.mean * field};
          for (std::size_t i = 0; i < means.size(); ++i) means[i] += weight * terms[i];
        }
      }
    }
    const double stiffness = alpha * means[2] / thermal;
    const double next_thermal = 1 / (1 / prior_variance + stiffness);
    const double next_overlap = (alpha * means[4] / std::sqrt(thermal) + overlap * stiffness) * next_thermal;
    const double next_frozen = alpha * means[3] / thermal * next_thermal * next_thermal;
    if (!(next_thermal > 0)) break;
    if (std::abs(next_overlap - overlap) + std::abs(next_thermal / thermal - 1) +
            std::abs(next_frozen - frozen) / (frozen + thermal) <
        1e-7) {
      const double norm = overlap * overlap + frozen + thermal;
      return {means[1], generalization_error(ensemble, overlap, norm),
              (1 + std::log(thermal / prior_variance) + frozen / thermal - norm / prior_variance) / 2 +
                  alpha * means[0],
              overlap, norm};
    }
    constexpr double kDamping = 0.7;
    overlap = std::lerp(overlap, next_overlap, kDamping);
    frozen = std::lerp(frozen, next_frozen, kDamping);
    thermal = std::lerp(thermal, next_thermal, kDamping);
  }
  return {};
}

/// Of inputs over the root of their number, and labels: the matrix x x^T, the vector x y, and y^2.
struct SecondMoments {
  SecondMoments(const Table& examples, std::size_t size, const Heartbeat& heartbeat)
      : inputs(size), mixed(size) {
    for (std::size_t example = 0; example < examples.rows(); ++example) {
      if (example % 64 == 0) heartbeat(0);
      const std::span<const double> row = examples.row(example);
      for (std::size_t i = 0; i < size; ++i) {
        const double scaled = row[i] / static_cast<double>(size);
        for (std::size_t j = 0; j < size; ++j) inputs(i, j) += scaled * row[j];
        mixed[i] += row[i] * row[size] / std::sqrt(size);
      }
      labels += row[size] * row[size];
    }
  }

  [[nodiscard]] double along(const double* direction) const {
    double sum = 0;
    for (std::size_t i = 0; i < mixed.size(); ++i)
      sum += direction[i] *
             std::inner_product(direction, direction + mixed.size(), &inputs.entries[i * mixed.size()], 0.0);
    return sum;
  }

  SquareMatrix inputs;
  Vector mixed;
  double labels = 0;
};

}  // namespace

Equilibrium high_temperature(const Ensemble& ensemble) {
  return most_likely(ensemble, [&](double overlap, double norm) {
    const double loss = generalization_error(ensemble, overlap, norm);
    return Example{-ensemble.beta * loss, loss};
  });
}

Equilibrium annealed(const Ensemble& ensemble) {
  const double beta = ensemble.beta;
  const auto with_noise_of = [beta](double variance) {
    return Example{-std::log1p(beta * variance) / 2, variance / (2 + 2 * beta * variance)};
  };
  if (!ensemble.is_erf)
    return most_likely(ensemble, [&](double overlap, double norm) {
      return with_noise_of(2 * generalization_error(ensemble, overlap, norm));
    });
  // Averaging over the label's noise lowers beta.
  const Example noise = with_noise_of(ensemble.label_noise * ensemble.label_noise);
  const double share = 1 / (1 + beta * ensemble.label_noise * ensemble.label_noise);
  const QuadratureRule teachers = normal_rule(0.4);
  return most_likely(ensemble, [&](double overlap, double norm) {
    const double across = std::max(0.0, norm - overlap * overlap);
    const QuadratureRule scores = field_rule(share * beta, across);
    double factor = 1e-300;
    double loss = 0;
    for (std::size_t y = 0; y <= teachers.places.size() / 2; ++y) {
      const double field = teachers.places[y];
      const Posterior one =
          Outputs(scores, overlap * field, std::sqrt(across)).given(activation(field), share * beta);
      const double weight = (field == 0 ? 1 : 2) * teachers.weights[y] * std::exp(one.log_factor);
      factor += weight;
      loss += weight * one.loss;
    }
    return Example{noise.log_factor + std::log(factor), noise.loss + share * share * loss / factor};
  });
}

Equilibrium replica(const Ensemble& ensemble, const Heartbeat& heartbeat) {
  return ensemble.is_erf ? erf_replica(ensemble, heartbeat) : linear_replica(ensemble);
}

std::array<Equilibrium, 2> on_data(const Ensemble& ensemble, const DataSet& data, double dt,
                                   const Heartbeat& heartbeat) {
  constexpr std::size_t kMostWeights = 400;
  if (ensemble.is_erf || data.size > kMostWeights) return {};
  const auto size = static_cast<double>(data.size);
  const SecondMoments training(data.training, data.size, heartbeat);
  const Spectrum modes = symmetric_spectrum(training.inputs);
  const auto mode = [&](std::size_t index) { return &modes.vectors.entries[index * data.size]; };
  Vector mean(data.size);
  Vector stiffnesses;
  double log_z = -ensemble.beta * training.labels / 2;
  for (const double curvature : modes.values) {
    const double* direction = mode(stiffnesses.size());
    const double stiffness =
        stiffnesses.emplace_back(ensemble.beta * std::max(0.0, curvature) + 1 / ensemble.prior_variance);
    const double pull =
        ensemble.beta * std::inner_product(training.mixed.begin(), training.mixed.end(), direction, 0.0);
    for (std::size_t i = 0; i < data.size; ++i) mean[i] += pull / stiffness * direction[i];
    log_z += (pull * pull / stiffness - std::log(stiffness * ensemble.prior_variance)) / 2;
  }
  const std::optional<SecondMoments> test =
      data.test ? std::optional(SecondMoments(*data.test, data.size, heartbeat)) : std::nullopt;
  const auto steady = [&](double step) {
    Vector variances = stiffnesses;
    for (double& variance : variances) variance = 1 / (variance * (1 - variance * step / 2));
    const auto loss = [&](const SecondMoments& of, const Table& examples) {
      double sum = of.labels - 2 * inner(of.mixed, mean) + of.along(mean.data());
      for (std::size_t i = 0; i < data.size; ++i) sum += variances[i] * of.along(mode(i));
      return sum / (2 * static_cast<double>(examples.rows()));
    };
    Equilibrium found{loss(training, data.training), kNaN, log_z / size, kNaN,
                      (inner(mean, mean) + std::reduce(variances.begin(), variances.end())) / size};
    if (!data.teacher.empty()) {
      found.overlap = inner(data.teacher, mean) / size;
      found.generalization_error =
          mean_squared_error(false, inner(data.teacher, data.teacher) / size, found.norm, found.overlap);
    }
    if (test) found.generalization_error = loss(*test, *data.test);
    return found;
  };
  return {steady(0), steady(dt / ensemble.beta)};
}

}  // namespace thermolearn::gibbs

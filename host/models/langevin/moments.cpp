// A linear system stays Gaussian. Its work is a quadratic form of the path, whose variance needs two more
// moments.
#include <Eigen/Dense>
#include <utility>

#include "formula/evaluator.hpp"
#include "models/langevin/theory.hpp"

namespace thermolearn::langevin {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Evaluates polynomials of at most second degree as their value, slope and curvature at the origin.
class Quadratics {
 public:
  struct Form {
    double value;
    VectorXd slope;
    MatrixXd curvature;

    [[nodiscard]] double mean(const VectorXd& centre, const MatrixXd& covariance) const {
      return value + slope.dot(centre) +
             (centre.dot(curvature * centre) + curvature.cwiseProduct(covariance).sum()) / 2;
    }
  };

  Quadratics(const std::vector<Expr>& terms, int dimension, int degree)
      : dimension_(dimension), degree_(degree), evaluator_(coefficients(terms)) {}

  void evaluate(double time) {
    if (std::exchange(time_, time) == time) return;
    const double origin = 0;
    evaluator_.evaluate(
        1, [&](Input input) { return std::span<const double>(input == kTime ? &time : &origin, 1); });
  }

  [[nodiscard]] Form form(int term) const {
    int next = term * (1 + dimension_ * (degree_ == 2 ? 1 + dimension_ : 1));
    const auto read = [&] { return evaluator_.output(next++).front(); };
    Form form{read(), VectorXd(dimension_), MatrixXd(dimension_, degree_ == 2 ? dimension_ : 0)};
    for (int n = 0; n < dimension_; ++n) {
      form.slope[n] = read();
      for (double& entry : form.curvature.row(n)) entry = read();
    }
    return form;
  }

  [[nodiscard]] LinearForce as_force() const {
    LinearForce force{VectorXd(dimension_), MatrixXd(dimension_, dimension_)};
    for (int n = 0; n < dimension_; ++n) {
      const Form component = form(n);
      force.offset[n] = component.value;
      force.matrix.row(n) = -component.slope;
    }
    return force;
  }

 private:
  [[nodiscard]] std::vector<Expr> coefficients(const std::vector<Expr>& terms) const {
    std::vector<Expr> all;
    for (const Expr& term : terms) {
      all.push_back(term);
      for (int n = 0; n < dimension_; ++n) {
        const Expr slope = all.emplace_back(derivative(term, coordinate(n)));
        for (int m = 0; m < dimension_ && degree_ == 2; ++m) all.push_back(derivative(slope, coordinate(m)));
      }
    }
    return all;
  }

  int dimension_;
  int degree_;
  Evaluator evaluator_;
  double time_ = kNaN;
};

class MomentEvolution final : public Evolution {
 public:
  explicit MomentEvolution(const Setup& setup)
      : setup_(setup),
        problem_(setup.problem),
        size_(problem_.dimension()),
        potential_({problem_.potential}, size_, 2),
        forces_(problem_.forces, size_, 1),
        temperatures_(problem_.temperatures) {}

  [[nodiscard]] State first_state() {
    State state(size_ * (2 * size_ + 3) + 2);
    View view(state, size_);
    view.mean = setup_.start.mean;
    view.covariance = setup_.start.covariance;
    first_energy_ = potential_at(0).mean(view.mean, view.covariance);
    return state;
  }

  void switch_control(State& state, double from, double to) override {
    if (from == to || !problem_.potential.reads(Source::time)) return;
    View view(state, size_);
    const Quadratics::Form before = potential_at(from);
    const Quadratics::Form after = potential_at(to);
    const MatrixXd curvature = after.curvature - before.curvature;
    const VectorXd slope = after.slope - before.slope + curvature * view.mean;
    const VectorXd with_position = view.covariance * slope;
    view.work_variance += slope.dot(2 * view.work_with_position + with_position);
    view.work_with_position += with_position;
    if (curvature.isZero(0)) return;
    const MatrixXd with_square = view.covariance * curvature * view.covariance;
    view.work_variance += curvature.cwiseProduct(view.work_with_square + with_square / 2).sum();
    view.work_with_square += with_square;
  }

  void relax(State& state, double time, double h) override {
    View view(state, size_);
    forces_.evaluate(time);
    const auto [offset, matrix] = forces_.as_force();
    temperatures_.evaluate(1, [&](Input /*input*/) { return std::span<const double>(&time, 1); });
    const MatrixXd& kept = inverse_of(MatrixXd::Identity(size_, size_) + h * matrix);
    for (int n = 0; n < size_; ++n) view.covariance(n, n) += 2 * h * temperatures_.output(n).front();
    view.mean = kept * (view.mean + h * offset);
    view.covariance = kept * view.covariance * kept.transpose();
    view.work_with_position = kept * view.work_with_position;
    if (!view.work_with_square.isZero(0))
      view.work_with_square = kept * view.work_with_square * kept.transpose();

    const VectorXd force = offset - matrix * view.mean;
    const VectorXd scatter = (matrix * view.covariance).cwiseProduct(matrix).rowwise().sum();
    for (int n = 0; n < size_; ++n) {
      const double temperature = temperatures_.output(n).front();
      const double heat = h * (force[n] * force[n] + scatter[n] - matrix(n, n) * temperature);
      view.heats[n] += heat;
      view.bath_entropy += heat / temperature;
    }
  }

  [[nodiscard]] ExactState read(const State& state, double time) override {
    State copy = state;
    const View view(copy, size_);
    const Layout& layout = setup_.layout;
    ExactState exact(layout);
    auto& means = exact.means;
    for (int n = 0; n < size_; ++n) {
      means[Layout::position(n)] = view.mean[n];
      means[layout.square(n)] = view.covariance(n, n);
      means[layout.heat(n)] = view.heats[n];
    }
    for (std::size_t pair = 0; pair < layout.pairs.size(); ++pair)
      means[layout.product(pair)] = view.covariance(layout.pairs[pair].first, layout.pairs[pair].second);
    means[layout.of(Total::heat)] = view.heats.sum();
    means[layout.of(Total::work)] =
        view.heats.sum() + potential_at(time).mean(view.mean, view.covariance) - first_energy_;
    if (!problem_.is_driven()) means[layout.of(Total::work_square)] = view.work_variance;
    means[layout.of(Total::bath_entropy)] = view.bath_entropy;
    for (int i = 0; i < layout.observables; ++i)
      means[layout.observable(i)] = mean_of(problem_.observables[i], time, view.mean, view.covariance);
    if (!setup_.stationary.empty()) {
      const Expr log_stationary = setup_.log_stationary(position(), {});
      means[layout.of(Total::excess)] =
          mean_of(log_stationary, time, view.mean, view.covariance) -
          mean_of(log_stationary, 0, setup_.start.mean, setup_.start.covariance);
    }
    if (view.covariance.diagonal().minCoeff() > 0) {
      exact.log_density = gaussian_numbers(view.mean, view.covariance);
      exact.entropy() = size_ / 2.0 - exact.log_density.front();
    }
    return exact;
  }

 private:
  struct View {
    View(State& state, Eigen::Index size)
        : mean(state.data(), size),
          heats(mean.data() + size, size),
          work_with_position(heats.data() + size, size),
          covariance(work_with_position.data() + size, size, size),
          work_with_square(covariance.data() + size * size, size, size),
          work_variance(state[state.size() - 2]),
          bath_entropy(state.back()) {}

    Eigen::Map<VectorXd> mean;
    Eigen::Map<VectorXd> heats;
    Eigen::Map<VectorXd> work_with_position;  // cumulants
    Eigen::Map<MatrixXd> covariance;
    Eigen::Map<MatrixXd> work_with_square;
    double& work_variance;
    double& bath_entropy;
  };

  /// The parts of a step mostly share it.
  const MatrixXd& inverse_of(const MatrixXd& matrix) {
    if (inverted_.size() == 0 || matrix != inverted_) inverse_ = (inverted_ = matrix).inverse();
    return inverse_;
  }

  [[nodiscard]] Quadratics::Form potential_at(double time) {
    potential_.evaluate(time);
    return potential_.form(0);
  }

  [[nodiscard]] std::vector<Expr> position() const {
    std::vector<Expr> all(size_);
    for (int n = 0; n < size_; ++n) all[n] = Expr::input(Source::variable, n);
    return all;
  }

  [[nodiscard]] double mean_of(const Expr& term, double time, const VectorXd& mean,
                               const MatrixXd& covariance) const {
    if (degree_in(term, Source::variable) <= 2) {
      Quadratics quadratic({term}, size_, 2);
      quadratic.evaluate(time);
      return quadratic.form(0).mean(mean, covariance);
    }
    if (size_ > 1) return kNaN;
    // An even grid with many points copes with a jump, which adaptive quadrature can miss.
    const Eigen::ArrayXd scores = Eigen::ArrayXd::LinSpaced(40'000, -8, 8);
    const Eigen::ArrayXd positions = mean[0] + std::sqrt(covariance(0, 0)) * scores;
    Evaluator evaluator({term});
    evaluator.evaluate(positions.size(), [&](Input input) {
      return input == kTime ? std::span<const double>(&time, 1)
                            : std::span<const double>(positions.data(), positions.size());
    });
    const Eigen::ArrayXd weights = (-scores.square() / 2).exp();
    return (weights * Eigen::Map<const Eigen::ArrayXd>(evaluator.output(0).data(), weights.size())).sum() /
           weights.sum();
  }

  const Setup& setup_;
  const Problem& problem_;
  int size_;
  Quadratics potential_;
  Quadratics forces_;
  Evaluator temperatures_;
  double first_energy_ = 0;
  MatrixXd inverted_;
  MatrixXd inverse_;
};

}  // namespace

LinearForce linear_force(const Problem& problem, double time) {
  Quadratics forces(problem.forces, problem.dimension(), 1);
  forces.evaluate(time);
  return forces.as_force();
}

// Lyapunov's equation A C + C A^T = 2T, by Smith's doubling of its Cayley transform.
std::vector<double> stationary_gaussian(const Problem& problem) {
  const auto [offset, matrix] = linear_force(problem, 0);
  const double shift = matrix.trace() / problem.dimension();
  if (!(shift > 0)) return {};
  const MatrixXd identity = MatrixXd::Identity(matrix.rows(), matrix.rows());
  const MatrixXd inverse = (shift * identity + matrix).inverse();
  MatrixXd noise = 4 * shift * identity;
  for (int n = 0; n < problem.dimension(); ++n) noise(n, n) *= problem.temperature(n, 0);
  MatrixXd covariance = inverse * noise * inverse.transpose();
  MatrixXd decay = inverse * (shift * identity - matrix);
  for (int doubling = 0; doubling < 36; ++doubling, decay *= decay)
    covariance += decay * covariance * decay.transpose();
  return decay.norm() < 1e-12 ? gaussian_numbers(matrix.partialPivLu().solve(offset), covariance)
                              : std::vector<double>{};
}

std::vector<ExactState> solve_moments(const Setup& setup, std::span<const double> times,
                                      const Heartbeat& heartbeat) {
  MomentEvolution evolution(setup);
  // The integrator's tolerance is absolute below 1.
  const double scale = std::clamp(setup.problem.temperature(0, 0), 1e-4, 1.0) * setup.problem.dimension();
  return evolve(setup, evolution, evolution.first_state(), times, 1e-9 * scale, heartbeat);
}

}  // namespace thermolearn::langevin

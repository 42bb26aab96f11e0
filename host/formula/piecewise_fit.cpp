#include "formula/piecewise_fit.hpp"

#include <algorithm>
#include <boost/math/tools/polynomial.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "backend/job.hpp"
#include "thermolearn/physics/piecewise.hpp"

namespace thermolearn {
namespace {

using Piece = PiecewiseFit::Piece;
using Polynomial = boost::math::tools::polynomial<double>;

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

double value_at(const Piece& piece, double x) {
  return boost::math::tools::evaluate_polynomial(piece.coefficients.data(), x - piece.near,
                                                 piece.coefficients.size());
}

double start_of(const Piece& piece) { return std::min(piece.near, piece.far); }

/// The pieces on one side of 0.
class Side {
 public:
  Side(const UnaryFunction& function, const std::vector<double>& edges, double scale)
      : function_(function), scale_(scale) {
    double near = 0;
    for (const double edge : edges) {
      std::vector<double> stops = function.breaks(std::min(near, edge), std::max(near, edge));
      if (edge < 0) std::ranges::reverse(stops);
      stops.push_back(edge);
      for (const double far : stops) cover(std::exchange(near, far), far, 0);
    }
  }

  std::vector<Piece> pieces;

 private:
  struct Samples {
    std::vector<double> places;
    std::vector<double> values;
  };

  /// At Chebyshev's nodes.
  [[nodiscard]] Samples sample(double near, double far, int count) const {
    Samples samples;
    for (int i = 0; i < count; ++i)
      samples.places.push_back(
          std::lerp(near, far, (1 - std::cos(std::numbers::pi * (i + 0.5) / count)) / 2));
    samples.values = function_.at(samples.places);
    for (double& value : samples.values) value = std::abs(value) < 1e15 * scale_ ? value : kUndefined;
    return samples;
  }

  /// By Newton's divided differences.
  [[nodiscard]] Piece interpolate(double near, double far, int degree) const {
    auto [places, differences] = sample(near, far, degree + 1);
    for (int order = 1; order <= degree; ++order) {
      for (int i = degree; i >= order; --i)
        differences[i] = (differences[i] - differences[i - 1]) / (places[i] - places[i - order]);
    }
    Polynomial sum;
    for (int i = degree; i >= 0; --i) sum = sum * Polynomial{near - places[i], 1.0} + differences[i];
    sum.data().resize(degree + 1);
    return {near, far, sum.data()};
  }

  /// The tolerance widens as intervals narrow, so that a singular point or a noisy formula ends the halving.
  [[nodiscard]] bool fits(const Piece& piece, const Samples& samples, int halvings) const {
    return std::ranges::equal(samples.places, samples.values, [&](double place, double value) {
      const double fitted = value_at(piece, place);
      return std::isnan(value) ? std::isnan(fitted)
                               : std::abs(fitted - value) <=
                                     std::ldexp(1e-10, halvings) * std::max(scale_, std::abs(value));
    });
  }

  void cover(double near, double far, int halvings) {
    constexpr std::size_t kMostPieces = 8192;
    constexpr int kMostHalvings = 28;
    if (pieces.size() == kMostPieces) pieces.push_back({near, far, {kUndefined}});
    if (pieces.size() > kMostPieces) return;
    const Samples samples = sample(near, far, 48);
    if (!pieces.empty() && fits(pieces.back(), samples, halvings)) {
      pieces.back().far = far;
      return;
    }
    for (const int degree : {0, 1, 2, 3, 7}) {
      // High powers of a short interval's offsets would leave a float's range.
      if (std::pow(std::abs(far - near), degree) < 1e-25) break;
      Piece piece = interpolate(near, far, degree);
      if (halvings == kMostHalvings || fits(piece, samples, halvings))
        return pieces.push_back(std::move(piece));
    }
    cover(near, (near + far) / 2, halvings + 1);
    cover((near + far) / 2, far, halvings + 1);
  }

  const UnaryFunction& function_;
  double scale_;
};

}  // namespace

PiecewiseFit::PiecewiseFit(const UnaryFunction& function, const std::vector<double>& falling_edges,
                           const std::vector<double>& rising_edges, double scale)
    : pieces_(Side(function, falling_edges, scale).pieces) {
  std::ranges::reverse(pieces_);
  std::ranges::copy(Side(function, rising_edges, scale).pieces, std::back_inserter(pieces_));
}

PiecewiseFit PiecewiseFit::integral(double factor) const {
  PiecewiseFit result = *this;
  const auto integrate_outwards = [factor](auto piece, auto end) {
    for (double so_far = 0; piece != end; ++piece) {
      std::vector<double>& coefficients = piece->coefficients;
      coefficients.insert(coefficients.begin(), so_far);
      for (std::size_t power = 1; power < coefficients.size(); ++power)
        coefficients[power] *= factor / static_cast<double>(power);
      so_far = value_at(*piece, piece->far);
    }
  };
  const auto above_zero =
      std::ranges::find_if(result.pieces_, [](const Piece& piece) { return piece.far > 0; });
  integrate_outwards(above_zero, result.pieces_.end());
  integrate_outwards(std::make_reverse_iterator(above_zero), result.pieces_.rend());
  return result;
}

std::vector<double> PiecewiseFit::numbers() const {
  // The two pieces that meet at 0 are often one polynomial, and a kernel is fastest with few.
  std::vector<Piece> pieces = pieces_;
  const auto same_polynomial = [](const Piece& a, const Piece& b) {
    return a.near == b.near &&
           std::ranges::equal(a.coefficients, b.coefficients, [](double first, double second) {
             return std::abs(first - second) <= 1e-14 * std::abs(first);
           });
  };
  pieces.erase(std::unique(pieces.begin(), pieces.end(), same_polynomial), pieces.end());

  std::size_t terms = 0;
  for (const Piece& piece : pieces) terms = std::max(terms, piece.coefficients.size());
  std::vector<double> numbers =
      as_numbers(Piecewise{static_cast<double>(pieces.size()), static_cast<double>(terms)});
  for (const Piece& piece : pieces) {
    numbers.insert(numbers.end(), {start_of(piece), piece.near});
    numbers.insert(numbers.end(), terms - piece.coefficients.size(), 0.0);
    numbers.insert(numbers.end(), piece.coefficients.rbegin(), piece.coefficients.rend());
  }
  return numbers;
}

std::vector<double> PiecewiseFit::at(std::span<const double> arguments) const {
  const std::vector<double> laid_out = numbers();
  std::vector<double> values;
  for (const double x : arguments)
    values.push_back((*reinterpret_cast<const Piecewise*>(laid_out.data()))(x));
  return values;
}

std::vector<double> PiecewiseFit::knots() const {
  std::vector<double> knots;
  std::transform(pieces_.begin() + 1, pieces_.end(), std::back_inserter(knots), start_of);
  return knots;
}

}  // namespace thermolearn

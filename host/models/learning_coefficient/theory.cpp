// The exact coefficients of the built-in potentials, in the limit and at finite data size.
#include <complex>
#include <numbers>

#include "models/learning_coefficient/potential.hpp"
#include "theory/linear_algebra.hpp"
#include "theory/ode.hpp"

namespace thermolearn::learning_coefficient {
namespace {

using Complex = std::complex<double>;

/// By Stirling's series, for a positive real part; neither the standard library nor Boost 1.74 has a complex
/// one.
Complex log_gamma(Complex x) {
  Complex shifted = 1;
  for (; std::abs(x) < 16; x += 1) shifted *= x;
  const Complex inverse_square = 1.0 / (x * x);
  return (x - 0.5) * std::log(x) - x + std::log(2 * std::numbers::pi) / 2 - std::log(shifted) +
         (1.0 / 12 - inverse_square * (1.0 / 360 - inverse_square * (1.0 / 1260 - inverse_square / 1680.0))) /
             x;
}

/// Inverts the Mellin transform of Z along the line on which its terms cancel least.
Numbers monomial(const Vector& exponents, double sharpness, double localization) {
  const double largest = std::ranges::max(exponents);
  const double lambda = 1 / (2 * largest);
  const auto multiplicity = static_cast<double>(std::ranges::count(exponents, largest));
  const auto log_term = [&](Complex x) {
    Complex sum = log_gamma(x) - x * std::log(sharpness);
    for (const double exponent : exponents)
      sum += log_gamma(0.5 - exponent * x) - exponent * x * std::log(2 / localization) -
             std::log(std::numbers::pi) / 2;
    return sum;
  };
  double line = lambda / 2;
  for (int hundredths = 1; hundredths < 100; ++hundredths) {
    if (log_term(lambda * hundredths / 100).real() < log_term(line).real()) line = lambda * hundredths / 100;
  }
  const double spacing = std::min(line, lambda - line) / 6;
  const double log_scale = log_term(line).real();
  double total = 0.5;
  double moment = line / 2;
  for (Complex x(line, spacing), term = 1; std::abs(term) > 1e-16; x += Complex(0, spacing)) {
    term = std::exp(log_term(x) - log_scale);
    total += term.real();
    moment += (x * term).real();
  }
  return {{"lambda", lambda},
          {"multiplicity", multiplicity},
          {"llc", moment / total},
          {"free_energy", -log_scale - std::log(total * spacing / std::numbers::pi)}};
}

/// The logarithm of the integral of the product of (1 + scale x)^(-power) over the eigenvalues x of a Wishart
/// matrix, up to a constant. By de Bruijn's formula it is a Pfaffian of double integrals, which differential
/// equations give.
double log_wishart_integral(int rows, int columns, double scale, double power, const Heartbeat& heartbeat) {
  const auto log_density = [=](int i, double log_x) {
    return ((columns - rows + 1) / 2.0 + i) * log_x - std::exp(log_x) / 2 -
           power * std::log1p(scale * std::exp(log_x));
  };
  const double from = -60 - std::log1p(scale);
  const double to = std::log(200.0 + 8 * columns);
  Vector log_peaks(rows, -HUGE_VAL);
  for (int i = 0; i < rows; ++i) {
    for (int node = 0; node < to - from; ++node)
      log_peaks[i] = std::max(log_peaks[i], log_density(i, from + node));
  }
  const auto equations = [&](const OdeState& at, double log_x) {
    OdeState change(at.size());
    for (int i = 0; i < rows; ++i) change[i] = std::exp(log_density(i, log_x + from) - log_peaks[i]);
    for (int i = 0; i < rows * rows; ++i)
      change[rows + i] = at[i / rows] * change[i % rows] - at[i % rows] * change[i / rows];
    return change;
  };
  OdeState state(rows + rows * rows);
  for (int node = 0; node < to - from; ++node)
    integrate_ode(equations, state, node, node + 1, 1e-13, heartbeat);
  SquareMatrix skew(rows + rows % 2);
  double log_scale = 0;
  for (int i = 0; i < rows; ++i) {
    log_scale += log_peaks[i];
    for (int j = 0; j < rows; ++j) skew(i, j) = state[rows + i * rows + j];
    if (rows % 2 == 1) skew(rows, i) = -(skew(i, rows) = state[i]);
  }
  return log_scale + log_abs_determinant(skew) / 2;
}

Numbers reduced_rank(const Settings& settings, double sharpness, double localization,
                     const Heartbeat& heartbeat) {
  constexpr int kMostEigenvalues = 5;  // beyond that the Pfaffian's terms cancel
  const auto inputs = static_cast<int>(settings.count("inputs"));
  const auto hidden = static_cast<int>(settings.count("hidden"));
  const auto outputs = static_cast<int>(settings.count("outputs"));
  const auto rank = static_cast<int>(settings.count("rank"));
  std::vector<int> strata;
  for (int j = 0; j <= std::min(inputs, hidden) - rank; ++j)
    strata.push_back(rank * (inputs + outputs - rank) + (inputs - rank - j) * (hidden - rank - j) +
                     j * (outputs - rank));
  const int least = std::ranges::min(strata);
  Numbers exact{{"lambda", least / 2.0},
                {"multiplicity", static_cast<double>(std::ranges::count(strata, least))}};
  if (rank > 0 || std::min(inputs, hidden) > kMostEigenvalues) return exact;

  const auto log_z = [&](double factor) {
    return log_wishart_integral(std::min(inputs, hidden), std::max(inputs, hidden),
                                factor * sharpness / (localization * localization), outputs / 2.0, heartbeat);
  };
  constexpr double kLogStep = 3e-3;
  exact["llc"] = (log_z(std::exp(-kLogStep)) - log_z(std::exp(kLogStep))) / (2 * kLogStep);
  exact["free_energy"] = log_z(0) - log_z(1);
  return exact;
}

Numbers quadratic(const Settings& settings, double sharpness, double localization) {
  const double lambda = settings.amount("size") / 2;
  const double share = sharpness / (sharpness + localization);
  const double fitted =
      settings.flag("sampled") ? sharpness / settings.number("data_size") * share * (2 - share) : 0;
  return {{"lambda", lambda},
          {"multiplicity", 1},
          {"llc", lambda * (share - fitted)},
          {"free_energy", lambda * std::log1p(sharpness / localization)}};
}

}  // namespace

Numbers exact_values(const Settings& settings, const Heartbeat& heartbeat) {
  const double sharpness = sharpness_of(settings);
  const double localization = settings.number("localization");
  const std::string& potential = settings.word("potential");
  if (potential == "monomial") return monomial(settings.list("exponents"), sharpness, localization);
  if (potential == "reduced-rank") return reduced_rank(settings, sharpness, localization, heartbeat);
  return potential == "quadratic" ? quadratic(settings, sharpness, localization) : Numbers{};
}

}  // namespace thermolearn::learning_coefficient

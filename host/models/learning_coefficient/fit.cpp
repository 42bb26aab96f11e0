#include "models/learning_coefficient/fit.hpp"

#include "models/learning_coefficient/potential.hpp"

namespace thermolearn::learning_coefficient {
namespace {

struct Trial {
  double multiplicity;
  double lambda;
  double variance;
  double chi_square;
};

/// lambda - (m - 1) / (ln t + offset) - b t^(-power), which is linear in lambda and b.
Trial tried(const std::vector<Measured>& points, int multiplicity, double offset, double power) {
  const auto lifted = [&](const Measured& point) {
    return point.value + (multiplicity > 1 ? (multiplicity - 1) / (std::log(point.sharpness) + offset) : 0);
  };
  const auto sum = [&](auto term) {
    double total = 0;
    for (const Measured& point : points)
      total += term(std::pow(point.sharpness, -power), lifted(point)) / (point.error * point.error);
    return total;
  };
  const double weight = sum([](double /*x*/, double /*y*/) { return 1; });
  const double mean_x = sum([](double x, double /*y*/) { return x; }) / weight;
  const double mean_y = sum([](double /*x*/, double y) { return y; }) / weight;
  const double spread = sum([&](double x, double /*y*/) { return (x - mean_x) * (x - mean_x); });
  const double slope = sum([&](double x, double y) { return (x - mean_x) * (y - mean_y); }) / spread;
  return {static_cast<double>(multiplicity), mean_y - slope * mean_x, 1 / weight + mean_x * mean_x / spread,
          sum([&](double x, double y) { return std::pow(y - mean_y - slope * (x - mean_x), 2); })};
}

}  // namespace

Fit fit(const std::vector<Measured>& points) {
  constexpr int kLargestMultiplicity = 4;
  constexpr double kAboutAsWell = 4;  // two standard errors
  if (points.size() < kFewestSizes) return {};
  const double least_log = std::log(std::ranges::min(points, {}, &Measured::sharpness).sharpness);
  std::vector<Trial> trials;
  for (const double power : {1.0 / 6, 0.2, 0.25, 1.0 / 3, 0.4, 0.5, 2.0 / 3, 1.0}) {
    trials.push_back(tried(points, 1, 0, power));
    for (int multiplicity = 2; multiplicity <= kLargestMultiplicity && power >= 0.25; ++multiplicity) {
      for (int twentieths = 10; twentieths / 20.0 - least_log < 6.0 * multiplicity; ++twentieths)
        trials.push_back(tried(points, multiplicity, twentieths / 20.0 - least_log, power));
    }
  }
  // A further logarithm must earn its place.
  const Trial best = std::ranges::min(
      trials, {}, [](const Trial& trial) { return trial.chi_square + 2 * trial.multiplicity; });
  const double inflation = std::max(1.0, best.chi_square / static_cast<double>(points.size() - 3));
  Fit found{best.lambda, 0, best.multiplicity, 0};
  for (const Trial& trial : trials) {
    const double left = kAboutAsWell * inflation - std::max(0.0, trial.chi_square - best.chi_square);
    if (left < 0) continue;
    found.lambda_error = std::max(
        found.lambda_error, (std::abs(trial.lambda - best.lambda) + std::sqrt(left * trial.variance)) / 2);
    found.multiplicity_error =
        std::max(found.multiplicity_error, std::abs(trial.multiplicity - best.multiplicity));
  }
  return found;
}

void add_fits(const Sweep& sweep, Result& result) {
  const Sweep::Key& axis = sweep.key("data_size");
  if (result.find("lambda_fit") == nullptr) return;
  const std::size_t records = result.numbers("llc").size() / sweep.points();
  const auto fill = [&](const std::string& name, std::size_t point, double value) {
    auto& values =
        std::get<std::vector<double>>(std::ranges::find(result.variables, name, &Variable::name)->values);
    std::fill_n(values.begin() + static_cast<std::ptrdiff_t>(point * records), records, value);
  };
  for (std::size_t first = 0; first < sweep.points(); ++first) {
    if (first / axis.stride % axis.values.size() != 0) continue;
    const std::size_t end = first + axis.stride * axis.values.size();
    std::vector<Measured> converged;
    for (std::size_t point = first; point < end; point += axis.stride) {
      std::size_t last = (point + 1) * records - 1;
      while (std::isnan(result.numbers("time_reached")[last])) --last;
      if (result.status("llc", last) == Status::ok && result.numbers("llc_stderr")[last] > 0)
        converged.push_back({sharpness_of(sweep.point(point)), result.numbers("llc")[last],
                             result.numbers("llc_stderr")[last]});
    }
    const Fit found = fit(converged);
    for (std::size_t point = first; point < end; point += axis.stride) {
      fill("lambda_fit", point, found.lambda);
      fill("lambda_fit_stderr", point, found.lambda_error);
      fill("multiplicity_fit", point, found.multiplicity);
      fill("multiplicity_fit_stderr", point, found.multiplicity_error);
    }
  }
}

}  // namespace thermolearn::learning_coefficient

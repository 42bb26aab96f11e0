#include "models/learning_coefficient/potential.hpp"

#include "formula/calculus.hpp"

namespace thermolearn::learning_coefficient {
namespace {

Expr coordinate(int index) { return Expr::input(Source::variable, index); }

void require_few(const Settings& settings, const char* key, double coordinates) {
  if (coordinates > kMostCoordinates)
    settings.refuse(
        key, fmt::format("the potential has {} coordinates, and may have {}", coordinates, kMostCoordinates),
        "Use fewer.");
}

void make_monomial(Potential& potential, const Settings& settings) {
  require_few(settings, "exponents", static_cast<double>(settings.list("exponents").size()));
  potential.formula = 1;
  for (const double exponent : settings.list("exponents")) {
    if (exponent != std::floor(exponent))
      settings.refuse("exponents", "exponents must be whole numbers", "For others, type the potential.");
    potential.formula = potential.formula * pow(coordinate(potential.dimension()), 2 * exponent);
    potential.centre.emplace_back(0);
  }
}

/// The coordinates are A, row by row, and then B.
void make_reduced_rank(Potential& potential, const Settings& settings) {
  const auto inputs = static_cast<int>(settings.count("inputs"));
  const auto hidden = static_cast<int>(settings.count("hidden"));
  const auto outputs = static_cast<int>(settings.count("outputs"));
  const auto rank = static_cast<int>(settings.count("rank"));
  require_few(settings, "hidden", hidden * (inputs + outputs));
  if (rank > std::min({inputs, hidden, outputs}))
    settings.refuse("rank", "rank exceeds inputs, hidden or outputs", "Lower it.");
  const auto diagonal = [rank](int row, int column) { return row == column && row < rank ? 1.0 : 0.0; };
  for (int i = 0; i < hidden * inputs; ++i) potential.centre.emplace_back(diagonal(i / inputs, i % inputs));
  for (int i = 0; i < outputs * hidden; ++i) potential.centre.emplace_back(diagonal(i / hidden, i % hidden));
  for (int row = 0; row < outputs; ++row) {
    for (int column = 0; column < inputs; ++column) {
      Expr miss = -diagonal(row, column);
      for (int k = 0; k < hidden; ++k)
        miss += coordinate(hidden * inputs + row * hidden + k) * coordinate(k * inputs + column);
      potential.formula += 0.5 * miss * miss;
    }
  }
}

void make_quadratic(Potential& potential, const Settings& settings) {
  const auto size = static_cast<int>(settings.count("size"));
  potential.centre.resize(size);
  potential.has_data = settings.flag("sampled");
  for (int i = 0; i < size; ++i) {
    const Expr data_mean =
        potential.has_data
            ? coordinate(size + i) / sqrt(Expr::parameter("data_size", settings.number("data_size")))
            : 0;
    potential.formula += coordinate(i) * (0.5 * coordinate(i) - data_mean);
  }
}

void make_typed(Potential& potential, const Settings& settings) {
  const auto& names = std::get<std::vector<std::string>>(settings.value("coordinates"));
  require_few(settings, "coordinates", static_cast<double>(names.size()));
  if (names.empty()) settings.refuse("coordinates", "there are no coordinates", "Name at least one.");
  const std::vector<double> centre =
      settings.has("center") ? settings.list("center") : std::vector<double>(names.size());
  if (centre.size() != names.size())
    settings.refuse("center",
                    fmt::format("center has {} numbers for {} coordinates", centre.size(), names.size()),
                    "Give one for each.");
  Names known;
  Substitution at_centre;
  for (const std::string& name : names) {
    const int index = potential.dimension();
    if (!is_free_name(name) || !known.emplace(name, coordinate(index)).second)
      settings.refuse("coordinates",
                      fmt::format("'{:.40}' is no plain word, is built in, or comes twice", name),
                      "Rename it.");
    at_centre[{Source::variable, index}] =
        potential.centre.emplace_back(Expr::parameter("center " + name, centre[index]));
  }
  const Expr typed = settings.formula("potential", known);
  const Expr least = substituted(typed, at_centre);
  if (!std::isfinite(value_of(least)))
    settings.refuse("potential", "the potential is not finite at the center", "Set center to its minimum.");
  potential.formula = typed - least;
}

}  // namespace

double sharpness_of(const Settings& settings) {
  const double data_size = settings.number("data_size");
  return data_size * (settings.is_number("beta") ? settings.number("beta") : 1 / std::log(data_size));
}

Potential::Potential(const Settings& settings) {
  constexpr std::array kMakers{make_monomial, make_reduced_rank, make_quadratic, make_typed};
  kMakers[settings.choice("potential")](*this, settings);
}

}  // namespace thermolearn::learning_coefficient

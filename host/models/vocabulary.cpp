#include "models/vocabulary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace thermolearn {
namespace {

constexpr double kMostWeights = 1e7;
constexpr double kMostExamples = 1e8;

[[noreturn]] void refuse_units(const Settings& settings, std::string_view key) {
  settings.refuse(
      key, fmt::format("{} is out of a double's range when measured by temperature and stiffness", key),
      "Choose units in which they are nearer 1.");
}

}  // namespace

Parameter shared_key(std::string_view name, std::optional<Value> default_value) {
  static const std::vector<Parameter> keys = {
      {.name = "rule",
       .kind = Kind::choice,
       .default_value = "hebbian",
       .help = "learning rule",
       .choices = {"hebbian", "perceptron", "adatron"},
       .or_formula = true},
      {.name = "learning_rate",
       .default_value = 2.0,
       .help = "strength of the learning force",
       .symbol = R"(\nu)"},
      {.name = "ramp_time",
       .default_value = 2.0,
       .help = "length of the linear ramp; 0 is a quench",
       .units = "time",
       .symbol = R"(\tau)"},
      {.name = "schedule",
       .kind = Kind::formula,
       .default_value = kRampFormula,
       .help = "factor on learning_rate; a formula in t, or a list of [time, value]"},
      {.name = "stiffness",
       .default_value = 1.0,
       .help = "spring constant of a weight",
       .symbol = "k",
       .bounds = kPositive},
      {.name = "temperature",
       .default_value = 1.0,
       .help = "temperature of the bath",
       .units = "energy",
       .symbol = "T",
       .bounds = kPositive},
      {.name = "readout_gain",
       .default_value = 1.0,
       .help = "log odds of the readout per stability over temperature",
       .symbol = "g"},
      {.name = "size",
       .kind = Kind::count,
       .default_value = std::int64_t{1000},
       .help = "weights of a network",
       .symbol = "N",
       .bounds = {1, kMostWeights},
       .limit = Limit::infinity},
      {.name = "alpha",
       .default_value = 1.0,
       .help = "examples per weight",
       .symbol = R"(\alpha)",
       .bounds = kPositive},
      {.name = "examples",
       .kind = Kind::count,
       .default_value = std::int64_t{1000},
       .help = "examples in the data set",
       .symbol = "P",
       .bounds = {1, kMostExamples},
       .instead_of = "alpha"},
      {.name = "mode",
       .kind = Kind::choice,
       .default_value = "batch",
       .help = "all examples at once, or one per step",
       .choices = {"batch", "online"}},
  };
  const auto found = std::ranges::find(keys, name, &Parameter::name);
  if (found == keys.end()) throw std::logic_error(fmt::format("'{}' is no shared key", name));
  Parameter key = *found;
  if (default_value) key.default_value = std::move(*default_value);
  return key;
}

RuleName rule_of(const Settings& settings) { return static_cast<RuleName>(settings.choice("rule")); }

bool takes_heun_steps(const Settings& settings) { return settings.word("integrator") == "heun"; }

int degree_of(RuleName rule) {
  return rule == RuleName::adatron      ? AdaTron::kDegree
         : rule == RuleName::perceptron ? Perceptron::kDegree
                                        : Hebbian::kDegree;
}

std::uint64_t examples_of(const Settings& settings) {
  if (settings.has("examples")) return settings.count("examples");
  const double examples = std::round(settings.number("alpha") * static_cast<double>(settings.count("size")));
  if (examples < 1 || examples > kMostExamples) {
    settings.refuse("alpha",
                    fmt::format("alpha times size gives {} examples, and there must be from 1 to {}",
                                examples, kMostExamples),
                    "Change alpha or size.");
  }
  return static_cast<std::uint64_t>(examples);
}

Units::Units(const Settings& settings)
    : time(1 / settings.number("stiffness")),
      length(std::sqrt(settings.number("temperature") * time)),
      energy(settings.number("temperature")) {
  if (!std::isnormal(time)) refuse_units(settings, "stiffness");
  if (!std::isnormal(length * length)) refuse_units(settings, "temperature");
}

double Units::natural(const Settings& settings, std::string_view key, double unit) {
  const double value = settings.number(key) / unit;
  if (!std::isfinite(value * value)) refuse_units(settings, key);
  return value;
}

double Units::rate_unit(RuleName rule) const { return energy / std::pow(length, degree_of(rule)); }

void require_stable(const Settings& settings, const Timeline& timeline, const Units& units, double curvature,
                    double advised_dt) {
  const double limit = 2 * units.time / curvature;
  if (timeline.requested_dt() < limit) return;
  settings.refuse(
      "dt",
      fmt::format("dt = {} is unstable: it must be below {:.4g}, which is 2 over the greatest curvature",
                  timeline.requested_dt(), limit),
      fmt::format("Leave dt unset, or use about {:.1g}.", advised_dt));
}

void require_resolved(const Settings& settings, const Timeline& timeline, const Units& units,
                      double largest_weight, Precision precision) {
  const double in_kicks = largest_weight / std::sqrt(2 * timeline.dt() / units.time);
  if (in_kicks <= (precision == Precision::float32 ? 0x1p17 : 0x1p46)) return;
  settings.refuse(
      settings.given("precision") ? "precision"
      : settings.given("dt")      ? "dt"
                                  : "learning_rate",
      fmt::format(
          "a weight grows to {:.2g} times the noise of one step, which precision = \"{}\" cannot resolve",
          in_kicks, settings.word("precision")),
      in_kicks <= 0x1p46 ? "Set precision = \"double\"."
                         : "Lower learning_rate, or raise temperature or dt.");
}

}  // namespace thermolearn

#include "models/langevin/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.hpp"

namespace thermolearn::langevin {
namespace {

constexpr std::size_t kMostObservables = 64;

Parameter coordinates_key() {
  return {.name = "coordinates",
          .kind = Kind::names,
          .default_value = std::vector<std::string>{"x"},
          .help = "names of the coordinates"};
}

/// Whether the config has this key, or one in a table of that name.
bool mentions(const Config& config, const std::string& key, bool only_as_table = false) {
  return std::ranges::any_of(config.entries(), [&](const Config::Entry& entry) {
    return name_under(key, entry.key) || (!only_as_table && same_name(key, entry.key));
  });
}

void add_name(std::vector<std::string>& names, const Declared& taken, const std::string& name,
              const Config::Entry& entry) {
  const auto same = [&](const std::string& other) { return same_name(name, other); };
  if (!is_free_name(name) || std::ranges::any_of(taken.coordinates, same) ||
      std::ranges::any_of(taken.observables, same))
    refuse(entry.origin,
           fmt::format("the name '{:.60}' is no plain word, or is taken. Choose another.", name));
  names.push_back(name);
}

}  // namespace

Declared declared_in(const Config& config) {
  Declared declared;
  for (const Config::Entry& entry : config.entries()) {
    if (!same_name(entry.key, "coordinates") || entry.swept) continue;
    const auto names =
        std::get<std::vector<std::string>>(coordinates_key().checked(entry.values.front(), entry));
    if (names.empty() || names.size() > kMostCoordinates)
      refuse(entry.origin,
             fmt::format("there must be from 1 to {} coordinates, not {}.", kMostCoordinates, names.size()));
    for (const std::string& name : names) add_name(declared.coordinates, declared, name, entry);
  }
  if (declared.coordinates.empty()) declared.coordinates = {"x"};
  for (const Config::Entry& entry : config.entries()) {
    if (const auto name = name_under("observables", entry.key))
      add_name(declared.observables, declared, *name, entry);
    if (declared.observables.size() > kMostObservables)
      refuse(entry.origin, fmt::format("there may be at most {} observables.", kMostObservables));
  }
  return declared;
}

std::vector<Parameter> keys_for(const Config& config, const Declared& declared) {
  std::vector<Parameter> keys{coordinates_key()};
  const auto add = [&](const std::string& name, Value value, const std::string& help,
                       const std::string& units = "1") {
    keys.push_back({.name = name,
                    .kind = Kind::formula,
                    .default_value = std::move(value),
                    .help = help,
                    .units = units});
  };
  // A key holds one formula for all coordinates, or is a table with one for each.
  const auto add_for_each = [&](const std::string& name, bool as_table, double value, const std::string& help,
                                const std::string& units) {
    if (!as_table) return add(name, value, help, units);
    for (const std::string& x : declared.coordinates)
      add(fmt::format("{}.{}", name, x), value, fmt::format("{}, for {}", help.substr(0, help.find(';')), x),
          units);
  };
  const bool several = declared.coordinates.size() > 1;

  // The example must not be added to the user's own forces.
  const bool own_system =
      mentions(config, "coordinates") || mentions(config, "force") || mentions(config, "period");
  add("potential", own_system ? Value(0.0) : Value("(x - t/2)^2/2"),
      "potential; a formula of the coordinates and t", "energy");
  add_for_each("force", several || mentions(config, "force", true), 0,
               "non-conservative force; for several coordinates a table, as { x = \"y\" }", "energy/length");
  add_for_each("temperature", mentions(config, "temperature", true), 1,
               "temperature; a formula of t, or a table with one for each coordinate", "energy");
  add_for_each("period", mentions(config, "period", true) || (several && !mentions(config, "period")), 0,
               "length of the ring; 0 is a line", "length");
  if (!mentions(config, "start", true))
    add("start", "equilibrium",
        "where it starts; or a table, as { x = 0 } or { x = { mean = 0, variance = 1 } }", "length");
  for (const std::string& x : declared.coordinates) {
    if (!mentions(config, "start", true)) break;
    const std::string key = "start." + x;
    if (!mentions(config, key))
      refuse("", fmt::format("start says nothing of {0}. Add {0} = 0, or {0} = {{ mean = 0, variance = 1 }}.",
                             x));
    if (!mentions(config, key, true)) {
      add(key, 0.0, "where " + x + " starts", "length");
      continue;
    }
    add(key + ".mean", 0.0, "first mean of " + x, "length");
    add(key + ".variance", 0.0, "first variance of " + x, "length^2");
  }
  keys.push_back(
      {.name = "reversed",
       .kind = Kind::flag,
       .default_value = false,
       .help = "whether to run the reversed protocol too, for Bennett's free energy and the Crooks plot"});
  for (const std::string& name : declared.observables) {
    add("observables." + name, 0.0, "formula of " + name);
    keys.back().shapes_paths = false;
  }
  return keys;
}

}  // namespace thermolearn::langevin

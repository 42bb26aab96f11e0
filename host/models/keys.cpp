#include "models/keys.hpp"

#include <algorithm>

namespace thermolearn {

Parameter number_key(const char* name, Value default_value, const char* help, Bounds bounds,
                     const char* symbol) {
  return {.name = name,
          .default_value = std::move(default_value),
          .help = help,
          .symbol = symbol,
          .bounds = bounds};
}

Parameter count_key(const char* name, std::int64_t default_value, const char* help, Bounds bounds,
                    const char* symbol) {
  Parameter key = number_key(name, default_value, help, bounds, symbol);
  key.kind = Kind::count;
  if (key.name == "size") key.limit = Limit::infinity;
  return key;
}

Parameter choice_key(const char* name, std::vector<std::string> choices, const char* help) {
  const Value first = choices.front();
  return {.name = name,
          .kind = Kind::choice,
          .default_value = first,
          .help = help,
          .choices = std::move(choices)};
}

Parameter clock_key(const char* name, std::int64_t default_value, const char* help) {
  Parameter key = count_key(name, default_value, help, {1, 1e12});
  key.is_clock = true;
  return key;
}

Parameter common_key(std::string_view name, Value default_value) {
  const std::vector<Parameter> keys = common_parameters(1);
  Parameter key = *std::ranges::find(keys, name, &Parameter::name);
  key.default_value = std::move(default_value);
  return key;
}

std::vector<std::string> keys_of_continuous_time() {
  return {"duration", "relax_time", "dt", "integrator", "step_bias"};
}

}  // namespace thermolearn

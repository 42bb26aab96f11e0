// Short ways to declare a key.
#pragma once

#include "config/parameter.hpp"

namespace thermolearn {

Parameter number_key(const char* name, Value default_value, const char* help, Bounds bounds = kNotNegative,
                     const char* symbol = "");
Parameter count_key(const char* name, std::int64_t default_value, const char* help, Bounds bounds,
                    const char* symbol = "");
Parameter choice_key(const char* name, std::vector<std::string> choices, const char* help);
/// A count of whole steps in place of `duration`.
Parameter clock_key(const char* name, std::int64_t default_value, const char* help);
/// With another default; a duration may be "auto".
Parameter common_key(std::string_view name, Value default_value);
/// The common keys that a model with a clock_key lacks.
std::vector<std::string> keys_of_continuous_time();

}  // namespace thermolearn

// Names and values as text: matching what users type, and writing it back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "thermolearn/config.hpp"

namespace thermolearn {

/// Whether two names are equal but for letter case, and for '-' or ' ' in place of '_'.
bool same_name(std::string_view a, std::string_view b);

/// "Did you mean 'x'?" if a candidate is close to `name`, else a sentence that lists them all.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

/// TOML that reads back as exactly this value.
std::string to_toml(const Value& value);

/// Throws InputError as "origin: message".
[[noreturn]] void refuse(const std::string& origin, const std::string& message);
[[noreturn]] void refuse_sweep_size(const std::string& origin, const std::string& key);

}  // namespace thermolearn

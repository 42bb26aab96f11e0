// Keys and values as TOML, and refusals that name their origin.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/names.hpp"
#include "thermolearn/config.hpp"

namespace thermolearn {

/// What follows "table." in a dotted key, if that is how it starts.
std::optional<std::string> name_under(std::string_view table, const std::string& key);

/// How the text starts that stands for a table too large to list, or with named columns.
inline constexpr std::string_view kUnlistedTable = "<array>";

/// TOML that reads back as exactly this value, but for such a table.
std::string to_toml(const Value& value);

/// A dotted key, with quotes around the parts that need them.
std::string toml_key(const std::string& key);

/// Throws InputError as "origin: message".
[[noreturn]] void refuse(const std::string& origin, const std::string& message);
[[noreturn]] void refuse_sweep_size(const std::string& origin, const std::string& key);

}  // namespace thermolearn

// Names and values as text: matching what users type, and writing it back.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "thermolearn/config.hpp"

namespace thermolearn {

/// Whether two names are equal but for letter case, and for '-' or ' ' in place of '_'.
bool same_name(std::string_view a, std::string_view b);

/// What follows "table." in a dotted key, if that is how it starts.
std::optional<std::string> name_under(std::string_view table, const std::string& key);

/// "Did you mean 'x'?" if a candidate is close to `name`, else a sentence that lists them all.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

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

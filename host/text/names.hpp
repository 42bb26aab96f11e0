// Matches the names that users type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace thermolearn {

/// Whether two names are equal but for letter case, and for '-' or ' ' in place of '_'.
bool same_name(std::string_view a, std::string_view b);

/// "Did you mean 'x'?" if a candidate is close to `name`, else a sentence that lists them all.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace thermolearn

#pragma once

#include <string>
#include <vector>

#include "thermolearn/result.hpp"

namespace thermolearn::cli {

/// The last record for a reader: value ± error, theory and their distance. One point gets a row for each
/// observable, and a sweep a row for each point. `wanted` may be empty for the usual choice, or {"all"}.
std::string format_table(const Result& result, const std::vector<std::string>& wanted);

}  // namespace thermolearn::cli

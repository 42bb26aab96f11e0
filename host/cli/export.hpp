// Results as text for other programs.
#pragma once

#include <ostream>

#include "thermolearn/result.hpp"

namespace thermolearn::cli {

/// A row for each sweep point and record, with every variable that has no further dimension.
void write_csv(const Result& result, std::ostream& out);

/// Everything, in the layout of xarray's Dataset.to_dict. Numbers that are not finite become null.
void write_json(const Result& result, std::ostream& out);

}  // namespace thermolearn::cli

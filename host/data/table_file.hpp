// Tables in the user's files. docs/data.md says what is accepted.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "thermolearn/table.hpp"

namespace thermolearn {

struct TableFile {
  Table table;
  /// If the labels are words: those for which the numbers 0 and 1 stand, in lower case and in order.
  std::vector<std::string> classes{};
};

/// The column of a data set that may hold words: a name, a number from 1, or empty for the last. A matrix has
/// none.
using LabelColumn = std::optional<std::string>;

/// Text or HDF5. These throw InputError, without naming the file.
TableFile read_table(const std::filesystem::path& path, const LabelColumn& label);
TableFile read_text_table(const std::filesystem::path& path, const LabelColumn& label);

std::size_t position_of(const std::string& label, const std::vector<std::string>& names, std::size_t columns);

}  // namespace thermolearn

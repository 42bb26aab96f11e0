#include "config/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/limits.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {

std::optional<std::string> name_under(std::string_view table, const std::string& key) {
  if (key.size() <= table.size() || key[table.size()] != '.' ||
      !same_name(key.substr(0, table.size()), table))
    return std::nullopt;
  return key.substr(table.size() + 1);
}

std::string toml_key(const std::string& key) {
  const std::string part = key.substr(0, key.find('.'));
  const bool bare = std::ranges::all_of(part, [](unsigned char letter) { return letter < 0x80; });
  return (bare ? part : '"' + part + '"') + (part == key ? "" : '.' + toml_key(key.substr(part.size() + 1)));
}

std::string to_toml(const Value& value) {
  if (const auto* table = std::get_if<Table>(&value)) {
    if (table->numbers().size() > kMaxListedNumbers || !table->column_names().empty())
      return fmt::format("\"{} of {} x {}, hash {}\"", kUnlistedTable, table->rows(), table->columns(),
                         table->hash());
    std::vector<std::string> rows(table->rows());
    for (std::size_t row = 0; row < rows.size(); ++row)
      rows[row] = fmt::format("[{}]", fmt::join(table->row(row), ", "));
    return fmt::format("[{}]", fmt::join(rows, ", "));
  }
  if (const auto* list = std::get_if<std::vector<double>>(&value))
    return fmt::format("[{}]", fmt::join(*list, ", "));
  if (const auto* words = std::get_if<std::vector<std::string>>(&value))
    return fmt::format("[{:?}]", fmt::join(*words, ", "));
  if (const auto* text = std::get_if<std::string>(&value)) return fmt::format("{:?}", *text);
  if (const auto* flag = std::get_if<bool>(&value)) return fmt::format("{}", *flag);
  if (const auto* count = std::get_if<std::int64_t>(&value)) return fmt::format("{}", *count);
  return fmt::format("{}", std::get<double>(value));
}

void refuse(const std::string& origin, const std::string& message) {
  throw InputError(origin.empty() ? message : origin + ": " + message);
}

void refuse_sweep_size(const std::string& origin, const std::string& key) {
  refuse(
      origin,
      fmt::format("with '{}' the sweep has over {} points, too many to hold in memory. Sweep fewer values.",
                  key, kMaxSweepPoints));
}

}  // namespace thermolearn

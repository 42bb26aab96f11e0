#include "cli/export.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "cli/grid.hpp"

namespace thermolearn::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Quotes text where CSV needs it, and keeps a spreadsheet from taking it for a formula.
std::string csv_text(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return '"' + boost::algorithm::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string csv_cell(const Grid& grid, const Variable& variable, std::size_t row) {
  if (const auto* flags = std::get_if<std::vector<std::int8_t>>(&variable.values)) {
    const auto flag = static_cast<std::uint8_t>((*flags)[grid.index(variable, row)]);
    if (flag < std::size(kStatusNames)) return std::string(kStatusNames[flag]);
  }
  const std::string text = grid.text(variable, row);
  if (std::holds_alternative<std::vector<std::string>>(variable.values)) return csv_text(text);
  return text.ends_with("nan") ? "" : text;
}

Json to_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& attribute : attributes)
    std::visit([&](const auto& value) { object[attribute.first] = value; }, attribute.second);
  return object;
}

/// Folds the flat values into nested lists, innermost dimension first.
Json nested_values(const Result& result, const Variable& variable) {
  Json items = std::visit([](const auto& values) { return Json(values); }, variable.values);
  for (auto dimension = variable.dimensions.rbegin(); dimension != variable.dimensions.rend(); ++dimension) {
    const std::size_t length = result.at(*dimension).size();
    Json rows = Json::array();
    for (std::size_t i = 0; i < items.size(); ++i) rows[i / length].push_back(std::move(items[i]));
    items = std::move(rows);
  }
  return std::move(items[0]);
}

}  // namespace

void write_csv(const Result& result, std::ostream& out) {
  const Grid grid(result);
  std::vector<const Variable*> columns;
  std::vector<std::string> line;
  for (const Variable& variable : result.variables) {
    if (!grid.covers(variable)) continue;
    columns.push_back(&variable);
    line.push_back(csv_text(variable.name));
  }
  out << fmt::format("{}\n", fmt::join(line, ","));
  for (std::size_t row = 0; row < grid.points() * grid.records(); ++row) {
    if (!grid.has_row(row)) continue;
    for (std::size_t column = 0; column < columns.size(); ++column)
      line[column] = csv_cell(grid, *columns[column], row);
    out << fmt::format("{}\n", fmt::join(line, ","));
  }
}

void write_json(const Result& result, std::ostream& out) {
  Json document{{"attrs", to_json(result.attributes)},
                {"dims", Json::object()},
                {"coords", Json::object()},
                {"data_vars", Json::object()}};
  for (const Variable& variable : result.variables) {
    if (variable.is_coordinate()) document["dims"][variable.name] = variable.size();
    document[variable.is_coordinate() || variable.name == "time" ? "coords" : "data_vars"][variable.name] = {
        {"dims", variable.dimensions},
        {"attrs", to_json(variable.attributes)},
        {"data", nested_values(result, variable)}};
  }
  out << document << '\n';
}

}  // namespace thermolearn::cli

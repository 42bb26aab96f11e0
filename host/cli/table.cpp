#include "cli/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/grid.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn::cli {
namespace {

using Row = std::vector<std::string>;

std::size_t display_width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

/// Numbers are aligned to the right, after `labels` columns that are aligned to the left.
std::string aligned(const std::vector<Row>& rows, std::size_t labels) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], display_width(row[column]));
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - display_width(row[column]), ' ');
      text += (column < labels ? row[column] + padding : padding + row[column]) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

/// As many digits as two of the error.
std::string rounded_like(double value, double error) {
  if (std::isnan(value)) return "-";
  if (!(error > 0 && std::isfinite(error))) return fmt::format("{:.7g}", value);
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(error)));
  if (decimals >= 0 && decimals <= 9) return fmt::format("{:.{}f}", value, decimals);
  const int digits = value == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value)))) + decimals;
  return fmt::format("{:.{}e}", value, std::clamp(digits, 0, 15));
}

Row headings(const Result& result, const std::string& name, const std::string& title) {
  return result.find(name) != nullptr ? Row{title, "theory", "distance"} : Row{title};
}

Row cells(const Result& result, const std::string& name, std::size_t row) {
  const double theory = result.numbers(name + "_theory").at(row);
  if (result.find(name) == nullptr) return {rounded_like(theory, 0)};

  const double value = result.numbers(name).at(row);
  const double error = result.numbers(name + "_stderr").at(row);
  const std::string number = rounded_like(value, error);
  const std::string distance =
      error > 0 && !std::isnan(theory) ? fmt::format("{:+.1f}σ", (value - theory) / error) : "";
  Row with_error{fmt::format("{} ± {}", number, rounded_like(error, error)), rounded_like(theory, error),
                 distance};
  switch (result.status(name, row)) {
    case Status::ok: return with_error;
    case Status::doubtful: return {"(doubtful) " + with_error[0], with_error[1], distance};
    case Status::step_biased: return {"(step bias) " + with_error[0], with_error[1], distance};
    case Status::no_error_bar: return {"(no error bar) " + number, with_error[1], ""};
    case Status::diverges:
      return {std::isnan(value) ? "diverges" : "(diverges) " + with_error[0], with_error[1], ""};
    case Status::not_converged: return {"not converged", with_error[1], ""};
    case Status::not_resolved: return {"not resolved", with_error[1], ""};
    default: return {"undefined", with_error[1], ""};
  }
}

void append(Row& row, const Row& more) { row.insert(row.end(), more.begin(), more.end()); }

bool has_step_bias(const Result& result, const std::string& name) {
  return result.find(name + "_step_bias") != nullptr;
}

std::string step_bias_cell(const Result& result, const std::string& name, std::size_t row) {
  if (!has_step_bias(result, name)) return "";
  const double bias = result.numbers(name + "_step_bias").at(row);
  const double error = result.numbers(name + "_step_bias_stderr").at(row);
  if (std::isnan(bias)) return "";
  return std::isnan(error) ? fmt::format("{:.2g}", bias)
                           : fmt::format("{} ± {}", rounded_like(bias, error), rounded_like(error, error));
}

/// For a run that was interrupted.
std::string caveat(const Result& result) {
  const auto complete = result.attributes.find("complete");
  if (complete == result.attributes.end() || complete->second != Attribute(std::int64_t{0})) return "";
  return "This run is not complete: trajectories_done says what each record holds. Continue it with "
         "--resume.\n";
}

/// For the result of an optimization.
std::string gain(const Result& result) {
  if (!result.attributes.contains("goal")) return "";
  const auto text = [&](const char* name) { return std::get<std::string>(result.attributes.at(name)); };
  const std::string name = text("goal").substr(text("goal").find(' ') + 1);
  std::vector<Row> rows{{text("goal"), "value ± error", "theory"}};
  for (const auto& [label, variable] :
       {std::pair("optimized", name), std::pair("unoptimized", name + "_unoptimized")}) {
    if (result.find(variable) == nullptr) return "";
    const double error = result.numbers(variable + "_stderr").back();
    rows.push_back({label,
                    fmt::format("{} ± {}", rounded_like(result.numbers(variable).back(), error),
                                rounded_like(error, error)),
                    rounded_like(result.numbers(variable + "_theory").back(), 0)});
  }
  return fmt::format("\n{}\n{} = \"{}\"\n", aligned(rows, 1), text("control"), text("optimal_control"));
}

/// Landmarks of the theory, and the health of a sampler.
std::string extras(const Result& result, const Grid& grid) {
  if (!result.attributes.contains("table_extras")) return "";
  const std::vector<std::string> names = result.names("table_extras");
  std::vector<Row> rows{grid.swept()};
  append(rows.back(), names);
  for (std::size_t point = 0; point < grid.points(); ++point) {
    const std::size_t row = grid.last_row(point);
    Row& line = rows.emplace_back();
    for (const std::string& key : grid.swept()) line.push_back(grid.text(result.at(key), row));
    for (const std::string& name : names) line.push_back(rounded_like(result.numbers(name).at(row), 0));
  }
  return "\n" + aligned(rows, grid.swept().size());
}

std::string point_table(const Result& result, const Grid& grid, const std::vector<std::string>& names) {
  const std::size_t row = grid.last_row(0);
  std::vector<Row> rows{{fmt::format("at time {:.10g}", result.numbers("time_reached")[row])}};
  append(rows.back(),
         headings(result, names.front(), result.find(names.front()) != nullptr ? "value ± error" : "theory"));
  const bool biases =
      std::ranges::any_of(names, [&](const std::string& name) { return has_step_bias(result, name); });
  if (biases) rows.back().emplace_back("step bias");
  for (const std::string& name : names) {
    append(rows.emplace_back(Row{name}), cells(result, name, row));
    if (biases) rows.back().push_back(step_bias_cell(result, name, row));
  }
  return aligned(rows, 1);
}

std::string sweep_table(const Result& result, const Grid& grid, const std::vector<std::string>& names) {
  std::vector<Row> rows{grid.swept()};
  rows.back().emplace_back("time");
  for (const std::string& name : names) {
    append(rows.back(), headings(result, name, name));
    if (has_step_bias(result, name)) rows.back().emplace_back("step bias");
  }
  for (std::size_t point = 0; point < grid.points(); ++point) {
    const std::size_t row = grid.last_row(point);
    Row& line = rows.emplace_back();
    for (const std::string& key : grid.swept()) line.push_back(grid.text(result.at(key), row));
    line.push_back(fmt::format("{:.10g}", result.numbers("time_reached")[row]));
    for (const std::string& name : names) {
      append(line, cells(result, name, row));
      if (has_step_bias(result, name)) line.push_back(step_bias_cell(result, name, row));
    }
  }
  return aligned(rows, grid.swept().size() + 1);
}

}  // namespace

std::string format_table(const Result& result, const std::vector<std::string>& wanted) {
  const Grid grid(result);
  const std::vector<std::string> all = result.names("observables");
  std::vector<std::string> names = wanted;
  if (wanted.empty()) names = grid.points() == 1 ? all : result.names("headline_observables");
  if (wanted == Row{"all"}) names = all;
  for (const std::string& name : names) {
    if (std::ranges::count(all, name) > 0) continue;
    throw InputError(fmt::format("the result has no observable '{}'. Use all, or some of: {}.", name,
                                 fmt::join(all, ", ")));
  }
  if (names.empty()) return "";
  if (grid.points() == 1)
    return point_table(result, grid, names) + extras(result, grid) + gain(result) + caveat(result);

  constexpr std::ptrdiff_t kObservablesAcross = 3;
  std::string text;
  for (auto first = names.begin(); first != names.end();) {
    const auto end = first + std::min(kObservablesAcross, names.end() - first);
    text += (text.empty() ? "" : "\n") + sweep_table(result, grid, {first, end});
    first = end;
  }
  return text + extras(result, grid) + caveat(result);
}

}  // namespace thermolearn::cli

#include "config/parameter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <optional>

#include "config/limits.hpp"
#include "config/text.hpp"

namespace thermolearn {
namespace {

std::optional<double> as_number(const Value& value) {
  if (const auto* count = std::get_if<std::int64_t>(&value)) return static_cast<double>(*count);
  if (const auto* number = std::get_if<double>(&value)) return *number + 0.0;  // turns -0 into 0
  return std::nullopt;
}

bool within(const Bounds& bounds, double number) {
  return (bounds.above_lowest ? number > bounds.lowest : number >= bounds.lowest) && number <= bounds.highest;
}

std::string in_words(const Bounds& bounds) {
  if (bounds.lowest == kAnyNumber.lowest) return "of either sign";
  if (bounds.highest < Bounds{}.highest) return fmt::format("from {} to {}", bounds.lowest, bounds.highest);
  return fmt::format("{} {}", bounds.above_lowest ? "above" : "of at least", bounds.lowest);
}

std::string what_is_wanted(const Parameter& parameter) {
  const std::string range = in_words(parameter.bounds);
  switch (parameter.kind) {
    case Kind::number:
      return fmt::format("a {}number {}", std::isinf(parameter.bounds.highest) ? "" : "finite ", range);
    case Kind::count: return "a whole number " + range;
    case Kind::choice: return fmt::format("one of {}", fmt::join(parameter.choices, ", "));
    case Kind::flag: return "true or false";
    case Kind::formula: return "a formula in quotes, or a finite number";
    case Kind::names: return "a list of names";
    case Kind::text: return "a name or a number";
    case Kind::table: return "a list of rows, or the name of a file";
    case Kind::list: return fmt::format("a list of finite numbers {}", range);
    case Kind::numbers: return fmt::format("a rising list of up to {} finite numbers {}", kMaxRecords, range);
  }
  return {};
}

std::optional<Value> as_count(const Parameter& parameter, const Value& value, bool may_round) {
  const auto number = as_number(value);
  if (!number || !within(parameter.bounds, *number)) return std::nullopt;
  if (std::holds_alternative<std::int64_t>(value)) return value;
  // A computed count, such as one from numpy.geomspace, may be off in its last digits.
  const bool whole = std::abs(*number - std::round(*number)) <= 1e-14 * *number;
  if (*number > 0x1p53 || !(whole || may_round)) return std::nullopt;
  return std::int64_t{std::llround(*number)};
}

std::optional<Value> as_list(const Parameter& parameter, const Value& value) {
  if (parameter.kind == Kind::list && as_number(value))
    return as_list(parameter, std::vector{*as_number(value)});
  const auto* list = std::get_if<std::vector<double>>(&value);
  if (list == nullptr || list->empty() || std::ssize(*list) > kMaxRecords) return std::nullopt;
  if (!std::ranges::all_of(*list, [&](double number) { return within(parameter.bounds, number); }))
    return std::nullopt;
  if (parameter.kind == Kind::numbers &&
      std::ranges::adjacent_find(*list, std::greater_equal<>()) != list->end())
    return std::nullopt;
  return value;
}

/// One word, or several with commas between, as a shell leaves of ["x", "y"].
std::optional<Value> as_names(const Value& value) {
  if (std::holds_alternative<std::vector<std::string>>(value)) return value;
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return std::nullopt;
  std::vector<std::string> names;
  boost::algorithm::split(names, *text, [](char letter) {
    return std::string_view("[], ").find(letter) != std::string_view::npos;
  });
  std::erase(names, "");
  return names;
}

/// A list of [time, value] stands for the formula that joins them.
Value as_formula(const Table& points, const Config::Entry& entry) {
  if (points.columns() != 2)
    refuse(entry.origin,
           fmt::format("each point of '{}' must be a pair of numbers: [time, value].", entry.key));
  return fmt::format("table(t, {})", fmt::join(points.numbers(), ", "));
}

/// A file's name becomes absolute, so that the stored config finds it from anywhere.
std::optional<Value> as_table(const Value& value, const Config::Entry& entry) {
  if (const auto* row = std::get_if<std::vector<double>>(&value)) return Table(row->size(), *row);
  if (std::holds_alternative<Table>(value)) return value;
  const auto* name = std::get_if<std::string>(&value);
  if (name == nullptr || name->empty()) return std::nullopt;
  if (name->starts_with(kUnlistedTable))
    refuse(entry.origin,
           fmt::format("'{}' was an array, which a result does not store. Give it again.", entry.key));
  return std::filesystem::absolute(entry.folder / *name).string();
}

std::optional<Value> converted(const Parameter& parameter, const Value& value, const Config::Entry& entry) {
  const auto* word = std::get_if<std::string>(&value);
  switch (parameter.kind) {
    case Kind::number: {
      const auto* automatic = std::get_if<std::string>(&parameter.default_value);
      if (word != nullptr && automatic != nullptr && !entry.swept && same_name(*word, *automatic))
        return *automatic;
      const auto number = as_number(value);
      return number && within(parameter.bounds, *number) ? std::optional<Value>(*number) : std::nullopt;
    }
    case Kind::count: return as_count(parameter, value, !entry.range.empty());
    case Kind::choice:
      for (const std::string& choice : parameter.choices) {
        if (word != nullptr && same_name(*word, choice)) return choice;
      }
      if (!parameter.or_formula) return std::nullopt;
      return word != nullptr    ? std::optional(value)
             : as_number(value) ? std::optional<Value>(to_toml(value))
                                : std::nullopt;
    case Kind::formula: {
      if (const auto* points = std::get_if<Table>(&value)) return as_formula(*points, entry);
      const auto number = as_number(value);
      return word != nullptr                    ? std::optional(value)
             : number && std::isfinite(*number) ? std::optional<Value>(*number)
                                                : std::nullopt;
    }
    case Kind::names: return as_names(value);
    case Kind::flag:
      if (word != nullptr && (same_name(*word, "true") || same_name(*word, "false")))
        return same_name(*word, "true");
      return std::holds_alternative<bool>(value) ? std::optional(value) : std::nullopt;
    case Kind::numbers:
    case Kind::list: return as_list(parameter, value);
    case Kind::text:
      if (word != nullptr) return value;
      return as_number(value) ? std::optional<Value>(to_toml(value)) : std::nullopt;
    case Kind::table: return as_table(value, entry);
  }
  return std::nullopt;
}

std::string remedy(const Parameter& parameter, const Value& value, const Config::Entry& entry) {
  if (parameter.kind < Kind::numbers && !entry.swept &&
      (std::holds_alternative<std::vector<double>>(value) ||
       std::holds_alternative<std::vector<std::string>>(value))) {
    return "To try several values, sweep it.";
  }
  const bool text_for_number = std::holds_alternative<std::string>(value) && parameter.choices.empty() &&
                               parameter.kind != Kind::flag && parameter.kind != Kind::table;
  return fmt::format("{}For example: {} = {}",
                     text_for_number ? "Numbers take a decimal point and no quotes. " : "", parameter.name,
                     to_toml(parameter.default_value));
}

}  // namespace

Value Parameter::checked(const Value& value, const Config::Entry& entry) const {
  if (auto result = converted(*this, value, entry)) return *result;
  refuse(entry.origin, fmt::format("{} must be {}, not {:.60}. {}", name, what_is_wanted(*this),
                                   to_toml(value), remedy(*this, value, entry)));
}

std::string commented_defaults(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters) {
    std::string comment = parameter.help;
    if (!parameter.instead_of.empty()) comment += ", instead of " + parameter.instead_of;
    if (!parameter.choices.empty()) comment += fmt::format(": {}", fmt::join(parameter.choices, ", "));
    if (parameter.or_formula) comment += ", or a formula";
    const std::string line = fmt::format("{}{} = {}", parameter.has_default() ? "" : "# ", parameter.name,
                                         to_toml(parameter.default_value));
    text += fmt::format("{:<26} # {}\n", line, comment);
  }
  return text;
}

}  // namespace thermolearn

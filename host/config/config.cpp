// Reads TOML files and command-line assignments into a Config. It knows no keys but `model` and `sweep`.
#include "thermolearn/config.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <optional>

#include "config/limits.hpp"
#include "config/text.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

double to_number(const toml::node& node) {
  return node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.as_floating_point()->get();
}

Table to_table(const toml::array& rows, const Config::Entry& entry) {
  const std::size_t columns = rows.front().as_array()->size();
  std::vector<double> numbers;
  for (std::size_t index = 1; const toml::node& node : rows) {
    const toml::array& row = *node.as_array();
    if (row.size() != columns ||
        !std::all_of(row.begin(), row.end(), [](const auto& item) { return item.is_number(); }))
      refuse(entry.origin, fmt::format("row {} of '{}' must be a list of {} numbers, like the first.", index,
                                       entry.key, columns));
    for (const toml::node& item : row) numbers.push_back(to_number(item));
    ++index;
  }
  if (numbers.size() > kMaxListedNumbers) {
    refuse(entry.origin, fmt::format("'{}' lists over {} numbers. Put them in a CSV file, and give its name.",
                                     entry.key, kMaxListedNumbers));
  }
  try {
    return {columns, std::move(numbers)};
  } catch (const InputError& error) {
    refuse(entry.origin, fmt::format("in '{}', {}", entry.key, error.what()));
  }
}

Value to_value(const toml::node& node, const Config::Entry& entry) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* count = node.as_integer()) return count->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* text = node.as_string()) return text->get();
  if (node.is_table()) {
    refuse(
        entry.origin,
        fmt::format("'{}' is a table. Write keys as KEY = VALUE above any table, and ranges under [sweep].",
                    entry.key));
  }
  const auto* array = node.as_array();
  if (array != nullptr && array->is_homogeneous(toml::node_type::string)) {
    std::vector<std::string> words;
    for (const toml::node& item : *array) words.push_back(item.as_string()->get());
    return words;
  }
  if (array != nullptr && array->is_homogeneous(toml::node_type::array)) return to_table(*array, entry);
  if (array == nullptr ||
      !std::all_of(array->begin(), array->end(), [](const auto& item) { return item.is_number(); })) {
    refuse(entry.origin,
           fmt::format("'{}' must be a number, a word or a list of numbers. To try several values, sweep it.",
                       entry.key));
  }
  std::vector<double> numbers;
  for (const toml::node& item : *array) numbers.push_back(to_number(item));
  return numbers;
}

/// Of the grid that the other keys' sweeps span.
double points_beside(const std::vector<Config::Entry>& entries, const std::string& key) {
  double points = 1;
  for (const Config::Entry& entry : entries)
    points *= same_name(entry.key, key) ? 1 : static_cast<double>(entry.values.size());
  return points;
}

void fill_range(Config::Entry& entry, double from, double to, double points, bool geometric,
                double other_points) {
  if (!std::isfinite(from) || !std::isfinite(to))
    refuse(entry.origin, fmt::format("the range of '{}' needs finite ends.", entry.key));
  if (!(points >= 2 && points <= kMaxSweepPoints) || points != std::floor(points)) {
    refuse(entry.origin, fmt::format("the range of '{}' has {} points. Give a whole number from 2 to {}.",
                                     entry.key, points, kMaxSweepPoints));
  }
  if (points * other_points > kMaxSweepPoints) refuse_sweep_size(entry.origin, entry.key);
  entry.values.reserve(static_cast<std::size_t>(points));
  if (geometric && !(from > 0 && to > 0))
    refuse(entry.origin, fmt::format("the geometric range of '{}' needs positive ends.", entry.key));
  entry.range = fmt::format("{{ from = {}, to = {}, points = {}, log = {} }}", from, to, points, geometric);
  for (int i = 0; i < points; ++i) {
    const double share = i / (points - 1);
    const double exact =
        geometric ? std::exp(std::lerp(std::log(from), std::log(to), share)) : std::lerp(from, to, share);
    // Rounded, so that a coordinate reads 0.3 and not 0.30000000000000004.
    entry.values.emplace_back(std::strtod(fmt::format("{:.14g}", exact).c_str(), nullptr));
  }
}

void read_range(Config::Entry& entry, const toml::table& range, double other_points) {
  const std::size_t known = range.contains("log") ? 4 : 3;
  if (!range["from"].is_number() || !range["to"].is_number() || !range["points"].is_number() ||
      range.size() != known || (known == 4 && !range["log"].is_boolean())) {
    refuse(entry.origin, fmt::format("write the range as {} = {{ from = 1, to = 10, points = 20 }}, with log "
                                     "= true for a geometric one.",
                                     entry.key));
  }
  fill_range(entry, to_number(range.at("from")), to_number(range.at("to")), to_number(range.at("points")),
             range["log"].value_or(false), other_points);
}

void read_sweep(Config::Entry& entry, const toml::node& node, double other_points) {
  entry.swept = true;
  if (const auto* range = node.as_table()) return read_range(entry, *range, other_points);
  if (!node.is_array()) {
    refuse(
        entry.origin,
        fmt::format(
            "'{}' is under [sweep], so it needs a list or a range. To set one value, move it above [sweep].",
            entry.key));
  }
  for (const toml::node& item : *node.as_array()) entry.values.push_back(to_value(item, entry));
}

/// A table's entries in the order written; toml++ keeps them sorted by name.
auto in_written_order(const toml::table& table) {
  std::vector<std::pair<std::string, const toml::node*>> entries;
  for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
  std::ranges::sort(entries, [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  return entries;
}

/// Calls visit(dotted key, node) for what a table holds, and for anything else with itself. A
/// range counts as one thing.
template <class Visit>
void flatten(const std::string& key, const toml::node& node, const Visit& visit) {
  const toml::table* table = node.as_table();
  if (table == nullptr || table->contains("from") || table->contains("points")) return visit(key, node);
  for (const auto& [inner, item] : in_written_order(*table))
    flatten(key.empty() ? inner : fmt::format("{}.{}", key, inner), *item, visit);
}

/// toml++ limits nested brackets, but follows a dotted key to any depth and would overflow the stack.
void refuse_deep_keys(std::string_view text, const std::string& origin) {
  constexpr int kMaxDots = 200;
  int dots = 0;
  int line = 1;
  // A formula's decimal points nest nothing, but strings of several lines are not followed here.
  const bool follows_strings =
      text.find(R"(""")") == std::string_view::npos && text.find("'''") == std::string_view::npos;
  char quote = 0;
  bool escaped = false;
  for (const char letter : text) {
    if (letter == '\n' || (letter == quote && !escaped)) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
    escaped = !escaped && quote == '"' && letter == '\\';
    if (letter == '\n' || (letter == ',' && quote == 0)) dots = 0;
    line += letter == '\n' ? 1 : 0;
    if (letter == '.' && (quote == 0 || !follows_strings) && ++dots > kMaxDots)
      refuse(fmt::format("{}:{}", origin, line), fmt::format("a key may nest at most {} deep.", kMaxDots));
  }
}

Value parse_value(std::string text, const Config::Entry& entry) {
  boost::algorithm::trim(text);
  if (text.starts_with('[')) refuse_deep_keys(text, entry.key);
  if (text.find('\n') != std::string::npos) return text;
  try {
    const toml::table table = toml::parse("value = " + text);
    if (table.size() == 1) return to_value(table.at("value"), entry);
  } catch (const toml::parse_error&) {
    // TOML wants a digit on each side of the point, but people type .5 and 2. too.
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    if (!text.empty() && *end == '\0') return number;
  }
  return text;
}

/// Splits at separators outside brackets and quotes.
std::vector<std::string> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char quote = 0;
  for (const char letter : text) {
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == '(' || letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --depth;
    } else if (letter == separator && depth == 0) {
      parts.emplace_back();
      continue;
    }
    parts.back() += letter;
  }
  return parts;
}

std::pair<Config::Entry, std::string> split_assignment(std::string_view flag, std::string_view assignment,
                                                       std::string_view example) {
  Config::Entry entry;
  entry.origin = fmt::format("{} {:.60}", flag, assignment);
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    refuse(entry.origin, fmt::format("there is no '='. Write it like {} {}", flag, example));
  entry.key = boost::algorithm::trim_copy(std::string(assignment.substr(0, equals)));
  return {entry, std::string(assignment.substr(equals + 1))};
}

void parse_range(Config::Entry& entry, const std::vector<std::string>& parts, double other_points) {
  const auto number = [&](std::size_t index) {
    const Value value = index < parts.size() ? parse_value(parts[index], entry) : Value{};
    if (const auto* count = std::get_if<std::int64_t>(&value)) return static_cast<double>(*count);
    if (!std::holds_alternative<double>(value))
      refuse(entry.origin, "write a range as FROM:TO:POINTS, or FROM:TO:POINTS:log.");
    return std::get<double>(value);
  };
  const bool geometric = parts.size() == 4 && same_name(parts[3], "log");
  if (parts.size() > 3 && !geometric) refuse(entry.origin, "only :log may follow FROM:TO:POINTS.");
  fill_range(entry, number(0), number(1), number(2), geometric, other_points);
}

toml::table parse_document(std::string_view text, const std::string& source_name) {
  if (std::ssize(text) > kMaxConfigBytes)
    refuse(source_name,
           fmt::format("a config may have at most {} bytes. Is this the right file?", kMaxConfigBytes));
  if (text.find('\0') != std::string_view::npos)
    refuse(source_name, "this is not UTF-8 text. If it is a config, save it as UTF-8.");
  refuse_deep_keys(text, source_name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse(
        fmt::format("{}:{}", source_name, error.source().begin.line),
        fmt::format("this is not valid TOML. {}. Lines look like rule = \"hebbian\" or dt = 0.002, in UTF-8.",
                    error.description()));
  }
}

}  // namespace

Config::Config(std::string model, std::string origin)
    : model_(std::move(model)), model_origin_(std::move(origin)) {}

Config Config::from_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxConfigBytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad())
    refuse(path.string(),
           fmt::format("cannot read this config: {}.", std::generic_category().message(errno)));
  text.resize(file.gcount());
  Config config = from_toml(text, path.string());
  for (Entry& entry : config.entries_) entry.folder = path.parent_path();
  return config;
}

Config Config::from_toml(std::string_view text, const std::string& source_name) {
  const toml::table document = parse_document(text, source_name);
  const auto entry_for = [&](const std::string& key, const toml::node& node) {
    Entry entry;
    entry.key = key;
    entry.from_file = true;
    entry.origin = fmt::format("{}:{}", source_name, node.source().begin.line);
    return entry;
  };

  Config config("");
  std::vector<Entry> sweeps;
  for (const auto& [key, node] : in_written_order(document)) {
    Entry entry = entry_for(key, *node);
    if (same_name(key, "model")) {
      if (!node->is_string() || !config.model_.empty())
        refuse(entry.origin, "give one model, as in model = \"single-weight\".");
      config.model_ = node->as_string()->get();
      config.model_origin_ = entry.origin;
    } else if (same_name(key, "sweep") && node->is_table()) {
      for (const auto& [outer_key, outer] : in_written_order(*node->as_table())) {
        flatten(outer_key, *outer, [&](const std::string& swept_key, const toml::node& values) {
          const double other_points = points_beside(sweeps, swept_key);
          read_sweep(sweeps.emplace_back(entry_for(swept_key, values)), values, other_points);
          if (sweeps.size() > kMaxSweptKeys)
            refuse(sweeps.back().origin, fmt::format("at most {} keys can be swept.", kMaxSweptKeys));
        });
      }
    } else {
      flatten(key, *node, [&](const std::string& dotted_key, const toml::node& value) {
        Entry setting = entry_for(dotted_key, value);
        setting.values = {to_value(value, setting)};
        config.add(std::move(setting));
      });
    }
  }
  if (config.model_.empty())
    refuse(source_name, "no model is named. Start the file with a line like model = \"single-weight\".");
  for (Entry& entry : sweeps) config.add(std::move(entry));
  return config;
}

Config& Config::add(Entry entry) {
  const auto earlier =
      std::ranges::find_if(entries_, [&](const Entry& other) { return same_name(other.key, entry.key); });
  if (earlier != entries_.end()) {
    if (entry.from_file && earlier->swept == entry.swept) {
      refuse(entry.origin,
             fmt::format("'{}' is already given at {}. Remove one of them.", entry.key, earlier->origin));
    }
    entries_.erase(earlier);
  }
  if (entries_.size() == kMaxKeys)
    refuse(entry.origin, fmt::format("a config may have at most {} keys.", kMaxKeys));
  entries_.push_back(std::move(entry));
  return *this;
}

Config& Config::set(std::string key, Value value) {
  Entry entry;
  entry.key = std::move(key);
  entry.values = {std::move(value)};
  return add(std::move(entry));
}

Config& Config::sweep(std::string key, std::vector<Value> values) {
  Entry entry;
  entry.key = std::move(key);
  entry.values = std::move(values);
  entry.swept = true;
  return add(std::move(entry));
}

Config& Config::parse_set(std::string_view assignment) {
  auto [entry, text] = split_assignment("--set", assignment, "temperature=0.5");
  if (!boost::algorithm::trim_copy(text).starts_with('{')) {
    entry.values = {parse_value(text, entry)};
    return add(std::move(entry));
  }
  flatten(entry.key, parse_document("table = " + text, entry.origin).at("table"),
          [&, outer = entry](const std::string& key, const toml::node& value) {
            Entry setting = outer;
            setting.key = key;
            setting.values = {to_value(value, setting)};
            add(std::move(setting));
          });
  return *this;
}

Config& Config::parse_sweep(std::string_view assignment) {
  auto [entry, text] = split_assignment("--sweep", assignment, "learning_rate=1,2,4");
  entry.swept = true;
  if (boost::algorithm::trim_copy(text).starts_with('{')) {
    const toml::table document = parse_document("range = " + text, entry.origin);
    read_sweep(entry, document.at("range"), points_beside(entries_, entry.key));
  } else if (const auto parts = split_outside_brackets(text, ':'); parts.size() > 1) {
    parse_range(entry, parts, points_beside(entries_, entry.key));
  } else {
    for (const std::string& item : split_outside_brackets(text, ','))
      entry.values.push_back(parse_value(item, entry));
  }
  return add(std::move(entry));
}

}  // namespace thermolearn

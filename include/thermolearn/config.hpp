#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "thermolearn/table.hpp"

namespace thermolearn {

using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<double>,
                           std::vector<std::string>, Table>;

/// What to simulate: a model, and the keys that differ from its defaults. A key inside a table has a dot, as
/// in "constants.k". Keys and values are checked against the model when the config is used. Everything here
/// throws InputError on bad input.
class Config {
 public:
  struct Entry {
    std::string key;
    std::vector<Value> values;  // one, unless swept
    bool swept = false;
    std::string range;             // as TOML, if the values fill one
    bool from_file = false;        // later settings may replace it
    std::string origin;            // where the user wrote it, for messages
    std::filesystem::path folder;  // of the config file; a data file's name starts from there
  };

  explicit Config(std::string model, std::string origin = "");
  static Config from_file(const std::filesystem::path& path);
  static Config from_toml(std::string_view text, const std::string& source_name = "config");

  /// Each of these replaces any earlier setting or sweep of its key.
  Config& set(std::string key, Value value);
  Config& sweep(std::string key, std::vector<Value> values);
  /// "KEY=VALUE". The value is read as TOML if it parses, else as a string.
  Config& parse_set(std::string_view assignment);
  /// "KEY=A,B,C", "KEY=FROM:TO:POINTS[:log]", or "KEY={ from = ... }" as in a file.
  Config& parse_sweep(std::string_view assignment);

  [[nodiscard]] const std::string& model() const { return model_; }
  [[nodiscard]] const std::string& model_origin() const { return model_origin_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  Config& add(Entry entry);

  std::string model_;
  std::string model_origin_;
  std::vector<Entry> entries_;
};

}  // namespace thermolearn

// A config checked against its model's keys: a grid of points, each with a value for every key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/parameter.hpp"
#include "formula/parser.hpp"

namespace thermolearn {

class Settings;

/// The table in which a config declares its constants.
inline constexpr std::string_view kConstants = "constants";

class Sweep {
 public:
  struct Key {
    Parameter parameter;
    std::vector<Value> values;  // none for an unset key, one unless swept
    std::string origin{};
    std::string range{};
    bool given = false;
    bool from_file = false;
    std::size_t stride = 0;  // points between two of its values; 0 unless swept
  };

  Sweep(const Config& config, const std::vector<Parameter>& parameters);

  [[nodiscard]] std::size_t points() const { return points_; }
  /// The last axis varies fastest.
  [[nodiscard]] Settings point(std::size_t index) const;
  /// The swept keys, in the order given.
  [[nodiscard]] std::vector<const Key*> axes() const;
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  [[nodiscard]] const Key& key(std::string_view name) const;
  /// The name of the key that gives the length of the run.
  [[nodiscard]] const std::string& clock() const;

  /// Every key with its value, as TOML that gives this sweep again.
  [[nodiscard]] std::string to_toml() const;

 private:
  void read(const Config::Entry& entry);
  void settle_alternatives();
  [[nodiscard]] std::size_t position(std::string_view name) const;

  std::vector<Key> keys_;
  std::vector<std::size_t> axes_;
  std::size_t points_ = 1;
};

/// The keys' values at one point of a sweep, which must outlive it.
class Settings {
 public:
  Settings(const Sweep& sweep, std::size_t index) : sweep_(&sweep), index_(index) {}

  /// Whether the model has such a key, in this config.
  [[nodiscard]] bool declares(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return !sweep_->key(key).values.empty(); }
  /// Whether the model has this key, and it is a number rather than "auto".
  [[nodiscard]] bool is_number(std::string_view key) const {
    return declares(key) && has(key) && std::holds_alternative<double>(value(key));
  }
  [[nodiscard]] const std::string& clock() const { return sweep_->clock(); }
  [[nodiscard]] std::size_t values_of(std::string_view key) const { return sweep_->key(key).values.size(); }
  [[nodiscard]] bool given(std::string_view key) const { return sweep_->key(key).given; }
  [[nodiscard]] const Value& value(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const { return std::get<double>(value(key)); }
  [[nodiscard]] std::uint64_t count(std::string_view key) const { return std::get<std::int64_t>(value(key)); }
  /// A count, for arithmetic.
  [[nodiscard]] double amount(std::string_view key) const { return static_cast<double>(count(key)); }
  [[nodiscard]] const std::vector<double>& list(std::string_view key) const {
    return std::get<std::vector<double>>(value(key));
  }
  [[nodiscard]] bool flag(std::string_view key) const { return std::get<bool>(value(key)); }
  [[nodiscard]] const std::string& word(std::string_view key) const {
    return std::get<std::string>(value(key));
  }
  /// The position of a choice among its key's choices.
  [[nodiscard]] int choice(std::string_view key) const;

  /// Where the user wrote a key, for messages.
  [[nodiscard]] const std::string& origin(std::string_view key) const { return sweep_->key(key).origin; }

  /// A key's formula, in the user's constants and these further names. Throws InputError.
  [[nodiscard]] Expr formula(std::string_view key, Names names = {}) const;

  /// " (at learning_rate = 2, ramp_time = 1)" in a sweep, else nothing.
  [[nodiscard]] std::string where() const;
  /// Throws InputError, pointing at the place where `key` was set.
  [[noreturn]] void refuse(std::string_view key, const std::string& problem, const std::string& remedy) const;

  /// The seed, or without shared noise a hash of it and of every key that shapes the paths.
  [[nodiscard]] std::uint64_t noise_key() const;

 private:
  const Sweep* sweep_;
  std::size_t index_;
};

}  // namespace thermolearn

// The declaration of a key. Validation, help text and the stored config all come from it.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "thermolearn/config.hpp"

namespace thermolearn {

/// From `numbers` on, a key cannot be swept. Those must rise, and a `list` need not. A `table` may be a
/// file's name.
enum class Kind { number, count, choice, flag, formula, numbers, list, names, text, table };

/// Where a sweep of a key can be extrapolated to.
enum class Limit { none, infinity, zero_step };

struct Bounds {
  double lowest = 0;
  double highest = std::numeric_limits<double>::max();  // infinity admits inf itself
  bool above_lowest = false;
};

inline constexpr Bounds kPositive{.above_lowest = true};
inline constexpr Bounds kNotNegative{};
inline constexpr Bounds kAnyNumber{-std::numeric_limits<double>::max()};
inline constexpr Bounds kProbability{0, 1};

struct Parameter {
  std::string name;
  Kind kind = Kind::number;
  /// For a key without a default, only an example. A number may default to "auto".
  Value default_value;
  std::string help;
  std::string units = "1";
  std::string symbol{};  // LaTeX, for figures
  Bounds bounds{};
  std::vector<std::string> choices{};
  /// This key has no default, and setting it unsets the other.
  std::string instead_of{};
  /// Whether the key changes what happens to a trajectory, and not only what is recorded of it.
  bool shapes_paths = true;
  Limit limit = Limit::none;

  /// Anything but one of the choices is taken for a formula.
  bool or_formula = false;
  /// The user declared it, for formulas to use.
  bool constant = false;

  /// It has no default.
  bool optional = false;
  /// A key that, when it is set, leaves this one without a meaning.
  std::string unless{};
  /// It gives the length of the run: a time, or a count of whole steps.
  bool is_clock = false;

  [[nodiscard]] bool has_default() const { return !optional && instead_of.empty(); }
  /// The value in the type of its kind (double, int64, string, bool, list; a formula is a string or a
  /// double), or an InputError.
  [[nodiscard]] Value checked(const Value& value, const Config::Entry& entry) const;
};

/// The keys that every model has.
std::vector<Parameter> common_parameters(std::int64_t default_trajectories);

/// Default settings as commented TOML.
std::string commented_defaults(const std::vector<Parameter>& parameters);

}  // namespace thermolearn

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "thermolearn/errors.hpp"

namespace thermolearn {

inline constexpr std::int64_t kFormatVersion = 1;

/// How far an estimate can be trusted: the values of an `X_status` variable.
enum class Status : std::int8_t {
  ok,
  doubtful,
  not_converged,
  not_resolved,
  undefined,
  no_error_bar,
  diverges,
  step_biased
};

/// The names of the statuses, in order.
inline constexpr std::string_view kStatusNames[] = {"ok",           "doubtful",   "not_converged",
                                                    "not_resolved", "undefined",  "no_error_bar",
                                                    "diverges",     "step_biased"};

using Attribute = std::variant<std::string, std::int64_t, double, std::vector<std::int8_t>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// A named array, in row-major order. It is a coordinate if its only dimension has its own name.
struct Variable {
  using Values = std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::int8_t>,
                              std::vector<std::string>>;

  std::string name;
  std::vector<std::string> dimensions;
  Values values;
  Attributes attributes;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool is_coordinate() const { return dimensions.size() == 1 && dimensions.front() == name; }
};

/// What a result file holds; docs/results.md describes it. Every dimension has a coordinate.
struct Result {
  std::vector<Variable> variables;
  Attributes attributes;

  /// Null if there is none.
  [[nodiscard]] const Variable* find(std::string_view name) const;
  /// These throw InputError if there is none of that name and type.
  [[nodiscard]] const Variable& at(std::string_view name) const;
  [[nodiscard]] const std::vector<double>& numbers(std::string_view name) const;
  [[nodiscard]] Status status(std::string_view observable, std::size_t index) const;
  /// An attribute that lists names: "observables" or "headline_observables".
  [[nodiscard]] std::vector<std::string> names(std::string_view attribute) const;
};

/// A run finished, but its result could not be written.
struct Unsaved : RunError {
  Unsaved(const std::string& cause, Result unsaved)
      : RunError(cause), result(std::make_shared<Result>(std::move(unsaved))) {}
  std::shared_ptr<Result> result;
};

/// Throws InputError if `save` could not write there. Call it before a long run.
void check_output(const std::filesystem::path& path, bool overwrite = false);

/// Writes HDF5 that is also netCDF-4. The file appears whole or not at all.
void save(const Result& result, const std::filesystem::path& path, bool overwrite = false);

Result load(const std::filesystem::path& path);

}  // namespace thermolearn

#include "thermolearn/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

template <class T>
const std::vector<T>& values_of(const Variable& variable) {
  const auto* values = std::get_if<std::vector<T>>(&variable.values);
  if (values == nullptr)
    throw InputError(fmt::format("the result's '{}' has another type than expected.", variable.name));
  return *values;
}

}  // namespace

std::size_t Variable::size() const {
  return std::visit([](const auto& all) { return all.size(); }, values);
}

const Variable* Result::find(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

const Variable& Result::at(std::string_view name) const {
  const Variable* found = find(name);
  if (found == nullptr) throw InputError(fmt::format("the result has no variable '{}'.", name));
  return *found;
}

const std::vector<double>& Result::numbers(std::string_view name) const {
  return values_of<double>(at(name));
}

Status Result::status(std::string_view observable, std::size_t index) const {
  return static_cast<Status>(values_of<std::int8_t>(at(fmt::format("{}_status", observable))).at(index));
}

std::vector<std::string> Result::names(std::string_view attribute) const {
  const auto found = attributes.find(attribute);
  const auto* text = found == attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  if (text == nullptr) throw InputError(fmt::format("the result has no attribute '{}'.", attribute));
  std::istringstream words(*text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace thermolearn

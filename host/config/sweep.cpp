#include "config/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <stdexcept>

#include "config/limits.hpp"
#include "config/text.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

void refuse_repeats(const Sweep::Key& key) {
  std::vector<Value> sorted = key.values;
  std::sort(sorted.begin(), sorted.end());
  if (const auto repeat = std::adjacent_find(sorted.begin(), sorted.end()); repeat != sorted.end()) {
    refuse(key.origin, fmt::format("the sweep has {} = {} twice. Give each value once.", key.parameter.name,
                                   to_toml(*repeat)));
  }
}

}  // namespace

Sweep::Sweep(const Config& config, const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    keys_.push_back(
        {parameter, parameter.has_default() ? std::vector{parameter.default_value} : std::vector<Value>{}});
  }
  for (const Config::Entry& entry : config.entries()) read(entry);
  settle_alternatives();

  std::erase_if(axes_, [this](std::size_t axis) { return keys_[axis].values.empty(); });
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    Key& key = keys_[*axis];
    key.stride = points_;
    points_ *= key.values.size();
    if (points_ > kMaxSweepPoints) refuse_sweep_size(key.origin, key.parameter.name);
  }
}

void Sweep::read(const Config::Entry& entry) {
  if (same_name(entry.key, "model"))
    refuse(entry.origin, "the model cannot be set or swept here. Name it once, first.");
  const std::optional<std::string> constant = name_under(kConstants, entry.key);
  if (constant && !entry.swept) return;  // it is that key's default
  const auto found = std::ranges::find_if(
      keys_, [&](const Key& key) { return same_name(key.parameter.name, constant.value_or(entry.key)); });
  if (found == keys_.end()) {
    std::vector<std::string> names;
    for (const Key& key : keys_) names.push_back(key.parameter.name);
    const std::size_t dot = entry.key.find('.');
    const auto same_as_inner = [&](const std::string& name) {
      return same_name(name, entry.key.substr(dot + 1));
    };
    if (dot != std::string::npos && std::ranges::any_of(names, same_as_inner))
      refuse(entry.origin, fmt::format("'{:.60}' is a table, and '{}' must stand above every table.",
                                       entry.key.substr(0, dot), entry.key.substr(dot + 1)));
    refuse(entry.origin, fmt::format("unknown key '{:.60}'. {}", entry.key, suggestion(entry.key, names)));
  }
  Key& key = *found;
  key = {key.parameter, {}, entry.origin, entry.range, true, entry.from_file};
  if (entry.swept && key.parameter.kind >= Kind::numbers)
    refuse(entry.origin, fmt::format("'{}' is {}, so it cannot be swept. Set it instead.", entry.key,
                                     key.parameter.kind < Kind::text ? "a list" : "part of the data"));
  if (entry.values.empty())
    refuse(entry.origin, fmt::format("the sweep of '{}' is empty. Give it at least one value.", entry.key));
  for (const Value& value : entry.values) key.values.push_back(key.parameter.checked(value, entry));
  if (!entry.swept) return;
  refuse_repeats(key);
  axes_.push_back(found - keys_.begin());
}

void Sweep::settle_alternatives() {
  for (Key& key : keys_) {
    if (key.parameter.instead_of.empty() || !key.given) continue;
    Key& usual = keys_[position(key.parameter.instead_of)];
    if (usual.given && usual.from_file == key.from_file) {
      refuse(key.origin, fmt::format("'{}' and '{}' are both given. Remove one of them.", key.parameter.name,
                                     usual.parameter.name));
    }
    Key& unset = usual.given && key.from_file ? key : usual;
    unset = {unset.parameter, {}};
  }
  for (Key& key : keys_) {
    if (key.parameter.unless.empty() || !this->key(key.parameter.unless).given) continue;
    if (key.given) {
      refuse(key.origin, fmt::format("'{}' has no meaning beside '{}'. Remove one of them.",
                                     key.parameter.name, key.parameter.unless));
    }
    key.values.clear();
  }
  // Listed times end the run, unless its length is given too.
  Key& duration = keys_[position(clock())];
  const Key& times = key("times");
  if (times.given && !duration.given && !duration.values.empty()) {
    const double end = std::get<std::vector<double>>(times.values.front()).back();
    duration.values = {duration.parameter.kind == Kind::count
                           ? Value(std::int64_t{std::llround(std::ceil(end))})
                           : Value(end)};
    duration.origin = times.origin;
  }
}

std::size_t Sweep::position(std::string_view name) const {
  const auto found =
      std::ranges::find_if(keys_, [name](const Key& key) { return key.parameter.name == name; });
  if (found == keys_.end()) throw std::logic_error(fmt::format("no key '{}' is declared", name));
  return found - keys_.begin();
}

const Sweep::Key& Sweep::key(std::string_view name) const { return keys_[position(name)]; }

const std::string& Sweep::clock() const {
  return std::ranges::find_if(keys_, [](const Key& key) { return key.parameter.is_clock; })->parameter.name;
}

Settings Sweep::point(std::size_t index) const { return {*this, index}; }

std::vector<const Sweep::Key*> Sweep::axes() const {
  std::vector<const Key*> swept;
  for (const std::size_t axis : axes_) swept.push_back(&keys_[axis]);
  return swept;
}

std::string Sweep::to_toml() const {
  std::string text;
  for (const Key& key : keys_) {
    const std::string name =
        key.parameter.constant ? fmt::format("{}.{}", kConstants, key.parameter.name) : key.parameter.name;
    if ((key.stride == 0 || key.parameter.constant) && !key.values.empty())
      text += fmt::format("{} = {}\n", toml_key(name), thermolearn::to_toml(key.values.front()));
  }
  if (!axes_.empty()) text += "\n[sweep]\n";
  for (const Key* key : axes()) {
    if (!key->range.empty()) {
      text += fmt::format("{} = {}\n", toml_key(key->parameter.name), key->range);
      continue;
    }
    std::vector<std::string> items;
    for (const Value& value : key->values) items.push_back(thermolearn::to_toml(value));
    text += fmt::format("{} = [{}]\n", toml_key(key->parameter.name), fmt::join(items, ", "));
  }
  return text;
}

bool Settings::declares(std::string_view key) const {
  return std::ranges::any_of(sweep_->keys(),
                             [key](const Sweep::Key& other) { return other.parameter.name == key; });
}

const Value& Settings::value(std::string_view key) const {
  const Sweep::Key& found = sweep_->key(key);
  return found.values.at(found.stride == 0 ? 0 : index_ / found.stride % found.values.size());
}

int Settings::choice(std::string_view key) const {
  const auto& choices = sweep_->key(key).parameter.choices;
  return static_cast<int>(std::ranges::find(choices, word(key)) - choices.begin());
}

Expr Settings::formula(std::string_view key, Names names) const {
  if (const auto* number = std::get_if<double>(&value(key))) return Expr::parameter(key, *number);
  const auto parsed = [this](std::string_view of, const Names& known) {
    try {
      return parse_formula(word(of), known);
    } catch (const InputError& error) {
      thermolearn::refuse(sweep_->key(of).origin, fmt::format("in {}{}, {}", of, where(), error.what()));
    }
  };
  // A constant's own formula may use the time and the duration, every constant that is a number, and the
  // formulas above it.
  const bool has_time = names.contains("t");
  Names constants{{"t", has_time ? names.at("t") : Expr::input(Source::time)}};
  if (names.contains("duration")) constants.insert(*names.find("duration"));
  for (const bool numbers : {true, false}) {
    for (const Sweep::Key& other : sweep_->keys()) {
      const std::string& name = other.parameter.name;
      if (!other.parameter.constant || std::holds_alternative<double>(value(name)) != numbers) continue;
      const Expr constant = numbers ? Expr::parameter(name, number(name)) : parsed(name, constants);
      constants.emplace(name, constant);
      if (!names.emplace(name, constant).second)
        refuse(name, fmt::format("the constant '{}' hides a variable of {}", name, key),
               "Rename the constant.");
    }
  }
  Expr result = parsed(key, names);
  if (!has_time && result.reads(Source::time))
    refuse(key, fmt::format("{} cannot change with time, but a constant in it does", key),
           "Use one that is a number.");
  return result;
}

std::string Settings::where() const {
  std::vector<std::string> parts;
  for (const Sweep::Key* key : sweep_->axes()) {
    parts.push_back(fmt::format("{} = {}", key->parameter.name, to_toml(value(key->parameter.name))));
  }
  return parts.empty() ? "" : fmt::format(" (at {})", fmt::join(parts, ", "));
}

void Settings::refuse(std::string_view key, const std::string& problem, const std::string& remedy) const {
  thermolearn::refuse(sweep_->key(key).origin, fmt::format("{}{}. {}", problem, where(), remedy));
}

std::uint64_t Settings::noise_key() const {
  if (flag("shared_noise")) return count("seed");
  std::string physics;
  for (const Sweep::Key& key : sweep_->keys()) {
    if (key.parameter.shapes_paths && !key.values.empty())
      physics += key.parameter.name + to_toml(value(key.parameter.name));
  }
  std::seed_seq mixer(physics.begin(), physics.end());  // the standard fixes its algorithm
  std::array<std::uint32_t, 2> halves{};
  mixer.generate(halves.begin(), halves.end());
  return std::uint64_t{halves[0]} << 32 | halves[1];
}

}  // namespace thermolearn

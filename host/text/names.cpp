#include "text/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace thermolearn {
namespace {

bool same_letter(char a, char b) {
  const auto folded = [](unsigned char letter) {
    return letter == '-' || letter == ' ' ? '_' : std::tolower(letter);
  };
  return folded(a) == folded(b);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t substituted = diagonal + (same_letter(letter, b[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({substituted, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, same_letter); }

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  // A word of a longer name, such as "rate", is as good a hint as one wrong letter.
  const auto distance = [name](const std::string& candidate) -> std::size_t {
    const bool part = name.size() >= 4 && candidate.find(name) != std::string::npos;
    return part ? 1 : edit_distance(name.substr(0, 64), candidate);
  };
  const auto nearest = std::ranges::min_element(candidates, {}, distance);
  if (nearest != candidates.end() && distance(*nearest) <= std::max<std::size_t>(1, nearest->size() / 3)) {
    return fmt::format("Did you mean '{}'?", *nearest);
  }
  return fmt::format("Use one of: {}.", fmt::join(candidates, ", "));
}

}  // namespace thermolearn

#include "thermolearn/table.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cmath>

#include "thermolearn/errors.hpp"

namespace thermolearn {

Table::Table(std::size_t columns, std::vector<double> numbers, std::vector<std::string> column_names)
    : columns_(columns), column_names_(std::move(column_names)) {
  if (columns == 0 || numbers.empty() || numbers.size() % columns != 0)
    throw InputError(fmt::format("{} numbers make no table of {} columns.", numbers.size(), columns));
  if (!column_names_.empty() && column_names_.size() != columns)
    throw InputError(fmt::format("a table of {} columns has {} names.", columns, column_names_.size()));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] += 0.0;  // -0 would change the hash
    if (!std::isfinite(numbers[i])) {
      throw InputError(fmt::format("row {}, column {} is {}. Fill it in, or leave the row out.",
                                   i / columns + 1, i % columns + 1, numbers[i]));
    }
  }
  hash_ = fmt::format("{:016x}", XXH3_64bits(numbers.data(), numbers.size() * sizeof(double)));
  numbers_ = std::make_shared<const std::vector<double>>(std::move(numbers));
}

}  // namespace thermolearn

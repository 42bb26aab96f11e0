#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace thermolearn {

/// Rows of numbers: a matrix, or a data set with an example in each row. Copies share their numbers.
class Table {
 public:
  /// `numbers` holds row after row. Throws InputError if they fill no whole rows, or one is not finite.
  Table(std::size_t columns, std::vector<double> numbers, std::vector<std::string> column_names = {});

  [[nodiscard]] std::size_t rows() const { return numbers_->size() / columns_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] const std::vector<double>& numbers() const { return *numbers_; }
  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return {numbers_->data() + index * columns_, columns_};
  }
  [[nodiscard]] const std::vector<std::string>& column_names() const { return column_names_; }
  /// XXH3's 64 bits of the numbers, in hexadecimal.
  [[nodiscard]] const std::string& hash() const { return hash_; }

  bool operator==(const Table& other) const { return columns_ == other.columns_ && hash_ == other.hash_; }
  bool operator<(const Table& other) const {
    return columns_ != other.columns_ ? columns_ < other.columns_ : hash_ < other.hash_;
  }

 private:
  std::size_t columns_;
  std::shared_ptr<const std::vector<double>> numbers_;
  std::vector<std::string> column_names_;
  std::string hash_;
};

}  // namespace thermolearn

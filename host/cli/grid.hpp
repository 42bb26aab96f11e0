// A result seen as rows: one for each sweep point and record.
#pragma once

#include <string>
#include <vector>

#include "thermolearn/result.hpp"

namespace thermolearn::cli {

class Grid {
 public:
  explicit Grid(const Result& result);

  [[nodiscard]] const std::vector<std::string>& swept() const { return swept_; }
  [[nodiscard]] std::size_t points() const { return points_; }
  [[nodiscard]] std::size_t records() const { return records_; }
  /// Points with fewer records than others are padded.
  [[nodiscard]] bool has_row(std::size_t row) const;
  [[nodiscard]] std::size_t last_row(std::size_t point) const;

  /// Whether a variable has no dimensions but the swept ones and time.
  [[nodiscard]] bool covers(const Variable& variable) const;
  /// The index into such a variable for a row.
  [[nodiscard]] std::size_t index(const Variable& variable, std::size_t row) const;
  /// Its value there, with all its digits.
  [[nodiscard]] std::string text(const Variable& variable, std::size_t row) const;

 private:
  struct Axis {
    std::string name;
    std::size_t size;
    std::size_t stride;
  };
  [[nodiscard]] bool reached(std::size_t row) const;
  [[nodiscard]] const Axis* axis(const std::string& name) const;

  const std::vector<double>& times_;
  const std::vector<std::int64_t>* done_ = nullptr;  // null for theory alone
  std::vector<Axis> axes_;
  std::vector<std::string> swept_;
  std::size_t points_ = 0;
  std::size_t records_ = 0;
};

}  // namespace thermolearn::cli

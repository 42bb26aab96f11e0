// Finds the table of numbers among the rows that libcsv splits a file into.
#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <cmath>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <utility>

#include "config/limits.hpp"
#include "config/text.hpp"
#include "data/table_file.hpp"

namespace thermolearn {
namespace {

using Cells = std::vector<std::string>;
using OnRow = std::function<void(std::size_t line, Cells& cells)>;

constexpr std::size_t kPieceBytes = 1 << 18;
constexpr std::size_t kLongestRow = 1 << 26;

/// Calls `on_row` for each row that is not empty, without its empty cells at the end.
void split(std::istream& text, char separator, const OnRow& on_row) {
  struct State {
    bool runs_of_spaces;
    std::vector<std::pair<std::size_t, Cells>> rows{{1, {}}};
    int last_ending = 0;
  } state{separator == ' '};
  const auto cell = [](void* letters, std::size_t length, void* context) {
    auto& [runs_of_spaces, rows, last_ending] = *static_cast<State*>(context);
    if (length > 0 || !runs_of_spaces) rows.back().second.emplace_back(static_cast<char*>(letters), length);
    last_ending = 0;
  };
  const auto ending = [](int letter, void* context) {
    auto& [runs_of_spaces, rows, last_ending] = *static_cast<State*>(context);
    if (std::exchange(last_ending, letter) != '\r' || letter != '\n')
      rows.emplace_back(rows.back().first + 1, Cells{});
  };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  std::string piece(kPieceBytes, '\0');
  for (std::size_t in_row = 0, length = 1; length > 0;) {
    length = text.read(piece.data(), kPieceBytes).gcount();
    if (csv_parse(&parser, piece.data(), length, cell, ending, &state) != length) throw std::bad_alloc();
    if (length == 0) csv_fini(&parser, cell, ending, &state);
    in_row = state.rows.size() > 1 ? 0 : in_row + length;
    if (in_row > kLongestRow)
      refuse("", fmt::format("row {} is longer than 64 MB.", state.rows.back().first));
    for (auto& [line, cells] : std::span(state.rows).first(state.rows.size() - 1)) {
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
      if (!cells.empty()) on_row(line, cells);
    }
    state.rows.erase(state.rows.begin(), state.rows.end() - 1);
  }
}

/// With a decimal point or a decimal comma.
std::optional<double> number_in(std::string cell) {
  if (cell.empty() || cell.back() == ',') return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  double number = 0;
  const char* end = cell.data() + cell.size();
  const auto [stop, error] = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, number);
  return stop == end && error == std::errc() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::size_t numbers_in(const Cells& cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return number_in(cell).has_value(); });
}

bool means_missing(const std::string& cell) {
  return std::ranges::any_of(std::array{"", "?", "-", "na", "n/a", "#n/a", "nan", "null"},
                             [&](const char* mark) { return same_name(cell, mark); });
}

struct Layout {
  char separator = ',';
  std::size_t columns = 1;
};

/// The one under which most rows are numbers, but for a label.
Layout layout_of(const std::string& beginning) {
  Layout best;
  int most = 0;
  for (const char separator : {'\t', ';', ',', ' '}) {
    std::map<std::size_t, int> rows_by_width;
    std::istringstream text(beginning);
    split(text, separator, [&](std::size_t /*line*/, const Cells& cells) {
      if (cells.size() > 1 && numbers_in(cells) + 1 >= cells.size()) ++rows_by_width[cells.size()];
    });
    for (const auto& [columns, rows] : rows_by_width) {
      if (rows > most || (rows == most && separator == best.separator)) best = {separator, columns};
      most = std::max(most, rows);
    }
  }
  return best;
}

class Collector {
 public:
  Collector(Layout layout, LabelColumn label) : layout_(layout), label_(std::move(label)) {}

  void add(std::size_t line, Cells& cells) {
    if (numbers_.empty() && is_above_table(line, cells)) return;
    if (cells.size() != layout_.columns)
      refuse_row(line,
                 fmt::format("it has {} cells, and the other rows have {}", cells.size(), layout_.columns));
    if (numbers_.size() + cells.size() > kMaxTableNumbers)
      refuse_row(line, fmt::format("a table may have at most {} numbers", kMaxTableNumbers));
    for (std::size_t column = 0; column < cells.size(); ++column)
      numbers_.push_back(read(line, column, cells[column]));
  }

  TableFile finish() && {
    if (numbers_.empty())
      refuse("", "it has no rows of numbers. Separate them by commas, semicolons, tabs or spaces.");
    if (comma_line_ > 0 && point_line_ > 0)
      refuse_row(comma_line_,
                 fmt::format("a number has a comma, but one in row {} has a point", point_line_));
    if (comma_line_ > 0 && commas_could_group_ && layout_.separator != ';')
      refuse_row(comma_line_, "the comma in a number could mark decimals or thousands. Use decimal points");
    if (classes_.size() == 2 && classes_[0] > classes_[1]) {
      std::swap(classes_[0], classes_[1]);
      for (std::size_t i = label_position_; i < numbers_.size(); i += layout_.columns)
        numbers_[i] = 1 - numbers_[i];
    }
    return {{layout_.columns, std::move(numbers_), names_}, classes_};
  }

 private:
  [[noreturn]] static void refuse_row(std::size_t line, const std::string& cause) {
    refuse("", fmt::format("row {}: {}.", line, cause));
  }

  /// A title or a header. The first row that is neither settles where the labels are.
  bool is_above_table(std::size_t line, Cells& cells) {
    const bool has_numbers = numbers_in(cells) > 0;
    if (!has_numbers && std::ranges::all_of(cells, means_missing)) return false;
    if (!has_numbers && cells.size() == layout_.columns) {
      cells.front().erase(0, cells.front().find_first_not_of("# "));
      if (cells.front().empty())
        refuse_row(line, "the first column has no name, so it may be a row index. Remove it, or name it");
      names_ = cells;
      short_line_ = 0;
    }
    if (has_numbers && cells.size() < layout_.columns && !number_in(cells.front())) {
      if (!cells.front().starts_with("# ")) short_line_ = line;
      return true;
    }
    if (!has_numbers || cells.front() == "#" || cells.front().starts_with("# ")) return true;
    if (short_line_ > 0)
      refuse_row(short_line_, "it is too short for a row of the table, and has numbers unlike a title");
    std::size_t counted = 0;
    while (counted < cells.size() && cells[counted] == std::to_string(counted)) ++counted;
    if (label_ && names_.empty() && counted == cells.size() && counted > 2)
      refuse_row(line, "0, 1, 2, ... could be a header or an example. Remove the row, or put names above it");
    if (label_) label_position_ = position_of(*label_, names_, layout_.columns);
    return false;
  }

  double read(std::size_t line, std::size_t column, std::string& cell) {
    const bool may_be_word =
        column == label_position_ && (numbers_.size() < layout_.columns || !classes_.empty());
    if (const auto number = number_in(cell); number && (column != label_position_ || classes_.empty())) {
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string::npos) return *number;
      std::size_t& first_line = cell[mark] == ',' ? comma_line_ : point_line_;
      if (first_line == 0) first_line = line;
      if (cell[mark] == ',' && (cell.size() != mark + 4 || std::abs(*number) < 1))
        commas_could_group_ = false;
      return *number;
    }
    if (cell.find_first_of("\r\n") != std::string::npos)
      refuse_row(line,
                 fmt::format("column {} has a quotation mark that is not closed in its row", column + 1));
    if (means_missing(cell))
      refuse_row(line, fmt::format("column {} has no value. Fill it in, or remove the row", column + 1));
    if (!may_be_word) {
      refuse_row(line, fmt::format("column {} holds '{:.40}', which is no finite number{}", column + 1, cell,
                                   label_ && column != label_position_
                                       ? ". If these are the labels, set label_column"
                                       : ""));
    }
    boost::algorithm::to_lower(cell);
    if (std::ranges::count(classes_, cell) == 0) classes_.push_back(cell);
    if (classes_.size() > 2 || number_in(cell))
      refuse_row(line, fmt::format("the labels must be numbers or two words, and here are {:.40}",
                                   fmt::join(classes_, ", ")));
    return cell == classes_.front() ? 0 : 1;
  }

  Layout layout_;
  LabelColumn label_;
  std::size_t label_position_ = std::string::npos;
  std::vector<std::string> names_;
  std::vector<std::string> classes_;
  std::vector<double> numbers_;
  std::size_t short_line_ = 0;  // a title with a number in it counts only if a header follows
  std::size_t comma_line_ = 0;
  std::size_t point_line_ = 0;
  bool commas_could_group_ = true;
};

}  // namespace

TableFile read_text_table(const std::filesystem::path& path, const LabelColumn& label) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::size_t kSampleBytes = 1 << 16;
  constexpr int kSampleRows = 20;
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("", fmt::format("cannot read it: {}.", std::generic_category().message(errno)));
  std::string beginning;
  std::string piece(kSampleBytes, '\0');
  for (std::ptrdiff_t rows = 0; file && rows < kSampleRows && beginning.size() < kLongestRow;) {
    const std::string_view added(piece.data(), file.read(piece.data(), kSampleBytes).gcount());
    if (added.find('\0') != std::string_view::npos)
      refuse("", "this is neither HDF5 nor UTF-8 text. Save it as CSV, in UTF-8.");
    rows += std::ranges::count_if(added, [](char letter) { return letter == '\n' || letter == '\r'; });
    beginning += added;
  }
  const std::size_t start = beginning.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const Layout layout = layout_of(beginning.substr(start));
  Collector collector(layout, label);
  file.clear();
  file.seekg(static_cast<std::streamoff>(start));
  split(file, layout.separator, [&](std::size_t line, Cells& cells) { collector.add(line, cells); });
  if (file.bad()) refuse("", "it could not be read to its end.");
  return std::move(collector).finish();
}

}  // namespace thermolearn

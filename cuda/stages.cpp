#include "cuda/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace thermolearn::gpu {
namespace {

using Kind = Statement::Kind;

constexpr int kNone = -1;

/// The compiler's time grows faster than a function's length.
constexpr std::size_t kLongestPiece = 2000;

std::string declaration(const Statement& statement, const std::string& value) {
  return fmt::format("const {} {} = {};\n", statement.is_double ? "double" : "Real", statement.name, value);
}

/// The operations that are needed, with each assignment as early as it overwrites nothing still to be read.
std::vector<int> order_of(const std::vector<Statement>& statements) {
  std::vector<int> last_reader(statements.size(), kNone);
  std::map<std::string, int> free_from;
  std::vector<int> order;
  for (int index = static_cast<int>(statements.size()) - 1; index >= 0; --index) {
    const Statement& statement = statements[index];
    if (statement.kind != Kind::assignment && last_reader[index] == kNone) continue;
    for (const int read : statement.reads) last_reader[read] = std::max(last_reader[read], index);
    if (statement.kind == Kind::load) free_from[statement.value] = last_reader[index];
    if (statement.kind >= Kind::operation) order.push_back(index);
  }
  std::ranges::sort(order, {}, [&](int index) {
    const Statement& statement = statements[index];
    return std::pair(statement.kind == Kind::assignment
                         ? std::max(statement.reads.front(), free_from[statement.name])
                         : index,
                     index);
  });
  return order;
}

/// The registers in use at each statement of a piece that grows. What it reads is there from its start.
class Pressure {
 public:
  Pressure(const std::vector<Statement>& statements, int per_real)
      : statements_(statements), per_real_(per_real) {}

  /// Returns the peak.
  int add(int index) {
    in_use_.push_back(0);
    for (const int read : statements_[index].reads) hold(read);
    held_until_[index] = in_use_.size();
    return peak_;
  }

  int hold(int index) {
    const Statement& statement = statements_[index];
    if (statement.kind == Kind::literal) return peak_;
    for (std::size_t& at = held_until_[index]; at < in_use_.size(); ++at)
      peak_ = std::max(peak_, in_use_[at] += statement.is_double ? 2 : per_real_);
    return peak_;
  }

 private:
  const std::vector<Statement>& statements_;
  int per_real_;
  std::vector<int> in_use_;
  std::map<int, std::size_t> held_until_;
  int peak_ = 0;
};

/// An array in which results wait for later stages.
class Shelf {
 public:
  explicit Shelf(const char* type) : type_(type) {}

  [[nodiscard]] std::string declaration() const {
    return owners_.empty() ? "" : fmt::format("{0} kept_{0}[{1}];\n", type_, owners_.size());
  }
  [[nodiscard]] std::string place_of(int index) const {
    return fmt::format("kept_{}[{}]", type_, std::ranges::find(owners_, index) - owners_.begin());
  }

  void put(int index) {
    const auto free = std::ranges::find(owners_, kNone);
    (free == owners_.end() ? owners_.emplace_back() : *free) = index;
  }
  void remove(int index) { std::ranges::replace(owners_, index, kNone); }

 private:
  const char* type_;
  std::vector<int> owners_;
};

class Layout {
 public:
  Layout(const std::vector<Statement>& statements, int per_real, const Room& room)
      : statements_(statements),
        per_real_(per_real),
        room_(room),
        order_(order_of(statements)),
        last_read_(statements.size()) {
    for (std::size_t at = 0; at < order_.size(); ++at) {
      for (const int read : statements[order_[at]].reads) last_read_[read] = at;
    }
  }

  Code write() && {
    if (fits_in_one_piece()) return {"{\n" + piece(0, order_.size()) + "}\n", false};
    std::string stages;
    for (std::size_t from = 0, to = 0; from < order_.size(); from = to) {
      to = stage_end(from);
      objects_.clear();
      const std::string body = piece(from, to);
      // The address of a captured object would be loaded again after every store.
      stages += fmt::format("[&](auto& {}) __attribute__((noinline)) {{\n{}}}({});\n",
                            fmt::join(objects_, ", auto& "), body, fmt::join(objects_, ", "));
    }
    return {"{\n" + reals_.declaration() + doubles_.declaration() + stages + "}\n", true};
  }

 private:
  /// Then the targets of the assignments are registers too.
  [[nodiscard]] bool fits_in_one_piece() const {
    if (order_.size() > kLongestPiece) return false;
    Pressure pressure(statements_, per_real_);
    int peak = 0;
    for (const int index : order_) peak = pressure.add(index);
    for (const Statement& statement : statements_) {
      if (statement.kind == Kind::assignment) peak = pressure.hold(statement.reads.front());
    }
    return peak <= room_.in_one_piece;
  }

  [[nodiscard]] std::size_t stage_end(std::size_t from) const {
    Pressure pressure(statements_, per_real_);
    const std::size_t last = std::min(order_.size(), from + room_.longest_stage);
    std::size_t to = from;
    while (to < last && pressure.add(order_[to]) <= room_.in_a_stage) ++to;
    return to;
  }

  Shelf& shelf_for(int index) { return statements_[index].is_double ? doubles_ : reals_; }

  std::string used(const std::string& place) {
    objects_.insert(place.substr(0, place.find_first_of(".[")));
    return place;
  }

  std::string piece(std::size_t from, std::size_t to) {
    std::string text;
    std::set<int> declared(order_.begin() + from, order_.begin() + to);
    for (std::size_t at = from; at < to; ++at) {
      for (const int read : statements_[order_[at]].reads) {
        if (!declared.insert(read).second) continue;
        const Statement& source = statements_[read];
        text += declaration(
            source, source.kind == Kind::literal
                        ? source.value
                        : used(source.kind == Kind::load ? source.value : shelf_for(read).place_of(read)));
        if (last_read_[read] < to) shelf_for(read).remove(read);
      }
    }
    for (std::size_t at = from; at < to; ++at) {
      const int index = order_[at];
      const Statement& statement = statements_[index];
      text += statement.kind == Kind::assignment
                  ? fmt::format("{} = {};\n", used(statement.name), statement.value)
                  : declaration(statement, statement.value);
      if (last_read_[index] < to) continue;
      shelf_for(index).put(index);
      text += fmt::format("{} = {};\n", used(shelf_for(index).place_of(index)), statement.name);
    }
    return text;
  }

  const std::vector<Statement>& statements_;
  int per_real_;
  Room room_;
  std::vector<int> order_;
  std::vector<std::size_t> last_read_;  // in that order
  std::set<std::string> objects_;       // that a piece loads from or stores to
  Shelf reals_{"Real"};
  Shelf doubles_{"double"};
};

}  // namespace

Code lay_out(const std::vector<Statement>& statements, int registers_per_real, const Room& room) {
  return Layout(statements, registers_per_real, room).write();
}

}  // namespace thermolearn::gpu

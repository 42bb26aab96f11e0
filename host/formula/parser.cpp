#include "formula/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numbers>
#include <optional>

#include "formula/functions.hpp"
#include "text/names.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Bytes beyond ASCII count as letters, so that a name may be Greek.
bool is_letter(char letter) {
  return letter == '_' || (letter & 0x80) != 0 || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

Expr is_true(const Expr& a) { return is_comparison(a) ? a : 0 < abs(a); }

/// Recursive descent, with Python's order of operations.
class Parser {
 public:
  Parser(std::string_view text, const Names& names) : text_(text), names_(names) {}

  Expr parse() {
    if (text_.size() > kMaxFormulaLength)
      throw InputError(fmt::format("a formula may have at most {} characters, and this has {}.",
                                   kMaxFormulaLength, text_.size()));
    Expr whole = conditional();
    if (here() == text_.size()) return whole;
    const char next = text_[at_];
    fail(at_, next == ')'   ? "this bracket closes nothing."
              : next == '=' ? "a formula is one expression. To compare, write ==."
              : next == ',' ? "a comma only separates a function's arguments. Numbers take a decimal point."
              : is_letter(next) || is_digit(next) || next == '('
                  ? "an operator is missing. To multiply, write *."
                  : "this is no operator. Use + - * / ^ < <= > >= == != and or.");
  }

 private:
  Expr conditional() {
    const Nested nested(*this);
    Expr first = either();
    if (take("?")) {
      const Expr if_true = conditional();
      expect(":", "the condition needs ': VALUE' for when it is false.");
      return select(first, if_true, conditional());
    }
    if (!take_word("if")) return first;
    const Expr condition = either();
    if (!take_word("else")) fail(here(), "'if' needs 'else VALUE'.");
    return select(condition, first, conditional());
  }

  Expr either() {
    Expr result = both();
    while (take("||") || take_word("or")) result = limited(at_least(is_true(result), is_true(both())));
    return result;
  }

  Expr both() {
    Expr result = negation();
    while (take("&&") || take_word("and")) result = limited(at_most(is_true(result), is_true(negation())));
    return result;
  }

  Expr negation() {
    if (!take_word("not")) return comparisons();
    const Nested nested(*this);
    return 1 - is_true(negation());
  }

  /// 0 < x < 1 means that both hold.
  Expr comparisons() {
    Expr left = sum();
    std::optional<Expr> all;
    while (true) {
      constexpr std::array<std::string_view, 6> kSigns{"<=", ">=", "==", "!=", "<", ">"};
      const auto* sign =
          std::ranges::find_if(kSigns, [this](std::string_view candidate) { return take(candidate); });
      if (sign == kSigns.end()) return all.value_or(left);
      const Expr right = sum();
      const Op op = sign->size() == 1 ? Op::less : sign->find_first_of("<>") == 0 ? Op::at_most : Op::equal;
      Expr holds = sign->front() == '>' ? Expr::make(op, right, left) : Expr::make(op, left, right);
      if (*sign == "!=") holds = 1 - holds;
      all = limited(all ? at_most(*all, holds) : holds);
      left = right;
    }
  }

  Expr sum() {
    Expr result = product();
    while (true) {
      const bool adds = take("+");
      if (!adds && !take("-") && !take("−")) return result;
      result = limited(adds ? result + product() : result - product());
    }
  }

  Expr product() {
    const std::size_t first = here();
    Expr result = signed_power();
    while (true) {
      const bool multiplies = take("*");
      if (!multiplies && !take("/")) return result;
      const Expr next = signed_power();
      result = multiplies ? limited(result * next) : term(result / next, first);
    }
  }

  Expr signed_power() {
    const bool negative = take("-") || take("−");
    if (negative || take("+")) {
      const Nested nested(*this);
      return negative ? -signed_power() : signed_power();
    }
    const std::size_t first = here();
    Expr base = operand();
    if (!take("^") && !take("**")) return base;
    const Nested nested(*this);
    const Expr exponent = signed_power();
    return term(pow(base, exponent), first);
  }

  Expr operand() {
    const std::size_t first = here();
    if (take("(")) {
      Expr inner = conditional();
      if (!take(")"))
        fail(here() == text_.size() ? first : at_,
             here() == text_.size() ? "this bracket is never closed."
                                    : "an operator or ')' is missing. To multiply, write *.");
      return inner;
    }
    if (first < text_.size() && (is_digit(text_[first]) || text_[first] == '.')) return number();
    const std::string_view name = word();
    if (name.empty())
      fail(first,
           first == text_.size() ? "the formula ends too soon." : "a number, a name or '(' belongs here.");
    at_ += name.size();
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    if (name == "pi") return std::numbers::pi;
    if (const Function* function = find_function(name)) return call(*function, first);
    std::vector<std::string> candidates;
    if (take("(")) {
      for (const Function& function : functions()) candidates.emplace_back(function.name);
      fail(first, fmt::format("unknown function '{:.60}'. {}", name, suggestion(name, candidates)));
    }
    for (const auto& [candidate, meaning] : names_) candidates.push_back(candidate);
    candidates.emplace_back("pi");
    fail(first, fmt::format("unknown name '{:.60}'. {} A constant is declared under [constants].", name,
                            suggestion(name, candidates)));
  }

  Expr number() {
    double value = 0;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
    if (error != std::errc()) fail(at_, "this is not a number that a double can hold.");
    at_ = end - text_.data();
    return value;
  }

  Expr call(const Function& function, std::size_t first) {
    expect("(", fmt::format("{0} is a function. Write {0}(...).", function.name));
    std::vector<Expr> arguments{conditional()};
    while (take(",")) arguments.push_back(conditional());
    expect(")", "a comma or ')' belongs here.");
    try {
      return term(function.call(arguments), first);
    } catch (const InputError& error) {
      fail(first, error.what());
    }
  }

  /// One that may leave its domain, and so must be able to say how it was written.
  Expr term(const Expr& expr, std::size_t first) {
    if (expr.is_constant() && !std::isfinite(expr->value)) fail(first, "this term is not finite.");
    const std::string_view written = text_.substr(first, at_ - first);
    return limited(expr).written_as(
        std::string(written.substr(0, written.find_last_not_of(" \t\r\n") + 1).substr(0, 200)));
  }

  const Expr& limited(const Expr& expr) const {
    if (expr->depth > kMaxFormulaDepth)
      fail(at_, fmt::format("a formula may chain at most {} operations.", kMaxFormulaDepth));
    return expr;
  }

  std::size_t here() { return at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool take(std::string_view sign) {
    const std::string_view rest = text_.substr(here());
    if (!rest.starts_with(sign) || (sign == "*" && rest.starts_with("**"))) return false;
    at_ += sign.size();
    return true;
  }

  std::string_view word() {
    std::size_t end = here();
    while (end < text_.size() && (is_letter(text_[end]) || (end > at_ && is_digit(text_[end]))) &&
           !text_.substr(end).starts_with("−"))
      ++end;
    return text_.substr(at_, end - at_);
  }

  bool take_word(std::string_view keyword) { return word() == keyword && take(keyword); }

  void expect(std::string_view sign, const std::string& otherwise) {
    if (!take(sign)) fail(at_, otherwise);
  }

  /// A long formula is shown around the place.
  [[noreturn]] void fail(std::size_t place, const std::string& problem) const {
    constexpr std::size_t kShown = 50;
    const auto continues = [](char byte) { return (byte & 0xC0) == 0x80; };
    std::size_t first = place > kShown ? place - kShown : 0;
    std::size_t end = std::min(text_.size(), place + kShown);
    while (first > 0 && continues(text_[first])) --first;
    while (end < text_.size() && continues(text_[end])) ++end;
    std::string shown(text_.substr(first, end - first));
    std::ranges::replace_if(
        shown, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
    const auto column = place - first - std::ranges::count_if(text_.substr(first, place - first), continues);
    throw InputError(fmt::format("{}\n  {}\n  {:>{}}", problem, shown, '^', column + 1));
  }

  struct Nested {
    explicit Nested(Parser& owner) : parser(owner) {
      if (++parser.nesting_ > kMaxFormulaNesting)
        parser.fail(parser.at_, fmt::format("a formula may nest at most {} deep.", kMaxFormulaNesting));
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser.nesting_; }
    Parser& parser;
  };

  std::string_view text_;
  const Names& names_;
  std::size_t at_ = 0;
  int nesting_ = 0;
};

}  // namespace

Expr parse_formula(std::string_view text, const Names& names) { return Parser(text, names).parse(); }

bool is_free_name(std::string_view word) {
  constexpr std::array<std::string_view, 7> kTaken{"t", "pi", "if", "else", "and", "or", "not"};
  return !word.empty() && word.size() <= 60 && is_letter(word.front()) &&
         std::ranges::all_of(word, [](char letter) { return is_letter(letter) || is_digit(letter); }) &&
         std::ranges::count(kTaken, word) == 0 && find_function(word) == nullptr;
}

}  // namespace thermolearn

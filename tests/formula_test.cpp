// The language, its derivatives, and the SIMD interpreter against the host's arithmetic.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "backend/backend.hpp"
#include "formula/calculus.hpp"
#include "formula/functions.hpp"
#include "formula/parser.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

using ::testing::HasSubstr;

constexpr Input kX{Source::variable, 0};

Expr parsed(const std::string& text) {
  return parse_formula(text, {{"x", Expr::input(Source::variable)}, {"speed", Expr::parameter("speed", 2)}});
}

double at(const std::string& text, double x) { return value_of(parsed(text), {{kX, x}}); }

std::string mistake_in(const std::string& text) {
  try {
    parsed(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

/// Defined everywhere, and of order 1.
std::string random_formula(std::mt19937& random, int depth) {
  constexpr std::array kLeaves{"x", "x", "0.7", "speed", "1", "0"};
  constexpr std::array kForms{"({} + {})",
                              "({} - {})",
                              "sin({} * {})",
                              "{} / (2 + cos({}))",
                              "tanh({}) * ({})",
                              "-({})^2/(1 + ({})**2)",
                              "max({}, {})",
                              "({} if x > 0.1 else {})",
                              "log(1 + abs({})) + erf({})",
                              "sqrt(1 + ({})^4) - atan({})",
                              "exp(-({})^2) * sigmoid({})",
                              "(2 + sin({}))^cos({})"};
  if (depth == 0) return kLeaves[random() % kLeaves.size()];
  const std::string first = random_formula(random, depth - 1);
  const std::string second = random_formula(random, static_cast<int>(random() % depth));
  return fmt::format(fmt::runtime(kForms[random() % kForms.size()]), first, second);
}

TEST(Formula, FollowsPythonsOrderOfOperations) {
  const std::vector<std::pair<std::string, double>> cases{{"-x^2", -9},
                                                          {"2^x^2", 512},
                                                          {"2**-x", 0.125},
                                                          {"12/x/2", 2},
                                                          {"1 - x - 1", -3},
                                                          {"speed*x + 1e-1", 6.1},
                                                          {"1 < x < 2", 0},
                                                          {"1 < x <= 3", 1},
                                                          {"not x > 5 and x != 2", 1},
                                                          {"x < 1 or x == 3", 1},
                                                          {"x > 1 ? 4 : 5", 4},
                                                          {"4 if x < 1 else 5 if x < 2 else 6", 6},
                                                          {"where(x >= 4, 1, 2)", 2},
                                                          {"mod(-x, 2)", 1},
                                                          {"clamp(x, 0, 1)", 1},
                                                          {"sign(-x) + heaviside(x)", 0},
                                                          {"table(x, 2, 10, 4, 20)", 15},
                                                          {"table(x, 0, 1, 1, 1, 1, 7)", 7},
                                                          {"log10(x^2 + 1)", 1},
                                                          {"cos(pi*x)", -1},
                                                          {"log(sigmoid(-20*x))", -60},
                                                          {"erfc(x + 7)/2.0884875837625447e-45", 1},
                                                          {" x\n−\t1 ", 2}};
  for (const auto& [text, value] : cases) EXPECT_NEAR(at(text, 3), value, 1e-13) << text;
}

TEST(Formula, ShowsAMistakeWithACaretAndARemedy) {
  EXPECT_THAT(mistake_in("x + sped*2"),
              ::testing::AllOf(HasSubstr("'speed'"), HasSubstr("\n  x + sped*2\n      ^")));
  EXPECT_THAT(mistake_in("2x"), HasSubstr("To multiply, write *.\n  2x\n   ^"));
  EXPECT_THAT(mistake_in("sine(x)"), HasSubstr("'sin"));
  EXPECT_THAT(mistake_in("(x + 1"), HasSubstr("never closed"));
  EXPECT_THAT(mistake_in("max(x)"), HasSubstr("takes 2 arguments"));
  EXPECT_THAT(mistake_in("x + log(0)"), HasSubstr("not finite"));
  EXPECT_THAT(mistake_in("x; return 0"), HasSubstr("no operator"));
}

TEST(Formula, RefusesWhatIsPastItsLimits) {
  const auto repeated = [](const std::string& part, int times) {
    std::string text;
    while (times-- > 0) text += part;
    return text;
  };
  EXPECT_EQ(at(repeated("(", 90) + "x" + repeated(")", 90), 3), 3);
  EXPECT_NEAR(value_of(derivative(parsed(repeated("sin(x) + ", 900) + "0"), kX), {{kX, 0}}), 900, 1e-9);
  for (const char* opening : {"(", "-", "not ", "x^", "abs(", "x ? 1 : "})
    EXPECT_THAT(mistake_in(repeated(opening, 2000) + "x"), HasSubstr("at most 100 deep")) << opening;
  EXPECT_THAT(mistake_in(repeated("sin(x)+", 2000) + "x"), HasSubstr("at most 1000 operations"));
  EXPECT_THAT(mistake_in(repeated(" ", 20'000) + "x"), HasSubstr("at most 20000 characters"));
}

TEST(Formula, MutatedTextGivesAnExpressionOrAnInputError) {
  std::mt19937 random(1);
  constexpr std::string_view kSigns = "x()+-*/^<>=!?:,.e 019\t\n\"\\\xE2\x88\x92\xFF";
  int accepted = 0;
  constexpr int kTrials = 20'000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string text = random_formula(random, 2);
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
      const std::size_t place = random() % (text.size() + 1);
      const std::size_t removed = random() % 3;
      const std::size_t added = random() % 2;
      text.replace(place, removed, added, kSigns[random() % kSigns.size()]);
    }
    const std::string mistake = mistake_in(text);
    ASSERT_TRUE(mistake.empty() || mistake.ends_with('^')) << text;
    if (!mistake.empty()) continue;
    ++accepted;
    static_cast<void>(value_of(derivative(parsed(text), kX), {{kX, 0.3}}));
  }
  EXPECT_GT(accepted, kTrials / 20);
  EXPECT_LT(accepted, kTrials / 2);
}

TEST(Formula, DerivativesAndDifferencesEqualThoseOfTheValues) {
  std::mt19937 random(2);
  std::vector<std::string> texts;
  for (const Function& function : functions()) {
    if (function.arguments == 1) texts.push_back(fmt::format("{}(x^2 + 0.2)", function.name));
  }
  while (texts.size() < 400) texts.push_back(random_formula(random, 3));
  for (const std::string& text : texts) {
    const Expr expr = parsed(text);
    for (const double x : {-0.613, 0.437}) {
      const double rise = at(text, x + 1e-6) - at(text, x - 1e-6);
      ASSERT_NEAR(value_of(derivative(expr, kX), {{kX, x}}), rise / 2e-6, 1e-6 * (1 + std::abs(rise / 2e-6)))
          << text;
      const Expr input = Expr::input(Source::variable);
      ASSERT_NEAR(value_of(difference(expr, {{kX, input}}, {{kX, input / 2}}), {{kX, x}}),
                  at(text, x / 2) - at(text, x), 1e-12)
          << text;
    }
  }
}

TEST(Formula, EveryInstructionSetComputesWhatTheHostDoes) {
  std::mt19937 random(3);
  std::vector<std::string> texts;
  for (const Function& function : functions()) {
    if (function.arguments == 1) texts.push_back(fmt::format("{}(0.5 + tanh(x)/3)", function.name));
  }
  texts.insert(texts.end(),
               {"sin(3*x)", "cos(3*x)", "exp(-x^2)", "tanh(4*x)", "erf(2*x)", "floor(x) + mod(x, 0.75)"});
  while (texts.size() < 60) texts.push_back(random_formula(random, 3));
  std::string toml =
      "duration = 0.01\ndt = 0.01\nrecords = 2\ntrajectories = 300\nkeep = 300\nconstants.speed = 2\n";
  for (std::size_t i = 0; i < texts.size(); ++i) toml += fmt::format("observables.f{} = '{}'\n", i, texts[i]);
  constexpr std::array kNames{"baseline", "avx2", "avx512"};
  for (const Target simd : usable_simd_targets()) {
    for (const auto& [precision, tolerance] : {std::pair("single", 1e-5), std::pair("double", 1e-12)}) {
      const Result result =
          run(langevin(toml).set("precision", precision), on_cpu(1, kNames[static_cast<int>(simd)]));
      const std::vector<double>& x = result.numbers("kept_x");
      for (std::size_t i = 0; i < texts.size(); ++i) {
        const Expr expr = parsed(texts[i]);
        const std::vector<double>& found = result.numbers(fmt::format("kept_f{}", i));
        for (std::size_t j = 0; j < x.size(); ++j) {
          const double expected = value_of(expr, {{kX, x[j]}});
          ASSERT_NEAR(found[j], expected, tolerance * (1 + std::abs(expected))) << texts[i] << " at " << x[j];
        }
      }
    }
  }
}

}  // namespace
}  // namespace thermolearn::testing

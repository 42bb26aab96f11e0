// Rules and schedules typed as formulas: against the built-in ones, against sums done here, and against
// theory.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "formula/antiderivative.hpp"
#include "formula/parser.hpp"
#include "formula/piecewise_fit.hpp"
#include "run/plan.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

const std::map<std::string, std::string> built_in_formulas{
    {"hebbian", "1"}, {"perceptron", "u < 0"}, {"adatron", "max(-u, 0)"}};
const std::string odd_units = "stiffness = 1.5\ntemperature = 0.6\n";
const std::string jumpy_schedule =
    "schedule = [[0, 0.4], [0.5, 1.2], [0.5, -0.3], [1.5, 0.8], [1.5, 1.1]]\nduration = 1.5\n";

/// Those of `a`'s variables whose names start or end so, and that are numbers.
void expect_close(const Result& a, const Result& b, std::string_view affix, double tolerance,
                  const std::vector<std::string>& except = {}) {
  int compared = 0;
  for (const Variable& variable : a.variables) {
    if (!(variable.name.starts_with(affix) || variable.name.ends_with(affix)) ||
        std::ranges::count(except, variable.name) > 0)
      continue;
    const auto& found = a.numbers(variable.name);
    const auto& expected = b.numbers(variable.name);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (std::isnan(found[i]) && std::isnan(expected[i])) continue;
      ASSERT_NEAR(found[i], expected[i], tolerance * std::max(1.0, std::abs(expected[i])))
          << variable.name << ' ' << i;
      ++compared;
    }
  }
  EXPECT_GT(compared, 10);
}

void expect_on_theory(const Result& result, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    for (std::size_t i = 1; i < result.numbers(name).size(); ++i) {
      EXPECT_NEAR(result.numbers(name)[i], result.numbers(name + "_theory")[i],
                  kErrors * result.numbers(name + "_stderr")[i])
          << name << ' ' << i;
    }
  }
}

double midpoint_sum(const std::function<double(double)>& f, double from, double to) {
  constexpr int kCells = 240'000;
  double sum = 0;
  for (int cell = 0; cell < kCells; ++cell) sum += f(std::lerp(from, to, (cell + 0.5) / kCells));
  return sum * (to - from) / kCells;
}

template <class Error>
std::string message_of(const Config& config) try {
  run(config, on_cpu());
  return "nothing was thrown";
} catch (const Error& error) {
  return error.what();
}

TEST(TypedRule, IntegralsMatchASum) {
  const std::map<std::string, bool> has_closed_form{{"u < 0.5", true},
                                                    {"clamp(1 - 2*u, 0, 2)", true},
                                                    {"abs(u + 1)*u^2 - 3", true},
                                                    {"where(u >= 1, 0.5, 2*exp(1 - u/2) - u)", true},
                                                    {"table(u, -1, 2, 0, 1, 0, 0.5, 2, 0)", true},
                                                    {"sigmoid(-3*u)", false},
                                                    {"sqrt(max(-u, 0))", false},
                                                    {"u^2 < 2.25", false}};
  constexpr Input kU{Source::variable};
  for (const auto& [text, closed] : has_closed_form) {
    SCOPED_TRACE(text);
    const UnaryFunction push(parse_formula(text, {{"u", Expr::input(Source::variable)}}), kU);
    const PiecewiseFit fit(push, {-1, -2, -4}, {1, 2, 4}, 1);
    const auto primitive = antiderivative(push.expr(), kU, 1);
    ASSERT_EQ(primitive.has_value(), closed);
    for (const double u : {-3.0, -0.75, 0.3, 3.0}) {
      const double expected = midpoint_sum(push, 0, u);
      EXPECT_NEAR(fit.at({&u, 1}).front(), push(u), 1e-8);
      EXPECT_NEAR(fit.integral(1).at({&u, 1}).front(), expected, 1e-7);
      if (primitive) {
        EXPECT_NEAR(value_of(*primitive, {{kU, u}}), expected, 1e-7);
      }
    }
  }
}

TEST(TypedRule, SingleWeightFollowsTheBuiltInPaths) {
  for (const auto& [name, formula] : built_in_formulas) {
    SCOPED_TRACE(name);
    Config config =
        single_weight(odd_units +
                      "learning_rate = 1.7\nramp_time = 0.9\nduration = 1.5\nrecords = 4\ndt = 0.005\n"
                      "trajectories = 100\nkeep = 100\nprecision = 'double'\n[sweep]\n"
                      "integrator = ['euler', 'heun']\nflip_rate = [0, 2]");
    const Result built_in = run(config.set("rule", name), on_cpu());
    // The densities behind these differ: by the grid, or for the Hebbian rule by the step.
    const std::vector<std::string> entropies{"kept_entropy_production", "kept_stochastic_entropy_change",
                                             "kept_ift_exponent"};
    for (const Config& typed :
         {Config(config).set("rule", formula), Config(config).set("schedule", "table(t, 0, 0, 0.9, 1)")}) {
      const Result result = run(typed, on_cpu());
      expect_close(result, built_in, "kept_", 1e-10, entropies);
      expect_close(result, built_in, "kept_", 0.03);
      // Densities are not extrapolated from two grids, and lie at the bins of their own samples.
      expect_close(result, built_in, "_density_theory", 1e-3);
      expect_close(result, built_in, "_theory", 2e-5,
                   {"entropy_production_density_theory", "weight_density_theory"});
      EXPECT_NEAR(last(result, "prediction_heat"), last(built_in, "prediction_heat"), 1e-10);
      EXPECT_NEAR(last(result, "heat_step_bias"), last(built_in, "heat_step_bias"), 1e-10);
    }
    EXPECT_EQ(last(theory(single_weight("").set("rule", name)), "step_size"),
              last(theory(single_weight("").set("rule", formula)), "step_size"));
  }
}

TEST(TypedRule, SingleWeightRelaxesToBoltzmann) {
  const std::map<std::string, std::function<double(double)>> potentials{
      {"exp(-u)", [](double u) { return std::expm1(-u); }},
      {"sigmoid(-2*u)", [](double u) { return std::log((1 + std::exp(-2 * u)) / 2) / 2; }},
      {"4*(u < 5)", [](double u) { return -4 * std::min(u, 5.0); }}};
  for (const auto& [formula, potential] : potentials) {
    const auto mean = [&, &potential = potential](double rate, const std::function<double(double)>& f) {
      const auto weight = [&](double u) { return std::exp(-(1.5 * u * u / 2 + rate * potential(u)) / 0.6); };
      return midpoint_sum([&](double u) { return f(u) * weight(u); }, -12, 12) /
             midpoint_sum(weight, -12, 12);
    };
    const auto energy = [&potential = potential](double u) { return 1.5 * u * u / 2 + 2 * potential(u); };
    const Result result =
        theory(single_weight(odd_units + "learning_rate = 2\nramp_time = 0\nduration = 14\nrecords = 2")
                   .set("rule", formula));
    SCOPED_TRACE(formula);
    EXPECT_NEAR(last(result, "mean_aligned_theory"), mean(2, [](double u) { return u; }), 2e-5);
    EXPECT_NEAR(last(result, "work_theory"), 2 * mean(0, potential), 2e-5);
    EXPECT_NEAR(last(result, "heat_theory"), mean(0, energy) - mean(2, energy), 1e-4);
  }
}

TEST(TypedRule, SingleWeightMeetsItsTheoryUnderJumps) {
  for (const char* rule : {"hebbian", "exp(-max(u, -1))", "sigmoid(-2*u)", "u < 0.4"}) {
    SCOPED_TRACE(rule);
    const Result result =
        run(single_weight(odd_units + jumpy_schedule + "learning_rate = 0.8\nrecords = 4\ntrajectories = 1e5")
                .set("rule", rule),
            on_cpu());
    expect_on_theory(result, {"mean_aligned", "heat", "work", "mutual_information",
                              "stochastic_entropy_production", "efficiency", "ift"});
  }
}

TEST(TypedRule, ARunawayIsAnnouncedAndHasNoTheory) {
  std::string notes;
  Options options = on_cpu();
  options.on_note = [&](const std::string& note) { notes += note; };
  const Result result = run(
      single_weight("rule = 'u'\nramp_time = 0\nduration = 4\nrecords = 2\ntrajectories = 1000"), options);
  EXPECT_NE(notes.find("run away"), std::string::npos);
  EXPECT_TRUE(std::isnan(last(result, "heat_theory")));
  EXPECT_NE(result.status("entropy", 1), Status::ok);
  EXPECT_EQ(result.status("stochastic_entropy_change", 1), Status::undefined);
}

TEST(TypedRule, ATabulatedPotentialGivesTheClosedFormsHeat) {
  Config config =
      single_weight(odd_units + jumpy_schedule +
                    "trajectories = 200\nkeep = 200\nrecords = 3\nprecision = 'double'\ndt = 0.002");
  expect_close(run(config.set("rule", "1/exp(u/2)"), on_cpu()),
               run(Config(config).set("rule", "exp(-u/2)"), on_cpu()), "kept_", 3e-5);
}

TEST(TypedRule, CompiledMarginsFollowTheInterpretersPaths) {
  for (const char* rule : {"-0.7", "2*(u < 0.4)", "max(-0.3 - u, 0)/2"}) {
    SCOPED_TRACE(rule);
    const Config config =
        single_weight(odd_units + jumpy_schedule +
                      "trajectories = 200\nkeep = 200\nrecords = 4\nprecision = 'double'\ndt = 0.002")
            .set("rule", rule);
    const Config interpreted =
        Config(config).set("flip_rate", 1.0);  // the prediction does not act on the weight
    EXPECT_FALSE(Plan(config, Task::simulate).points().front().system->kernels().program);
    EXPECT_TRUE(Plan(interpreted, Task::simulate).points().front().system->kernels().program);
    expect_close(run(config, on_cpu()), run(interpreted, on_cpu()), "kept_", 1e-6);
  }
}

TEST(TypedRule, TheOptimalProtocolHasItsTabulatedHeat) {
  for (const auto& row : read_reference("protocol_fixed_rate.csv")) {
    const Result result = theory(single_weight(
        fmt::format("learning_rate = 1\nschedule = [[0, {0}], [{2}, {1}], [{2}, {3}]]\nramp_time = "
                    "{2}\nrelax_time = 25\nstiffness = {4}\ntemperature = {5}",
                    row.at("rate_start"), row.at("rate_end"), row.at("duration"), row.at("rate"),
                    row.at("stiffness"), row.at("temperature"))));
    for (const std::string name : {"heat", "efficiency", "efficiency_sign"})
      EXPECT_NEAR(last(result, name + "_theory"), std::stod(row.at(name)), 1e-8) << name;
  }
}

TEST(TypedRule, NetworksFollowTheBuiltInPaths) {
  const std::string common = odd_units +
                             "label_noise = 0.1\nfield_noise = 0.3\nlearning_rate = 0.9\ntrajectories = "
                             "9\nkeep = 9\nrecords = 3\nprecision = 'double'\n";
  for (const char* form :
       {"size = 40\nduration = 2\ndrift_rate = 0.2\ndwell = 0.7",
        "size = 600\nduration = 0.2\ninputs = 'gaussian'",
        "size = 500\nduration = 2\ninputs = 'gaussian'\nmethod = 'reduced'",
        "size = 20\nduration = 7\ndt = 0.05\nmode = 'batch'\nalpha = 1.5\nintegrator = 'heun'"}) {
    for (const auto& [name, formula] : built_in_formulas) {
      SCOPED_TRACE(name + '\n' + form);
      const Config config = teacher_student(common + form).set("rule", name);
      const Result built_in = run(config, on_cpu());
      const Result typed = run(Config(config).set("rule", formula), on_cpu());
      expect_close(typed, built_in, "kept_", 1e-9);
      expect_close(typed, built_in, "_theory", 2e-7);
      const Result scheduled = run(Config(config).set("schedule", "0.5").set("learning_rate", 1.8), on_cpu());
      expect_close(scheduled, built_in, "kept_", 1e-9);
      EXPECT_NEAR(last(scheduled, "heat"), last(built_in, "heat"), 1e-9);
    }
  }
}

TEST(TypedRule, TheReducedChainMeetsTheQuadrature) {
  const std::string chain = odd_units +
                            "method = 'reduced'\ninputs = 'gaussian'\nsize = 20000\nrecords = "
                            "4\nlearning_rate = 1\nlabel_noise = 0.05\nfield_noise = 0.3\n";
  for (const char* rule : {"perceptron", "exp(-u/2)", "(u < 0.5)*sigmoid(-u)"}) {
    SCOPED_TRACE(rule);
    expect_on_theory(run(teacher_student(chain + jumpy_schedule).set("rule", rule), on_cpu()),
                     {"Q", "R", "generalization_error", "heat"});
  }
  expect_on_theory(run(teacher_student(chain + "duration = 1.5\nrule = 'exp(-u/2)'"), on_cpu()),
                   {"excess_heat", "efficiency_excess"});
}

TEST(TypedRule, ABatchMeetsItsTheory) {
  const std::string batch =
      odd_units +
      "mode = 'batch'\nsize = 128\nalpha = 2\nlearning_rate = 1.5\nstep_bias = false\nintegrator = 'heun'\n";
  expect_on_theory(run(teacher_student(batch + jumpy_schedule + "records = 4\ndt = 0.01"), on_cpu()),
                   {"Q", "R", "heat", "work"});
  expect_on_theory(
      run(teacher_student(batch + "rule = 'sigmoid(-2*u)'\nduration = 6.5\nrecords = 2\ndt = 0.02"),
          on_cpu()),
      {"Q", "R", "heat", "work"});
}

TEST(TypedRule, ABatchOfAnyRuleDoesTheWorkOfItsSchedule) {
  // Before the examples have acted the stabilities are N(0, T/k), where U = e^(-u) - 1 has a known mean.
  const Result result =
      run(teacher_student(
              odd_units +
              "mode = 'batch'\nsize = 100\nexamples = 203\nrule = 'exp(-u)'\nlearning_rate = 2\n"
              "schedule = '0.5 + 2e4*t'\nduration = 1e-4\ndt = 1e-5\nrecords = 2\ntrajectories = 256"),
          on_cpu());
  EXPECT_NEAR(last(result, "work"), 2 * 2.5 * std::expm1(0.6 / 1.5 / 2),
              kErrors * last(result, "work_stderr"));
  EXPECT_NEAR(last(result, "heat"), 0, 0.01);
}

TEST(TypedRule, MistakesAreNamed) {
  const std::map<std::string, std::string> mistakes{
      {"rule = 'hebian'", "one of hebbian, perceptron, adatron, or a formula in u"},
      {"rule = 'exp(-v)'", "^"},
      {"rule = 'exp(-u*t)'", "cannot depend on t"},
      {"schedule = 'u'", "^"},
      {"schedule = '1 + sqrt(4 - t)'", "at t = 4.00781, because of the term 'sqrt(4 - t)'"}};
  for (const auto& [toml, expected] : mistakes) {
    for (const Config& config : {single_weight(toml), teacher_student(toml)}) {
      const std::string message = message_of<InputError>(config);
      EXPECT_NE(message.find(expected), std::string::npos) << message;
    }
  }
}

TEST(TypedRule, LeavingTheDomainFailsTheRun) {
  const std::string rule = "rule = '1 + log(2 - u)'\ntrajectories = 256\nduration = 1\n";
  for (const Config& config : {single_weight(rule), teacher_student(rule + "size = 50"),
                               teacher_student(rule + "size = 20\nmode = 'batch'"),
                               teacher_student(rule + "inputs = 'gaussian'\nmethod = 'reduced'")}) {
    const std::string message = message_of<RunError>(config);
    EXPECT_NE(message.find("log(2 - u)"), std::string::npos) << message;
  }
}

}  // namespace
}  // namespace thermolearn::testing

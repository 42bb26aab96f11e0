#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "run/plan.hpp"
#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

std::string complete(const Config& config) {
  return std::get<std::string>(theory(config).attributes.at("config"));
}

/// The message with which a run is refused. It must come before any work.
std::string refusal(const std::string& toml) {
  Options options = on_cpu();
  options.on_progress = [](const Progress& /*progress*/) { return false; };
  try {
    run(single_weight(toml), options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Config, BadInputNamesTheLineTheKeyAndARemedy) {
  const std::string many = "{ from = 1, to = 2, points = 1000 }";
  const std::vector<std::vector<std::string>> cases = {
      {"\ntemprature = 1", "config:3:", "'temprature'", "Did you mean 'temperature'?"},
      {"rate = 1", "config:2:", "Did you mean 'learning_rate'?"},
      {"zzz = 1", "Use one of: rule,"},
      {"temperature = 'hot'", "config:2:", "temperature must be a finite number above 0, not \"hot\"",
       "temperature = 1"},
      {"temperature = -1", "config:2:", "not -1"},
      {"temperature = 0", "above 0"},
      {"temperature = nan", "config:2:", "not nan"},
      {"duration = inf", "duration must be a finite number"},
      {"learning_rate = [1, 2]", "sweep it"},
      {"trajectories = 2.5", "trajectories must be a whole number from 1"},
      {"trajectories = 1e30", "trajectories must be a whole number"},
      {"seed = -1", "seed must be a whole number"},
      {"rule = 'oja'", "one of hebbian, perceptron, adatron"},
      {"shared_noise = 1", "true or false"},
      {"times = [1, 0.5]", "a rising list"},
      {"times = [1, 9]\nduration = 8", "config:2:", "times go up to 9"},
      {"times = [1]\nrecords = 3", "'times' and 'records' are both given"},
      {"duration = 1\nrelax_time = 1", "config:3:", "Remove one"},
      {"ramp_time = 0\nrelax_time = 0", "config:3:", "would last 0"},
      {"dt = 2", "config:2:", "dt = 2 is unstable", "Leave dt unset"},
      {"dt = 0.3\nrule = 'adatron'\n[sweep]\nlearning_rate = [1, 9]", "config:2:", "below 0.2",
       "at learning_rate = 9"},
      {"dt = 1e-300", "config:2:", "more than 2^48"},
      {"learning_rate = 1e5", "config:2:", "precision = \"double\""},
      {"learning_rate = 1e300", "config:2:", "learning_rate is out of a double's range", "Choose units"},
      {"keep = 20\ntrajectories = 10", "config:2:", "Lower keep"},
      {"seed = 1\nSeed = 2", "config:3:", "already given at config:2"},
      {"dt = 0,002", "config:2:", "not valid TOML"},
      {"[options]\ndt = 1", "'options' is a table"},
      {"[sweep]\ndt = 0.1", "config:3:", "move it above [sweep]"},
      {"[sweep]\ndt = []", "config:3:", "is empty"},
      {"[sweep]\ndt = [0.1, 0.1]", "twice"},
      {"[sweep]\ndt = { from = 1, to = 2, step = 1 }", "points = 20"},
      {"[sweep]\ndt = { from = 0, to = 1, points = 3, log = true }", "positive ends"},
      {"[sweep]\ndt = { from = 1, to = 2, points = 1e12 }", "config:3:", "from 2 to 1000000"},
      {"[sweep]\nstiffness = " + many + "\ntemperature = " + many + "\nramp_time = " + many,
       "config:5:", "Sweep fewer values"},
      {"records = 1e5\n[sweep]\nstiffness = " + many + "\ntemperature = [1, 2, 3, 4, 5, 6, 7, 8, 9]",
       "config:2:", "GB of memory", "'records'"},
      {std::string(2 << 20, ' '), "at most 1048576 bytes"},
  };
  for (const auto& test : cases) {
    const std::string message = refusal(test.front());
    for (std::size_t i = 1; i < test.size(); ++i)
      EXPECT_NE(message.find(test[i]), std::string::npos) << test[i] << " is not in: " << message;
  }
}

TEST(Config, DeepNestingIsRefused) {
  for (const std::string part : {"a.", "'a,'."}) {
    std::string key;
    for (int depth = 0; depth < 100'000; ++depth) key += part;
    EXPECT_NE(refusal(key + "a = 1").find("nest"), std::string::npos);
  }
  EXPECT_NE(refusal("times = " + std::string(100'000, '[')).find("nested"), std::string::npos);
}

TEST(Config, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const std::string clean =
      complete(single_weight("rule = 'adatron'\ntrajectories = 1000000\nlearning_rate = 2\nrecords = 2"));
  EXPECT_EQ(
      complete(Config::from_toml("\xEF\xBB\xBF# title\r\n\r\nModel = \"Single_Weight\"\r\nRULE = "
                                 "\"AdaTron\"\r\ntrajectories = 1e6\r\nlearning-rate = 2.0\r\nrecords = 2")),
      clean);
  EXPECT_EQ(complete(Config("single weight")
                         .parse_set("rule = ADATRON")
                         .parse_set("trajectories=1_000_000")
                         .parse_set("learning_rate=2.")
                         .parse_set("records=2")),
            clean);
}

/// The same keys and values, spelt, spaced and ordered at random.
TEST(Config, AnySpellingGivesTheSameConfigWhichReadsBackAsItself) {
  std::mt19937_64 random(3);
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  const auto respelt = [&](std::string word) {
    for (char& letter : word) {
      if (letter == '_' && random() % 2 == 0) letter = '-';
      if (random() % 3 == 0) letter = static_cast<char>(std::toupper(letter));
    }
    return word;
  };
  for (int trial = 0; trial < 200; ++trial) {
    const double rate = std::exp(std::normal_distribution<double>()(random));
    const auto thousands = static_cast<std::int64_t>(1 + random() % 999);
    const std::string integrator = one_of({"euler", "heun"});
    Config clean("single-weight");
    clean.set("learning_rate", rate)
        .set("trajectories", 1000 * thousands)
        .set("integrator", integrator)
        .set("records", 1.0);

    std::vector<std::string> lines;
    for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
             {"model", "'" + respelt("single_weight") + "'"},
             {"learning_rate", random() % 2 == 0 ? fmt::format("{}", rate) : fmt::format("{:.17e}", rate)},
             {"trajectories", std::to_string(thousands) + one_of({"000", "_000", "e3", "000.0", "E+3"})},
             {"integrator", '"' + respelt(integrator) + '"'},
             {"records", "1"}}) {
      lines.push_back(one_of({"", "  ", "\t"}) + respelt(key) + one_of({"=", " = ", "\t= "}) + value +
                      one_of({"", " ", " # é"}));
    }
    lines.insert(lines.end(), random() % 3, one_of({"", "# a title"}));
    std::ranges::shuffle(lines, random);
    const std::string text =
        one_of({"", "\xEF\xBB\xBF"}) + fmt::format("{}", fmt::join(lines, one_of({"\n", "\r\n"})));
    ASSERT_EQ(complete(Config::from_toml(text)), complete(clean)) << text;
    ASSERT_EQ(complete(Config::from_toml(complete(clean))), complete(clean));
  }
}

TEST(Config, ADamagedOneIsAcceptedOrRefusedButNeverFailsOtherwise) {
  std::mt19937 random(4);
  const std::string clean =
      describe("teacher-student") +
      "[sweep]\nsize = { from = 10, to = 1000, points = 3, log = true }\nseed = [1, 2]\n";
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = clean;
    for (int edit = 0; edit < 4; ++edit)
      text[random() % text.size()] = "09.e-_=,[]{}'\"\n#\xFF"[random() % 17];
    try {
      const Plan plan(Config::from_toml(text), Task::simulate);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 2000);
}

TEST(Config, TheDescribedConfigIsTheDefault) {
  for (const ModelSummary& model : models())
    EXPECT_EQ(complete(Config::from_toml(describe(model.name))), complete(Config(model.name)));
}

TEST(Config, SweepsKeepTheirOrderAndTheirRoundValues) {
  const Result result = theory(
      single_weight(
          "records = 1\n[sweep]\ntemperature = { from = 0.1, to = 0.4, points = 4 }\nlearning_rate = [2, 1]")
          .parse_sweep("trajectories=10:1000:5:log")
          .parse_sweep("rule=\"hebbian\""));
  EXPECT_EQ(result.at("heat_theory").dimensions,
            (std::vector<std::string>{"temperature", "learning_rate", "trajectories", "rule", "time"}));
  EXPECT_EQ(result.numbers("temperature"), (std::vector{0.1, 0.2, 0.3, 0.4}));
  EXPECT_EQ(std::get<std::vector<std::int64_t>>(result.at("trajectories").values),
            (std::vector<std::int64_t>{10, 32, 100, 316, 1000}));
  EXPECT_EQ(Config("any").parse_sweep("f=max(a,b),'x,y',[1,2]").entries().front().values.size(), 3);
}

TEST(Config, LaterSettingsReplaceTheFiles) {
  const Config file = single_weight("duration = 5\nrecords = 2\n[sweep]\nramp_time = [1, 2]");
  EXPECT_EQ(theory(Config(file).parse_set("ramp_time=3").parse_set("relax_time=1")).numbers("time"),
            (std::vector{0.0, 4.0}));
  EXPECT_EQ(theory(Config(file).parse_set("times=[1,2]")).numbers("time"), (std::vector{1.0, 2.0}));
  EXPECT_EQ(theory(single_weight("relax_time = 1").parse_set("duration=7")).numbers("time").back(), 7);
  EXPECT_EQ(theory(single_weight("times = [1, 20]")).numbers("time_reached").back(), 20);
}

}  // namespace
}  // namespace thermolearn::testing

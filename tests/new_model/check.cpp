// `thermolearn check` in a build whose only model is that of examples/new_model/.
#include <gtest/gtest.h>

#include "models/model.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {
namespace resetting {
Model declare();
}

/// Takes the place of the library's list.
const std::vector<Model>& all_models() {
  static const std::vector<Model> models{resetting::declare()};
  return models;
}

TEST(NewModel, MeetsItsTheoryOnEveryBackEnd) {
  int outcomes = 0;
  EXPECT_TRUE(check({}, [&](const CheckOutcome& outcome) {
    ++outcomes;
    EXPECT_TRUE(outcome.passed) << outcome.subject << ": " << outcome.detail;
  }));
  EXPECT_GE(outcomes, 2);
}

}  // namespace thermolearn

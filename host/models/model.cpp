#include "models/model.hpp"

namespace thermolearn {

// The start is measured on the same trajectories, because its noise cancels noise in what follows.
PointPlan Experiment::plan(const Timeline& steps) const {
  PointPlan plan;
  plan.parameters = parameters(steps);
  if (steps.step(0) > 0) plan.records.push_back(record_plan(steps, std::nullopt));
  for (std::size_t record = 0; record < steps.records(); ++record)
    plan.records.push_back(record_plan(steps, record));
  return plan;
}

}  // namespace thermolearn

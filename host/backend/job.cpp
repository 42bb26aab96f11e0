#include "backend/job.hpp"

namespace thermolearn {

std::vector<double> Job::all_parameters() const {
  std::vector<double> all;
  for (const PointPlan& point : points)
    all.insert(all.end(), point.parameters.begin(), point.parameters.end());
  return all;
}

}  // namespace thermolearn

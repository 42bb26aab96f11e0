// The key that `optimize` varies: a formula of time, which it replaces by straight pieces.
#pragma once

#include <span>

#include "formula/unary_function.hpp"
#include "run/plan.hpp"

namespace thermolearn {

/// Free at evenly spaced nodes from 0 to its end, with a jump at both from and to what the user gave.
class Control {
 public:
  /// Throws InputError unless the plan has such a key.
  Control(const Plan& plan, const std::string& name);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Of the free part: ramp_time if that lies within the run, or else the last record.
  [[nodiscard]] double end() const { return end_; }
  /// A typical value.
  [[nodiscard]] double scale() const { return scale_; }

  [[nodiscard]] std::vector<double> node_times(int pieces) const;
  /// The user's formula at the nodes, from within at both ends.
  [[nodiscard]] std::vector<double> given_values(int pieces) const;
  [[nodiscard]] std::string formula(std::span<const double> values) const;

 private:
  std::string name_;
  UnaryFunction given_;
  double end_;
  double scale_ = 0;
  double last_ = 0;
  std::string afterwards_;  // the user's formula, if it still changes after the end
};

}  // namespace thermolearn

// What `committee` and `spiked` share: they learn from fresh samples in steps of 1/N, or from the mean force
// in continuous time, and start from given overlaps.
#pragma once

#include "models/plain_model.hpp"

namespace thermolearn {

class SampledLearner : public PlainSystem {
 public:
  explicit SampledLearner(const Settings& settings) : PlainSystem(settings) {
    if (is_sampled() && settings.is_number("dt"))
      settings.refuse("dt", "with samples a step lasts 1 / size, which is part of the model",
                      "Raise size, or set batch_size = 0.");
    if (number("init_overlap") * number("init_overlap") >= number("init_norm"))
      settings.refuse("init_overlap", "the square of init_overlap must be below init_norm", "Lower it.");
  }

  [[nodiscard]] int weak_order() const override { return takes_heun_steps() ? 2 : 1; }

 protected:
  [[nodiscard]] bool is_sampled() const { return amount("batch_size") > 0; }
  [[nodiscard]] StepRule step_rule_with(double free_step) const {
    return is_sampled() ? StepRule{1 / amount("size"), StepRule::Kind::fixed} : StepRule{free_step};
  }
};

inline Parameter batch_size_key() {
  return count_key("batch_size", 1, "fresh samples averaged in a step; 0 for the exact mean force", {0, 1e5},
                   "b");
}

}  // namespace thermolearn

// What `random-labels` and `teacher-student` become when the examples are the user's.
#pragma once

#include "models/model.hpp"

namespace thermolearn::given_batch {

/// Whether the learning force is the sum of the examples' pushes, or the size times their mean.
enum class Force { sum, mean };

/// `model` itself, unless the config has `data`.
Model for_config(Model model, const Config& config, Force force);

}  // namespace thermolearn::given_batch

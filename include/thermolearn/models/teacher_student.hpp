// A student perceptron w that learns from a teacher B, both of N weights. Units are natural: k = T = 1.
#pragma once

#include "thermolearn/models/teacher_student/batch.hpp"
#include "thermolearn/models/teacher_student/online.hpp"
#include "thermolearn/models/teacher_student/reduced.hpp"

namespace thermolearn::teacher_student {

/// Binary inputs, then Gaussian ones, for each of: online, online with a drifting teacher, batch.
struct Networks : Variants<Online<false, false>, Online<true, false>, Online<false, true>, Online<true, true>,
                           Batch<false>, Batch<true>> {};

/// Without noise or drift, then with. A float could not register the chain's steps at large N.
struct SmallSystems : Variants<Reduced<false>, Reduced<true>> {
  static constexpr bool kDoubleOnly = true;
};

}  // namespace thermolearn::teacher_student

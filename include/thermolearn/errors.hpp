#pragma once

#include <stdexcept>
#include <string>

namespace thermolearn {

/// The request cannot be carried out as given. It is thrown before any work, and names the cause and a
/// remedy.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The work started and failed: a trajectory overflowed, the GPU reported an error, the disk filled up.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The caller asked the run to stop.
struct Interrupted : std::runtime_error {
  explicit Interrupted(const std::string& message = "interrupted; nothing was saved.")
      : std::runtime_error(message) {}
};

}  // namespace thermolearn

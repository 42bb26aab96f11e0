#pragma once

#include <chrono>
#include <string>

#include "thermolearn/thermolearn.hpp"

namespace thermolearn::cli {

/// "0.25 s", "12 min", "3.1 h" or "2.0 days".
std::string format_duration(double seconds);

/// Progress on stderr: a bar on a terminal, and otherwise a line now and then for the log.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  void clear();

 private:
  std::chrono::steady_clock::time_point start_;
  bool terminal_;
  bool drawn_ = false;
  double next_line_ = 5;  // seconds after the start
};

}  // namespace thermolearn::cli

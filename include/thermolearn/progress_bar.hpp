// Progress as text, for programs that want to show it as the command does.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

/// "0.25 s", "12 min", "3.1 h" or "2.0 days".
std::string format_duration(double seconds);

class ProgressBar {
 public:
  /// With `redraws`, as on a terminal, it is a bar. Otherwise it is a line now and then, for a log.
  ProgressBar(std::function<void(const std::string&)> write, bool redraws);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  void clear();

 private:
  std::function<void(const std::string&)> write_;
  bool redraws_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t drawn_ = 0;  // characters
  double next_line_ = 5;   // seconds after the start
};

}  // namespace thermolearn

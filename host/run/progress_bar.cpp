#include "thermolearn/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace thermolearn {

std::string format_duration(double seconds) {
  if (seconds < 99.5) return fmt::format("{:.2g} s", seconds);
  if (seconds < 99.5 * 60) return fmt::format("{:.2g} min", seconds / 60);
  if (seconds < 48 * 3600) return fmt::format("{:.2g} h", seconds / 3600);
  return fmt::format("{:.3g} days", seconds / (24 * 3600));
}

ProgressBar::ProgressBar(std::function<void(const std::string&)> write, bool redraws)
    : write_(std::move(write)), redraws_(redraws) {}

void ProgressBar::show(const Progress& progress) {
  const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  if (progress.weight_steps_done == 0 || (!redraws_ && elapsed < next_line_)) return;
  const double share = std::min(1.0, progress.weight_steps_done / progress.weight_steps);
  const std::string status =
      fmt::format("{:3.0f}%  {:.2e} weight-steps/s  {} left", 100 * share,
                  progress.weight_steps_done / elapsed, format_duration(elapsed * (1 - share) / share));
  if (redraws_) {
    constexpr std::size_t kWidth = 28;
    const std::string line = fmt::format(
        "[{:<{}}] {}", std::string(static_cast<std::size_t>(share * kWidth), '#'), kWidth, status);
    // Spaces erase what was there: notebooks do not know a terminal's escape codes.
    drawn_ = std::max(drawn_, line.size());
    write_(fmt::format("\r{:<{}}", line, drawn_));
  } else {
    write_(status + '\n');
    next_line_ += std::min(next_line_, 600.0);
  }
}

void ProgressBar::clear() {
  if (drawn_ > 0) write_(fmt::format("\r{:{}}\r", "", drawn_));
  drawn_ = 0;
}

}  // namespace thermolearn

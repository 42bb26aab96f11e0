#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "backend/backend.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Collects heartbeats from all threads and passes them on to Options::on_progress, at its promised pace.
class ProgressMeter {
 public:
  explicit ProgressMeter(const Options& options) : options_(options) {}

  /// Only while no work is going on.
  void expect(double weight_steps_left) { weight_steps_ = done_ + weight_steps_left; }

  /// Returns false, in every thread, once the caller has asked to stop.
  bool add(double weight_steps) {
    if (!options_.on_progress) return true;
    done_ += weight_steps;
    if (const std::unique_lock lock(reporting_, std::try_to_lock);
        lock && !stopped_ &&
        (!std::exchange(reported_, true) || since_last_report_.seconds() >= kSecondsBetweenReports)) {
      since_last_report_ = {};
      stopped_ = !options_.on_progress({done_, weight_steps_});
    }
    return !stopped_;
  }

  /// It throws Interrupted once the caller has waited `grace` seconds for the run to stop.
  [[nodiscard]] Heartbeat heartbeat(double grace = 0) {
    return [this, grace](double weight_steps) {
      if (!add(weight_steps) && since_last_report_.seconds() >= grace) throw Interrupted();
    };
  }

 private:
  static constexpr double kSecondsBetweenReports = 0.1;

  const Options& options_;
  double weight_steps_ = 0;
  std::atomic<double> done_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex reporting_;
  bool reported_ = false;
  Stopwatch since_last_report_;
};

}  // namespace thermolearn

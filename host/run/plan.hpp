// A config, checked and expanded: everything that can be known, or refused, before any work.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/model.hpp"

namespace thermolearn {

/// Throws InputError, suggesting the nearest name.
const Model& find_model(const std::string& name, const std::string& origin = "");

/// Those that the model neither lacks nor replaces.
std::vector<Parameter> common_parameters_of(const Model& model);
/// The model's own keys, then the common ones.
std::vector<Parameter> parameters_of(const Model& model);

struct Point {
  Point(const Model& model, const Settings& point_settings);

  Settings settings;
  std::unique_ptr<System> system;
  Timeline timeline;
  Precision precision;
  std::uint64_t trajectories;
  std::size_t keep;
  int bins;
  bool histograms_at_all_records;
  bool estimates_step_bias;
  bool chooses_step;  // may halve it before the run

  [[nodiscard]] double weight_steps() const {
    return static_cast<double>(trajectories) * static_cast<double>(timeline.last_step()) *
           static_cast<double>(system->workload().weights);
  }
  /// The first record that stores histograms.
  [[nodiscard]] std::size_t first_histogram() const {
    return histograms_at_all_records ? 0 : timeline.records() - 1;
  }
};

enum class Task { simulate, theory_only };

/// The largest of each length over the points. Shorter ones are padded with NaN.
struct Extents {
  std::size_t records = 0;
  std::size_t keep = 0;
  std::size_t bins = 0;
  bool histograms_at_all_records = false;
  bool step_bias = false;
  std::size_t groups = 0;  // of the jackknife, if its values are stored
};

class Plan {
 public:
  Plan(const Config& config, Task task);
  Plan(const Plan&) = delete;  // points refer to the sweep
  Plan& operator=(const Plan&) = delete;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] Task task() const { return task_; }
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }
  [[nodiscard]] const Extents& extents() const { return extents_; }
  /// Before any step is halved.
  [[nodiscard]] double weight_steps() const;
  [[nodiscard]] double weight_steps(const std::vector<std::size_t>& batch) const;

  /// The job for points that can share one, with empty plans for them.
  [[nodiscard]] Job job_for(const std::vector<std::size_t>& batch) const;

  [[nodiscard]] Attributes fingerprints() const { return points_.front().system->fingerprints(); }
  /// The complete config, which reruns this plan.
  [[nodiscard]] std::string to_toml() const;
  /// What was adjusted: a shortened dt, records that share a step.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  Model model_;
  Sweep sweep_;
  Task task_;
  Extents extents_;
  std::vector<Point> points_;
};

}  // namespace thermolearn

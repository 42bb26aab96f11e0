// Lays out a plan's variables as docs/results.md describes, and fills them point by point.
#pragma once

#include <map>
#include <string>

#include "run/plan.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {

/// Different points may be added from different threads.
class ResultBuilder {
 public:
  explicit ResultBuilder(const Plan& plan);

  /// Takes over what an earlier part of the same run found.
  void start_from(const Result& earlier);

  void set_steps(std::size_t point, const Timeline& steps);
  /// Comes before the point's measurements, which it may flag.
  void add_step_bias(std::size_t point, const std::vector<std::vector<Estimate>>& biases,
                     std::uint64_t coupled);
  void add_theory(std::size_t point, const Experiment& experiment);
  void add_measurements(std::size_t point, const Experiment& experiment, const PointPlan& point_plan,
                        const PointTally& tally);

  /// Once every point is finished.
  void conclude();
  /// Those that describe the simulation are the caller's to give.
  void set_attributes(const Attributes& attributes);
  [[nodiscard]] const Result& result() const { return result_; }
  Result take() && { return std::move(result_); }

 private:
  using Dimensions = std::vector<std::string>;

  void add_coordinate(const std::string& name, Variable::Values values, const std::string& long_name,
                      const std::string& units);
  Attributes& attributes_of(const std::string& name);
  void set_symbol(const std::string& name, const std::string& symbol);
  /// Declares a variable over the swept dimensions and then `inner`.
  template <class T>
  Variable& declare(const std::string& name, const Dimensions& inner, T fill, const std::string& long_name,
                    const std::string& units);
  template <class T = double>
  T* data(const std::string& name) {
    return std::get<std::vector<T>>(result_.variables[positions_.at(name)].values).data();
  }

  void declare_axes();
  void declare_times();
  void declare_observables();
  void declare_step_bias();
  void declare_samples();
  void add_histograms(std::size_t point, std::size_t record, const Experiment& experiment,
                      const RecordPlan& record_plan, const RecordTally& tally);
  void flag_step_bias(std::size_t point, std::size_t records);
  [[nodiscard]] double weight_steps_done();
  void add_kept(std::size_t point, std::size_t record, const Experiment& experiment,
                const RecordTally& tally);

  const Plan& plan_;
  Result result_;
  std::map<std::string, std::size_t> positions_;
  Dimensions swept_;
  std::string record_dimension_;
  std::vector<std::size_t> reported_;  // the observables that some point has
};

}  // namespace thermolearn

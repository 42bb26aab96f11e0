// The short way to declare a model without estimators of its own: one class, and one list of quantities.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "models/keys.hpp"
#include "models/model.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn {

struct Quantity {
  static constexpr int kDerived = -1;

  Observable observable;
  /// If it is the mean of one of the physics' values, it is estimated, kept and given a step bias unasked.
  int value = kDerived;
  bool histogram = false;
};

/// Declares a further theory of a quantity, which `solve` gives under its name and the suffix.
Quantity other_theory_of(const Quantity& quantity, const std::string& suffix, const std::string& which);

/// By the quantities' names.
using Numbers = std::map<std::string, double>;
using Estimates = std::map<std::string, Estimate>;

/// What there is to make one record's estimates from.
struct Reading {
  const Timeline& timeline;
  std::span<const RecordTally> tallies;
  std::size_t record;
  const Numbers& theory;

  [[nodiscard]] const RecordTally& tally() const { return tallies[record]; }
  [[nodiscard]] double time() const { return timeline.time_reached(record); }
  [[nodiscard]] Jackknife mean(int value) const { return mean_of(tally(), value); }
  /// Per time, since the record before.
  [[nodiscard]] Estimate rate_of(int value) const;
  /// Of exp(x). `histogram` is the place of x's exponent_binning in the record's plan.
  [[nodiscard]] Estimate exponential_mean(int value, std::size_t histogram) const;
};

class PlainSystem : public System {
 public:
  explicit PlainSystem(const Settings& settings) : settings_(settings) {}

  /// Whether this point has the quantity.
  [[nodiscard]] virtual bool has(const std::string& /*name*/) const { return true; }

  /// False for a value of which there is only a theory.
  [[nodiscard]] virtual bool measures(int /*value*/) const { return true; }

  // The rest is called on a copy that lives as long as the experiment, so `solve` may keep what the others
  // need.
  /// The theory at each record; what it leaves out is NaN.
  virtual std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) = 0;
  [[nodiscard]] virtual std::vector<double> parameters(const Timeline& steps) const = 0;
  /// For a record, or for the start. Its step is set already.
  virtual void plan(RecordPlan& /*plan*/, std::optional<std::size_t> /*record*/) const {}
  /// Adds to the plain means, or replaces them.
  virtual void estimate(const Reading& /*reading*/, Estimates& /*estimates*/) const {}
  [[nodiscard]] virtual double density(int /*value*/, std::size_t /*record*/, double /*x*/) const {
    return kNaN;
  }
  [[nodiscard]] virtual double lattice(int /*value*/) const { return 0; }

  [[nodiscard]] double ramp_end() const override { return 0; }
  void check_numerics(const Timeline& /*timeline*/, Precision /*precision*/) const override {}
  [[nodiscard]] double unit(int /*value*/) const override { return 1; }
  /// The numbers of `parameters`, if they may be many.
  [[nodiscard]] virtual std::size_t table_numbers() const { return 0; }
  [[nodiscard]] std::size_t numbers_per_record(const Timeline& timeline) const override {
    return 2000 + table_numbers() / (timeline.records() + 1);
  }

 protected:
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] double number(std::string_view key) const { return settings_.number(key); }
  [[nodiscard]] double amount(std::string_view key) const { return settings_.amount(key); }
  [[nodiscard]] bool takes_heun_steps() const { return settings_.word("integrator") == "heun"; }
  [[nodiscard]] LangevinStep langevin_step(double dt, double temperature) const {
    return {dt, std::sqrt(2 * temperature * dt), takes_heun_steps() ? 1.0 : 0.0};
  }
  /// Appends a table for team.table() to a Parameters or a Record, and returns its place.
  double append_table(std::vector<double>& numbers, std::span<const double> table) const;
  /// Refuses a dt that is unstable for this curvature.
  void require_stable(const Timeline& timeline, double curvature) const;
  /// Refuses weights so large that rounding eats into a step of that size.
  void require_resolved(double largest_weight, double step, Precision precision) const;

 private:
  Settings settings_;
};

/// Writes a Parameters or a Record ahead of its tables, for which `numbers` must have begun with room.
template <class Struct>
std::vector<double> headed_by(const Struct& head, std::vector<double> numbers) {
  std::ranges::copy(as_numbers(head), numbers.begin());
  return numbers;
}

/// Lays out a large system's arrays.
class Arrays {
 public:
  /// Returns the new array's place.
  double add(double count) { return std::exchange(numbers_, numbers_ + count); }
  /// Refuses, naming `key`, more than the kernels can index.
  [[nodiscard]] Workload workload(const Settings& settings, std::string_view key, double weights, double cost,
                                  double survey_cost = 0) const;

 private:
  double numbers_ = 0;
};

using Quantities = std::shared_ptr<const std::vector<Quantity>>;

std::unique_ptr<Experiment> experiment_of(std::unique_ptr<PlainSystem> system, Quantities quantities,
                                          const Timeline& timeline, const Heartbeat& heartbeat);
void list_quantities(Model& model, const std::vector<Quantity>& quantities);

/// Completes a declaration with its observables, samples, means and system.
template <class Plain>
Model plain_model(Model model, std::vector<Quantity> quantities) {
  class Declared final : public Plain {
   public:
    Declared(const Settings& settings, Quantities all) : Plain(settings), quantities_(std::move(all)) {}

    [[nodiscard]] bool reports(std::size_t index) const override {
      return this->has((*quantities_)[index].observable.name);
    }
    [[nodiscard]] bool reports_value(int value) const override {
      return this->measures(value) &&
             reports(std::ranges::find(*quantities_, value, &Quantity::value) - quantities_->begin());
    }
    [[nodiscard]] std::unique_ptr<Experiment> prepare(const Timeline& timeline,
                                                      const Heartbeat& heartbeat) const override {
      return experiment_of(std::make_unique<Declared>(*this), quantities_, timeline, heartbeat);
    }

   private:
    Quantities quantities_;
  };
  list_quantities(model, quantities);
  model.system = [all = std::make_shared<const std::vector<Quantity>>(std::move(quantities))](
                     const Settings& settings) { return std::make_unique<Declared>(settings, all); };
  return model;
}

}  // namespace thermolearn

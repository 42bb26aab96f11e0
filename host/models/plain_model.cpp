#include "models/plain_model.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/exponential_average.hpp"

namespace thermolearn {
namespace {

class PlainExperiment final : public Experiment {
 public:
  PlainExperiment(std::unique_ptr<PlainSystem> system, Quantities quantities, const Timeline& timeline,
                  const Heartbeat& heartbeat)
      : system_(std::move(system)),
        quantities_(std::move(quantities)),
        timeline_(timeline),
        heartbeat_(heartbeat),
        theory_(system_->solve(timeline, heartbeat)) {
    theory_.resize(timeline.records());
  }

  [[nodiscard]] std::vector<double> theory(std::size_t record) const override {
    return in_order(theory_[record], kNaN);
  }
  [[nodiscard]] double theory_density(int value, std::size_t record, int /*label*/, double x) const override {
    return system_->density(value, record, x);
  }
  [[nodiscard]] bool measures(int value, std::size_t /*record*/) const override {
    return system_->reports_value(value);
  }
  [[nodiscard]] double lattice(int value) const override { return system_->lattice(value); }
  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    return system_->parameters(steps);
  }

  [[nodiscard]] RecordPlan record_plan(const Timeline& steps,
                                       std::optional<std::size_t> record) const override {
    RecordPlan plan{record ? steps.step(*record) : 0, {0}, {}};
    system_->plan(plan, record);
    return plan;
  }

  [[nodiscard]] std::vector<std::vector<Estimate>> estimates(const PointPlan& /*plan*/,
                                                             const PointTally& tally) const override {
    std::vector<std::vector<Estimate>> all;
    for (std::size_t record = 0; record < timeline_.records(); ++record) {
      heartbeat_(0);
      const Reading reading{timeline_, std::span(tally).last(timeline_.records()), record, theory_[record]};
      Estimates found;
      for (const Quantity& quantity : *quantities_) {
        if (quantity.value != Quantity::kDerived && system_->measures(quantity.value))
          found[quantity.observable.name] =
              (reading.mean(quantity.value) * system_->unit(quantity.value)).estimate();
      }
      if (reading.tally().trajectories() > 0) system_->estimate(reading, found);
      all.push_back(in_order(found, Estimate{}));
    }
    return all;
  }

 private:
  template <class T>
  [[nodiscard]] std::vector<T> in_order(const std::map<std::string, T>& by_name, const T& missing) const {
    std::vector<T> listed(quantities_->size(), missing);
    for (const auto& [name, value] : by_name) {
      std::size_t place = 0;
      while (place < listed.size() && (*quantities_)[place].observable.name != name) ++place;
      if (place == listed.size()) throw std::logic_error(fmt::format("no quantity '{}' is declared", name));
      if (system_->has(name)) listed[place] = value;
    }
    return listed;
  }

  std::unique_ptr<PlainSystem> system_;
  Quantities quantities_;
  Timeline timeline_;
  Heartbeat heartbeat_;
  std::vector<Numbers> theory_;
};

}  // namespace

Estimate Reading::rate_of(int value) const {
  const Jackknife change = record == 0 ? mean(value) : mean(value) - mean_of(tallies[record - 1], value);
  return (change * (1 / timeline.interval_before(record))).estimate();
}

Estimate Reading::exponential_mean(int value, std::size_t histogram) const {
  const Binning binning = exponent_binning(0);
  const std::vector<std::uint64_t>& counts = tally().counts[histogram];
  double squares = 0;
  for (std::size_t cell = 0; cell < counts.size(); ++cell) {
    if (counts[cell] > 0)
      squares += static_cast<double>(counts[cell]) *
                 std::exp(2 * (binning.low + (static_cast<double>(cell) - 0.5) * binning.width));
  }
  return exponential_average(mean(value), squares / static_cast<double>(tally().trajectories()), counts).mean;
}

double PlainSystem::append_table(std::vector<double>& numbers, std::span<const double> table) const {
  constexpr std::size_t kReadBeyond = 16;  // look_up loads two whole registers
  constexpr std::size_t kCacheLine = 8;
  const std::size_t place = (numbers.size() + kCacheLine - 1) / kCacheLine * kCacheLine;
  numbers.resize(place);
  if (settings_.word("precision") == "double") {
    numbers.insert(numbers.end(), table.begin(), table.end());
  } else {
    const std::vector<float> rounded(table.begin(), table.end());
    numbers.resize(place + (table.size() + 1) / 2);
    std::ranges::copy(std::as_bytes(std::span(rounded)),
                      reinterpret_cast<std::byte*>(numbers.data() + place));
  }
  numbers.resize(numbers.size() + kReadBeyond);
  return static_cast<double>(place);
}

void PlainSystem::require_stable(const Timeline& timeline, double curvature) const {
  if (timeline.dt() * curvature < 2) return;
  settings_.refuse(
      "dt",
      fmt::format(
          "a step of {:.4g} is unstable: it must be below {:.4g}, which is 2 over the greatest curvature",
          timeline.dt(), 2 / curvature),
      settings_.is_number("dt") ? "Leave dt unset, or shorten it." : "Weaken the forces, or raise size.");
}

void PlainSystem::require_resolved(double largest_weight, double step, Precision precision) const {
  if (step == 0 || largest_weight / step <= (precision == Precision::float32 ? 0x1p18 : 0x1p46)) return;
  settings_.refuse(
      "precision",
      fmt::format("a weight is {:.2g} times the noise of one step, which precision = \"{}\" cannot resolve",
                  largest_weight / step, settings_.word("precision")),
      "Set precision = \"double\", or take longer steps.");
}

Workload Arrays::workload(const Settings& settings, std::string_view key, double weights, double cost,
                          double survey_cost) const {
  constexpr double kMostNumbers = 1e9;
  if (numbers_ > kMostNumbers) {
    settings.refuse(
        key, fmt::format("a replica would hold {:.3g} numbers, and may hold {:.0g}", numbers_, kMostNumbers),
        "Make it smaller.");
  }
  return {static_cast<std::int64_t>(weights), cost, static_cast<std::int64_t>(numbers_), survey_cost};
}

Quantity other_theory_of(const Quantity& quantity, const std::string& suffix, const std::string& which) {
  const Observable& of = quantity.observable;
  return {
      {of.name + suffix, of.long_name + ", " + which, of.units, of.symbol, Observable::Role::other_theory}};
}

std::unique_ptr<Experiment> experiment_of(std::unique_ptr<PlainSystem> system, Quantities quantities,
                                          const Timeline& timeline, const Heartbeat& heartbeat) {
  return std::make_unique<PlainExperiment>(std::move(system), std::move(quantities), timeline, heartbeat);
}

void list_quantities(Model& model, const std::vector<Quantity>& quantities) {
  for (const auto& [observable, value, histogram] : quantities) {
    model.observables.push_back(observable);
    if (value == Quantity::kDerived) continue;
    if (std::ranges::count(model.samples, value, &Sample::value) == 0)
      model.samples.push_back(
          {observable.name, observable.long_name, observable.units, observable.symbol, value, histogram});
    if (observable.role != Observable::Role::diagnostic) model.means.push_back({observable.name, value});
  }
}

}  // namespace thermolearn

#include "models/committee/theory.hpp"

#include <numbers>

#include "theory/linear_algebra.hpp"
#include "theory/ode.hpp"
#include "thermolearn/physics/activation.hpp"

namespace thermolearn::committee {
namespace {

/// The covariance of all fields, the student's first. The start treats all units with a partner alike and all
/// others alike, and the flow keeps that, so a few numbers make up the whole matrix, and rounding cannot
/// break the symmetry.
class Overlaps {
 public:
  explicit Overlaps(const Machine& machine) : machine_(machine), units_(machine.hidden + machine.teachers) {
    std::map<std::array<bool, 4>, int> kinds;
    for (int k = 0; k < machine.hidden; ++k) {
      for (int other = 0; other < units_; ++other) {
        const bool teaches = other >= machine.hidden;
        const int index = teaches ? other - machine.hidden : other;
        const int pairs = machine.first_overlap == 0 ? 0 : std::min(machine.hidden, machine.teachers);
        const bool own_paired = k < pairs;
        const bool other_paired = index < pairs;
        const auto [kind, is_new] = kinds.try_emplace({teaches, index == k && (own_paired || !teaches),
                                                       teaches ? own_paired : own_paired && other_paired,
                                                       teaches ? other_paired : own_paired || other_paired},
                                                      static_cast<int>(kinds.size()));
        kind_of_.push_back(kind->second);
        if (is_new) examples_.emplace_back(k, other);
      }
    }
  }

  [[nodiscard]] OdeState first() const {
    OdeState state;
    for (const auto& [k, other] : examples_)
      state.push_back(other == k                     ? machine_.first_norm
                      : other - machine_.hidden == k ? machine_.first_overlap
                                                     : 0);
    return state;
  }

  [[nodiscard]] SquareMatrix matrix(const OdeState& state) const {
    SquareMatrix all(units_);
    for (int n = machine_.hidden; n < units_; ++n) all(n, n) = 1;
    for (int i = 0; i < std::ssize(kind_of_); ++i)
      all(i / units_, i % units_) = all(i % units_, i / units_) = state[kind_of_[i]];
    return all;
  }

  [[nodiscard]] OdeState change(const OdeState& state) const {
    const SquareMatrix all = matrix(state);
    OdeState rates;
    for (const auto& [k, other] : examples_) {
      const bool both_learn = other < machine_.hidden;
      double rate = machine_.learning_rate * (push(all, k, other) + (both_learn ? push(all, other, k) : 0)) -
                    (both_learn ? 2 : 1) * machine_.weight_decay * all(k, other) +
                    (k == other ? 2 * machine_.temperature : 0);
      if (both_learn && machine_.batch_size > 0)
        rate +=
            machine_.learning_rate * machine_.learning_rate * diffusion(all, k, other) / machine_.batch_size;
      rates.push_back(rate);
    }
    return rates;
  }

  [[nodiscard]] double error(const SquareMatrix& all) const {
    double sum = 0;
    for (int a = 0; a < units_; ++a) {
      for (int b = 0; b <= a; ++b)
        sum +=
            (a == b ? 0.5 : 1) * sign(a) * sign(b) * mean_activation_product(all(a, a), all(b, b), all(a, b));
    }
    return sum;
  }

  [[nodiscard]] double energy(const SquareMatrix& all) const {
    double sum = machine_.learning_rate * error(all);
    for (int k = 0; k < machine_.hidden; ++k) sum += machine_.weight_decay * all(k, k) / 2;
    return sum;
  }

 private:
  [[nodiscard]] double sign(int unit) const { return unit < machine_.hidden ? -1 : 1; }

  /// Weighting by a unit's slope, which is a Gaussian, gives a Gaussian again.
  [[nodiscard]] SquareMatrix weighted_by(const SquareMatrix& all, int k) const {
    SquareMatrix result = all;
    for (int i = 0; i < units_ * units_; ++i)
      result.entries[i] -= all(i / units_, k) * all(k, i % units_) / (1 + all(k, k));
    return result;
  }

  [[nodiscard]] double push(const SquareMatrix& all, int k, int along) const {
    const SquareMatrix weighted = weighted_by(all, k);
    double sum = 0;
    for (int b = 0; b < units_; ++b)
      sum += sign(b) * weighted(along, b) / std::sqrt((1 + all(k, k)) * (1 + weighted(b, b)));
    return 2 / std::numbers::pi * sum;
  }

  [[nodiscard]] double diffusion(const SquareMatrix& all, int k, int j) const {
    const SquareMatrix once = weighted_by(all, k);
    return 2 / std::numbers::pi *
           (2 * error(weighted_by(once, j)) + machine_.label_noise * machine_.label_noise) /
           std::sqrt((1 + all(k, k)) * (1 + once(j, j)));
  }

  const Machine& machine_;
  int units_;
  std::vector<int> kind_of_;                   // [student unit][unit]
  std::vector<std::pair<int, int>> examples_;  // a pair of units of each kind
};

Numbers described(const SquareMatrix& all, const Machine& machine) {
  const int hidden = machine.hidden;
  SquareMatrix student(hidden);
  double specialization = 0;
  for (int k = 0; k < hidden; ++k) {
    for (int j = 0; j < hidden; ++j) student(k, j) = all(k, j);
    const std::span overlaps(&all.entries[k * all.size + hidden], machine.teachers);
    for (const double overlap : overlaps)
      specialization += (std::ranges::max(overlaps) - overlap) / (hidden * (machine.teachers - 1.0));
  }
  const double log_volume = log_abs_determinant(student) / 2;
  return {{"Q11", all(0, 0)},
          {"Q12", all(0, 1)},
          {"R11", all(0, hidden)},
          {"R12", all(0, hidden + std::min(1, machine.teachers - 1))},
          {"specialization", specialization},
          {"mutual_information",
           log_volume - log_abs_determinant(all) / 2},  // the whole determinant is that of Q - R R^T
          {"entropy_change", log_volume - hidden * std::log(machine.first_norm) / 2},
          {"plateau_error", hidden / 6.0 - hidden * hidden / std::numbers::pi * std::asin(0.5 / hidden)},
          {"plateau_Q", 1 / (2.0 * hidden - 1)},
          {"plateau_R", 1 / std::sqrt(hidden * (2.0 * hidden - 1))}};
}

}  // namespace

Machine::Machine(const Settings& settings)
    : hidden(static_cast<int>(settings.count("hidden"))),
      teachers(static_cast<int>(settings.count("teacher_hidden"))),
      learning_rate(settings.number("learning_rate")),
      weight_decay(settings.number("weight_decay")),
      temperature(settings.number("temperature")),
      label_noise(settings.number("label_noise")),
      batch_size(settings.amount("batch_size")),
      first_norm(settings.number("init_norm")),
      first_overlap(settings.number("init_overlap")) {}

double first_energy(const Machine& machine) {
  const Overlaps overlaps(machine);
  return overlaps.energy(overlaps.matrix(overlaps.first()));
}

std::vector<Numbers> flow_theory(const Machine& machine, const Timeline& timeline,
                                 const Heartbeat& heartbeat) {
  const Overlaps overlaps(machine);
  OdeState state = overlaps.first();
  std::vector<Numbers> theory;
  for (std::size_t record = 0; record < timeline.records(); ++record) {
    const double time = timeline.time_reached(record);
    integrate_ode([&](const OdeState& at, double /*time*/) { return overlaps.change(at); }, state,
                  time - timeline.interval_before(record), time, 1e-11, heartbeat);
    const SquareMatrix all = overlaps.matrix(state);
    Numbers& now = theory.emplace_back(described(all, machine));
    now["generalization_error"] = overlaps.error(all);
    now["heat"] = now["energy_drop"] = first_energy(machine) - overlaps.energy(all);
  }
  return theory;
}

}  // namespace thermolearn::committee

#include "models/rbm/theory.hpp"

#include <bit>
#include <numbers>
#include <numeric>

#include "theory/ode.hpp"
#include "thermolearn/models/rbm/enumeration.hpp"

namespace thermolearn::rbm {
namespace {

/// Holds its tables between uses, since a quadrature makes a million.
class JointTable {
 public:
  explicit JointTable(const Machine& machine)
      : data(teacher_shares(machine.visible, machine.flip_probability)),
        model(data.size()),
        machine_(machine),
        patterns_(1 << machine.visible),
        states_(1 << machine.hidden),
        joint_(patterns_ * states_),
        hidden_means_(patterns_ * machine.hidden) {}

  void set(const Vector& weights) {
    const int hidden = machine_.hidden;
    std::ranges::fill(joint_, 0);
    for (int pattern = 0; pattern < patterns_; ++pattern) {
      for (int j = 0; j < hidden; ++j) {
        double field = 0;
        for (int i = 0; i < machine_.visible; ++i)
          field += weights[j * machine_.visible + i] * unit_of(pattern, i);
        hidden_means_[pattern * hidden + j] = std::tanh(field);
        for (int state = 0; state < states_; ++state)
          joint_[pattern * states_ + state] += field * unit_of(state, j);
      }
    }
    const double largest = std::ranges::max(joint_);
    for (double& entry : joint_) entry = std::exp(entry - largest);
    const double total = std::reduce(joint_.begin(), joint_.end());
    for (double& entry : joint_) entry /= total;
    for (int pattern = 0; pattern < patterns_; ++pattern)
      model[pattern] = std::reduce(&joint_[pattern * states_], &joint_[pattern * states_] + states_);
  }

  /// For the teacher that is this pattern.
  [[nodiscard]] double log_likelihood(const Vector& log_model, int teacher = 0) const {
    double sum = 0;
    for (int pattern = 0; pattern < patterns_; ++pattern) sum += data[pattern ^ teacher] * log_model[pattern];
    return sum;
  }
  [[nodiscard]] Vector log_model() const {
    Vector logs = model;
    for (double& entry : logs) entry = std::log(entry);
    return logs;
  }

  [[nodiscard]] Vector after_sweeps() const {
    Vector shares = machine_.sweeps == 0 ? model : data;
    for (int sweep = 0; sweep < machine_.sweeps; ++sweep) {
      Vector reached(states_);
      Vector marginal(states_);
      for (int i = 0; i < patterns_ * states_; ++i) {
        reached[i % states_] += shares[i / states_] * joint_[i] / model[i / states_];
        marginal[i % states_] += joint_[i];
      }
      std::ranges::fill(shares, 0);
      for (int i = 0; i < patterns_ * states_; ++i)
        shares[i / states_] += reached[i % states_] * joint_[i] / marginal[i % states_];
    }
    return shares;
  }

  [[nodiscard]] Vector mean_statistic(const Vector& shares) const {
    Vector mean(machine_.hidden * machine_.visible);
    for (int pattern = 0; pattern < patterns_; ++pattern) {
      for (int i = 0; i < std::ssize(mean); ++i)
        mean[i] += shares[pattern] * unit_of(pattern, i % machine_.visible) *
                   hidden_means_[pattern * machine_.hidden + i / machine_.visible];
    }
    return mean;
  }

  /// The trace of the statistic's covariance.
  [[nodiscard]] double scatter(const Vector& shares) const {
    const Vector mean = mean_statistic(shares);
    double sum = -inner(mean, mean);
    for (int i = 0; i < std::ssize(hidden_means_); ++i)
      sum += shares[i / machine_.hidden] * machine_.visible * hidden_means_[i] * hidden_means_[i];
    return sum;
  }

  Vector data;
  Vector model;

 private:
  const Machine& machine_;
  int patterns_;
  int states_;
  Vector joint_;
  Vector hidden_means_;
};

/// On an even grid, which converges faster than any power for a smooth density. Empty if it would be too
/// large.
Numbers equilibrium(const Machine& machine, const Heartbeat& heartbeat) {
  constexpr double kMostNodes = 2e6;
  const double prior_width = std::sqrt(machine.temperature / machine.weight_decay);
  const double spacing =
      0.6 * std::min({0.6, prior_width, std::sqrt(machine.temperature / machine.learning_rate)});
  const double along = 2 * std::ceil((1.5 + 5 * prior_width) / spacing);
  const int count = machine.visible * machine.hidden;
  if (!(std::pow(along, count) <= kMostNodes)) return {};

  const double gain = machine.learning_rate / machine.temperature;
  const double best = -teacher_entropy(machine.visible, machine.flip_probability);
  JointTable table(machine);
  Vector weights(count);
  std::array<double, 5> sums{};
  const auto side = static_cast<int>(along);
  for (int node = 0; node < std::pow(along, count) / 2; ++node) {  // the other half has the opposite signs
    if (node % 4096 == 0) heartbeat(0);
    for (int i = 0, rest = node; i < count; ++i, rest /= side)
      weights[i] = (rest % side - (along - 1) / 2) * spacing;
    const double norm = inner(weights, weights);
    table.set(weights);
    const Vector logs = table.log_model();
    const double likelihood = table.log_likelihood(logs);
    const double weight = std::exp(gain * (likelihood - best) - norm / (2 * prior_width * prior_width));
    if (!(weight > 1e-12 * sums[0])) continue;
    double rivals = 0;
    for (int teacher = 0; teacher < std::ssize(logs); ++teacher)
      rivals += std::exp(gain * (table.log_likelihood(logs, teacher) - likelihood));
    const double of_model = table.scatter(table.model);
    const double heat_rate =
        machine.learning_rate *
        (machine.learning_rate * (table.scatter(table.data) + of_model) / machine.batch_size +
         machine.temperature * of_model);
    const std::array terms{1.0, likelihood, norm, machine.visible * std::numbers::ln2 - std::log(rivals),
                           machine.batch_size > 0 ? heat_rate : 0};
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * terms[i];
  }
  return {{"log_likelihood", sums[1] / sums[0]},
          {"kl_divergence", best - sums[1] / sums[0]},
          {"weight_norm", sums[2] / sums[0]},
          {"mutual_information", sums[3] / sums[0]},
          {"heat_rate", sums[4] / sums[0]}};
}

}  // namespace

Vector teacher_shares(int visible, double flip_probability) {
  const auto share = [&](int flips) {
    return std::pow(flip_probability, flips) * std::pow(1 - flip_probability, visible - flips);
  };
  Vector shares(std::size_t{1} << visible);
  for (unsigned pattern = 0; pattern < shares.size(); ++pattern)
    shares[pattern] = (share(std::popcount(pattern)) + share(visible - std::popcount(pattern))) / 2;
  return shares;
}

double teacher_entropy(int visible, double flip_probability) {
  double sum = 0;
  for (const double share : teacher_shares(visible, flip_probability))
    sum -= share > 0 ? share * std::log(share) : 0;
  return sum;
}

double log_likelihood(const Machine& machine, const Vector& weights) {
  JointTable table(machine);
  table.set(weights);
  return table.log_likelihood(table.log_model());
}

Vector mean_update(const Machine& machine, const Vector& weights) {
  JointTable table(machine);
  table.set(weights);
  Vector excess = table.after_sweeps();
  std::ranges::transform(table.data, excess, excess.begin(), std::minus<>());
  return table.mean_statistic(excess);
}

std::vector<Numbers> solve(const Machine& machine, Vector weights, const Timeline& timeline,
                           const Heartbeat& heartbeat) {
  constexpr double kRelaxationTimes = 4;
  std::vector<Numbers> theory(timeline.records());
  if (machine.temperature > 0) {
    const double relaxed = kRelaxationTimes / machine.weight_decay;
    if (machine.sweeps > 0 || timeline.duration() < relaxed) return theory;
    const Numbers steady = equilibrium(machine, heartbeat);
    for (std::size_t record = 0; record < theory.size(); ++record) {
      if (timeline.time_reached(record) < relaxed) continue;
      theory[record] = steady;
      if (timeline.time_reached(record) - timeline.interval_before(record) < relaxed)
        theory[record].erase("heat_rate");
    }
    return theory;
  }
  const auto equations = [&](const OdeState& at, double /*time*/) {
    OdeState change = mean_update(machine, at);
    for (std::size_t i = 0; i < at.size(); ++i)
      change[i] = machine.learning_rate * change[i] - machine.weight_decay * at[i];
    return change;
  };
  for (std::size_t record = 0; record < theory.size(); ++record) {
    const double time = timeline.time_reached(record);
    integrate_ode(equations, weights, time - timeline.interval_before(record), time, 1e-11, heartbeat);
    const double likelihood = log_likelihood(machine, weights);
    theory[record] = {
        {"log_likelihood", likelihood},
        {"weight_norm", inner(weights, weights)},
        {"kl_divergence", -teacher_entropy(machine.visible, machine.flip_probability) - likelihood}};
  }
  return theory;
}

}  // namespace thermolearn::rbm

// Exact sums over a restricted Boltzmann machine's hidden states, and over a list of visible patterns: all of
// them, or the user's examples.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::rbm {

struct Parameters {
  double visible;
  double hidden;
  double batch_size;
  double sweeps;  // of contrastive divergence; 0 for the model's own distribution
  double learning_rate;
  double weight_decay;
  double flip_probability;
  double temperature;
  double has_data;
  double has_likelihood;
  double has_information;
  double patterns;
  LangevinStep langevin;
  // Tables
  double first_weights;
  double pattern_units;   // [visible][pattern]
  double pattern_shares;  // in the data
  // Arrays. The first four are [hidden][visible].
  double weights;
  double force;
  double increment;
  double spare;
  double samples;  // [sample][data, then model][visible]
  double means;    // of the hidden units, likewise
  double hidden_units;
  double pattern_fields;  // [pattern][hidden]
  double pattern_logs;    // of the weight of each pattern, summed over the hidden states
  double pattern_spare;
  double state_logs;   // the same for each hidden state
  double state_spare;  // [hidden state], or the visible means [visible]
};

/// State 0 has all units up.
THERMOLEARN_INLINE int unit_of(int state, int unit) { return 1 - 2 * (state >> unit & 1); }

template <class Lane>
THERMOLEARN_INLINE Lane log_two_cosh(Lane x) {
  return log_add_exp(x, -x);
}

template <class Team>
class Enumeration {
 public:
  using Lane = typename Team::Lane;

  THERMOLEARN_DEVICE Enumeration(Team& team, const Parameters& given, double weights)
      : team_(team),
        given_(given),
        weights_(weights),
        visible_(whole(given.visible)),
        hidden_(whole(given.hidden)),
        patterns_(whole(given.patterns)) {}

  [[nodiscard]] THERMOLEARN_DEVICE int states() const { return 1 << hidden_; }

  [[nodiscard]] THERMOLEARN_DEVICE Lane visible_field(int state, int i) const {
    const auto weights = team_.array(weights_);
    Lane field(0);
    for (int j = 0; j < hidden_; ++j) field = fma(weights[j * visible_ + i], Lane(unit_of(state, j)), field);
    return field;
  }

  /// Fills the states' logarithms, and returns ln Z.
  THERMOLEARN_DEVICE Lane weigh_states() const {
    const auto logs = team_.array(given_.state_logs);
    team_.spend(std::int64_t{states()} * visible_ * hidden_);
    team_.each(states() / 2, [&](int state) THERMOLEARN_BODY {
      Lane sum(0);
      for (int i = 0; i < visible_; ++i) sum = sum + log_two_cosh(visible_field(state, i));
      logs[state] = logs[states() - 1 - state] = sum;
    });
    return log_sum_exp(logs, states(), Lane(1));
  }

  /// Fills the patterns' fields and logarithms.
  THERMOLEARN_DEVICE void weigh_patterns() const {
    const auto weights = team_.array(weights_);
    const auto fields = team_.array(given_.pattern_fields);
    const auto logs = team_.array(given_.pattern_logs);
    multiply<4, 2>(
        team_, patterns_, hidden_, visible_,
        [&](int p, int i) THERMOLEARN_BODY { return pattern_unit(p, i); },
        [&](int i, int j) THERMOLEARN_BODY { return weights[j * visible_ + i]; },
        [&](int p, int j, Lane sum) THERMOLEARN_BODY { fields[p * hidden_ + j] = sum; });
    team_.each(patterns_, [&](int p) THERMOLEARN_BODY {
      Lane sum(0);
      for (int j = 0; j < hidden_; ++j) sum = sum + log_two_cosh(fields[p * hidden_ + j]);
      logs[p] = sum;
    });
  }

  [[nodiscard]] THERMOLEARN_DEVICE Lane log_likelihood() const {
    weigh_patterns();
    const auto logs = team_.array(given_.pattern_logs);
    const auto* shares = team_.table(given_, given_.pattern_shares);
    const Lane mean = team_.template sum<1>(patterns_, [=](int p, auto& sums) THERMOLEARN_BODY {
      sums[0] = fma(Lane(shares[p]), logs[p], sums[0]);
    })[0];
    return mean - weigh_states();
  }

  /// After log_likelihood, whose logarithms it replaces by their means for every teacher.
  [[nodiscard]] THERMOLEARN_DEVICE Lane information() const {
    const auto logs = team_.array(given_.pattern_logs);
    const Lane flip(given_.flip_probability);
    for (int unit = 0; unit < visible_; ++unit) {
      team_.each(patterns_ / 2, [=](int pair) THERMOLEARN_BODY {
        const int up = (pair >> unit << (unit + 1)) | (pair & ((1 << unit) - 1));
        const Lane exchanged = flip * (logs[up | 1 << unit] - logs[up]);
        logs[up] = logs[up] + exchanged;
        logs[up | 1 << unit] = logs[up | 1 << unit] - exchanged;
      });
    }
    const Lane gain(given_.learning_rate / given_.temperature);
    return fma(gain, logs[0], Lane(given_.visible * 0.6931471805599453)) - log_sum_exp(logs, patterns_, gain);
  }

  /// Of infinitely many samples.
  THERMOLEARN_DEVICE void find_force() const {
    const auto weights = team_.array(weights_);
    const auto force = team_.array(given_.force);
    const auto fields = team_.array(given_.pattern_fields);
    const auto after_sweeps = team_.array(given_.pattern_spare);
    const auto* shares = team_.table(given_, given_.pattern_shares);
    weigh_patterns();
    const Lane log_z = weigh_states();
    const bool sweeps = given_.sweeps > 0;
    if (sweeps) follow_sweeps();
    team_.each(patterns_ * hidden_, [&](int i) THERMOLEARN_BODY {
      fields[i] =
          tanh(fields[i]) * (Lane(shares[i / hidden_]) - (sweeps ? after_sweeps[i / hidden_] : Lane(0)));
    });
    const Lane rate(given_.learning_rate);
    const Lane decay(given_.weight_decay);
    multiply<2, 4>(
        team_, hidden_, visible_, patterns_,
        [&](int j, int p) THERMOLEARN_BODY { return fields[p * hidden_ + j]; },
        [&](int p, int i) THERMOLEARN_BODY { return pattern_unit(p, i); },
        [&](int j, int i, Lane sum) THERMOLEARN_BODY {
          force[j * visible_ + i] = fma(rate, sum, -decay * weights[j * visible_ + i]);
        });
    if (sweeps) return;
    const auto logs = team_.array(given_.state_logs);
    for (int state = 0; state < states() / 2; ++state) {
      const Lane share = Lane(-2) * rate * bounded_exp(logs[state] - log_z);
      team_.each(visible_, [&](int i) THERMOLEARN_BODY {
        const Lane push = share * tanh(visible_field(state, i));
        for (int j = 0; j < hidden_; ++j)
          force[j * visible_ + i] = fma(push, Lane(unit_of(state, j)), force[j * visible_ + i]);
      });
    }
  }

 private:
  [[nodiscard]] THERMOLEARN_DEVICE Lane pattern_unit(int pattern, int unit) const {
    return Lane(team_.table(given_, given_.pattern_units)[unit * patterns_ + pattern]);
  }

  template <class Numbers>
  [[nodiscard]] THERMOLEARN_DEVICE Lane log_sum_exp(Numbers logs, int count, Lane gain) const {
    Lane largest = logs[0];
    for (int i = 1; i < count; ++i) largest = at_least(largest, logs[i]);
    const Lane sum = team_.template sum<1>(count, [=](int i, auto& sums) THERMOLEARN_BODY {
      sums[0] = sums[0] + bounded_exp(gain * (logs[i] - largest));
    })[0];
    return fma(gain, largest, log(sum));
  }

  /// Takes the data's distribution over all patterns through the sweeps.
  THERMOLEARN_DEVICE void follow_sweeps() const {
    const auto fields = team_.array(given_.pattern_fields);
    const auto of_pattern = team_.array(given_.pattern_spare);
    const auto of_state = team_.array(given_.state_spare);
    const auto pattern_logs = team_.array(given_.pattern_logs);
    const auto state_logs = team_.array(given_.state_logs);
    const auto* shares = team_.table(given_, given_.pattern_shares);
    const auto log_weight = [&](int pattern, int state) THERMOLEARN_BODY {
      Lane sum(0);
      for (int j = 0; j < hidden_; ++j)
        sum = fma(fields[pattern * hidden_ + j], Lane(unit_of(state, j)), sum);
      return sum;
    };
    team_.each(patterns_, [=](int p) THERMOLEARN_BODY { of_pattern[p] = Lane(shares[p]); });
    for (int sweep = 0; sweep < whole(given_.sweeps); ++sweep) {
      team_.spend(std::int64_t{states()} * patterns_ * hidden_);
      team_.each(states() / 2, [&](int state) THERMOLEARN_BODY {
        Lane sum(0);
        for (int p = 0; p < patterns_; ++p)
          sum = fma(of_pattern[p], bounded_exp(log_weight(p, state) - pattern_logs[p]), sum);
        of_state[state] = of_state[states() - 1 - state] = sum;
      });
      team_.each(patterns_ / 2, [&](int p) THERMOLEARN_BODY {
        Lane sum(0);
        for (int state = 0; state < states(); ++state)
          sum = fma(of_state[state], bounded_exp(log_weight(p, state) - state_logs[state]), sum);
        of_pattern[p] = of_pattern[patterns_ - 1 - p] = sum;
      });
    }
  }

  Team& team_;
  const Parameters& given_;
  double weights_;
  int visible_;
  int hidden_;
  int patterns_;
};

}  // namespace thermolearn::rbm

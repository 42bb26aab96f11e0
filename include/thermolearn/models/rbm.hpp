// A restricted Boltzmann machine without biases, trained by contrastive divergence under thermal noise.
// Flipping a visible unit with its weights changes nothing, so the teacher's pattern can be all +1.
#pragma once

#include "thermolearn/models/rbm/enumeration.hpp"

namespace thermolearn::rbm {

enum Value { kWeightNorm, kHeat, kLogLikelihood, kInformation, kValueCount };

/// The samples of one step, each with the model's answer to it.
template <class Team>
class Sampler {
 public:
  using Lane = typename Team::Lane;

  THERMOLEARN_DEVICE Sampler(Team& team, const Parameters& given, std::uint64_t step)
      : team_(team),
        given_(given),
        visible_(whole(given.visible)),
        hidden_(whole(given.hidden)),
        rows_(2 * whole(given.batch_size)),
        draw_(step * (rows_ / 2) * (whole(given.sweeps) + 2) * (draws_for(visible_) + draws_for(hidden_))) {}

  THERMOLEARN_DEVICE void find_force() {
    const auto samples = team_.array(given_.samples);
    const auto means = team_.array(given_.means);
    const int sweeps = whole(given_.sweeps);
    const Lane log_z = sweeps == 0 ? Enumeration(team_, given_, given_.weights).weigh_states() : Lane(0);
    for (int row = 0; row < rows_; row += 2) {
      draw_example(row);
      find_means(row);
      for (int sweep = 0; sweep < (sweeps == 0 ? 1 : sweeps); ++sweep) {
        if (sweeps == 0) {
          draw_state(log_z);
        } else {
          draw_units(team_.array(given_.hidden_units), means + (sweep == 0 ? row : row + 1) * hidden_,
                     hidden_);
        }
        draw_visible(row + 1);
        find_means(row + 1);
      }
    }
    const Lane rate(given_.learning_rate / given_.batch_size);
    const Lane decay(given_.weight_decay);
    const int visible = visible_;
    for (int j = 0; j < hidden_; ++j) {
      const auto weights = team_.array(given_.weights) + j * visible;
      const auto force = team_.array(given_.force) + j * visible;
      for (int row = 0; row < rows_; row += 2) {
        const Lane up = rate * means[row * hidden_ + j];
        const Lane down = -rate * means[(row + 1) * hidden_ + j];
        const auto data = samples + row * visible;
        team_.each(visible, [=](int i) THERMOLEARN_BODY {
          force[i] =
              fma(up, data[i], fma(down, data[visible + i], row == 0 ? -decay * weights[i] : force[i]));
        });
      }
    }
  }

  /// The fall of the potential that has this step's samples fixed in it.
  [[nodiscard]] THERMOLEARN_DEVICE Lane heat() const {
    const auto weights = team_.array(given_.weights);
    const auto increment = team_.array(given_.increment);
    Lane fall(0);
    for (int row = 0; row < rows_; ++row) {
      for (int j = 0; j < hidden_; ++j) {
        const Lane shift =
            dot(team_, visible_, increment + j * visible_, team_.array(given_.samples) + row * visible_);
        const Lane mean = team_.array(given_.means)[row * hidden_ + j];
        const Lane along = fma(select(shift > Lane(0), mean, -mean), Lane(0.5), Lane(0.5));
        const Lane log_cosh_change =
            abs(shift) + quick_log(fma(Lane(1) - along, bounded_exp(Lane(-2) * abs(shift)), along));
        fall = row % 2 == 0 ? fall + log_cosh_change : fall - log_cosh_change;
      }
    }
    const Lane stretch = team_.template sum<1>(hidden_ * visible_, [=](int i, auto& sums) THERMOLEARN_BODY {
      sums[0] = fma(increment[i], fma(Lane(-0.5), increment[i], weights[i]), sums[0]);
    })[0];
    return fma(fall, Lane(given_.learning_rate / given_.batch_size), -Lane(given_.weight_decay) * stretch);
  }

 private:
  THERMOLEARN_INLINE static int draws_for(int units) {
    return (units + kUniformsAtOnce - 1) / kUniformsAtOnce;
  }

  /// `mean(i)` is that of unit i.
  template <class Numbers, class Mean>
  THERMOLEARN_DEVICE void toss(Numbers units, int count, Mean mean) {
    team_.each(draws_for(count), [&](int draw) THERMOLEARN_BODY {
      const auto u = team_.uniforms(Purpose::step_uniform, draw_ + draw);
      THERMOLEARN_UNROLL
      for (int place = 0; place < kUniformsAtOnce; ++place) {
        const int i = draw * kUniformsAtOnce + place;
        if (i < count) units[i] = select(fma(u[place], Lane(2), Lane(-1)) > mean(i), Lane(-1), Lane(1));
      }
    });
    draw_ += draws_for(count);
  }

  template <class Numbers>
  THERMOLEARN_DEVICE void draw_units(Numbers units, Numbers means, int count) {
    toss(units, count, [=](int i) THERMOLEARN_BODY { return means[i]; });
  }

  /// A sample and its negative push alike, so the sign is not drawn.
  THERMOLEARN_DEVICE void draw_example(int row) {
    const auto units = team_.array(given_.samples) + row * visible_;
    if (given_.has_data == 0) {
      const Lane mean(1 - 2 * given_.flip_probability);
      return toss(units, visible_, [=](int /*i*/) THERMOLEARN_BODY { return mean; });
    }
    const int patterns = whole(given_.patterns);
    const Lane chosen = at_most(
        whole_part(team_.uniforms(Purpose::step_uniform, draw_++)[0] * Lane(patterns)), Lane(patterns - 1));
    const auto* table = team_.table(given_, given_.pattern_units);
    team_.each(visible_,
               [=](int i) THERMOLEARN_BODY { units[i] = look_up(table + i * patterns, patterns, chosen); });
  }

  THERMOLEARN_DEVICE void draw_state(Lane log_z) {
    const auto logs = team_.array(given_.state_logs);
    const auto units = team_.array(given_.hidden_units);
    const Lane u = team_.uniforms(Purpose::step_uniform, draw_++)[0];
    Lane below(0);
    Lane state(0);
    for (int next = 1; next < 1 << hidden_; ++next) {
      below = below + bounded_exp(logs[next - 1] - log_z);
      state = select(u > below, Lane(next), state);
    }
    team_.each(hidden_, [=](int j) THERMOLEARN_BODY {
      const Lane shifted = whole_part(state * Lane(1.0 / (1 << j)));
      units[j] = fma(Lane(-2), fma(Lane(-2), whole_part(shifted * Lane(0.5)), shifted), Lane(1));
    });
  }

  THERMOLEARN_DEVICE void draw_visible(int row) {
    const auto weights = team_.array(given_.weights);
    const auto hidden_units = team_.array(given_.hidden_units);
    const auto means = team_.array(given_.state_spare);
    const int visible = visible_;
    multiply<4, 1>(
        team_, visible, 1, hidden_, [=](int i, int j) THERMOLEARN_BODY { return weights[j * visible + i]; },
        [=](int j, int /*column*/) THERMOLEARN_BODY { return hidden_units[j]; },
        [=](int i, int /*column*/, Lane sum) THERMOLEARN_BODY { means[i] = sum; });
    team_.each(visible, [=](int i) THERMOLEARN_BODY { means[i] = tanh(means[i]); });
    draw_units(team_.array(given_.samples) + row * visible, means, visible);
  }

  THERMOLEARN_DEVICE void find_means(int row) {
    const auto means = team_.array(given_.means) + row * hidden_;
    for (int j = 0; j < hidden_; ++j) {
      const Lane field = dot(team_, visible_, team_.array(given_.weights) + j * visible_,
                             team_.array(given_.samples) + row * visible_);
      team_.once([=]() THERMOLEARN_BODY { means[j] = tanh(field); });
    }
  }

  Team& team_;
  const Parameters& given_;
  int visible_;
  int hidden_;
  int rows_;
  std::uint64_t draw_;
};

template <bool Sampled>
struct Physics : LargeSystem {
  using Parameters = rbm::Parameters;
  static constexpr Sizes kSizes{.sums = 1, .values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& /*replica*/, const Parameters& given) {
    const auto weights = team.array(given.weights);
    const auto* first = team.table(given, given.first_weights);
    team.each(whole(given.visible * given.hidden),
              [=](int i) THERMOLEARN_BODY { weights[i] = typename Team::Lane(first[i]); });
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    const int count = whole(given.visible * given.hidden);
    const auto weights = team.array(given.weights);
    const auto force = team.array(given.force);
    const auto increment = team.array(given.increment);
    const auto spare = team.array(given.spare);
    if constexpr (Sampled) {
      Sampler<Team> sampler(team, given, step);
      given.langevin.take(team, step, count, weights, force, increment, spare,
                          [&]() THERMOLEARN_BODY { sampler.find_force(); });
      replica.sums[0] = sampler.heat();
    } else {
      given.langevin.take(team, step, count, weights, force, increment, spare,
                          [&]() THERMOLEARN_BODY { Enumeration(team, given, given.weights).find_force(); });
      team.each(count, [=](int i) THERMOLEARN_BODY { spare[i] = fma(Lane(-0.5), increment[i], weights[i]); });
      Enumeration(team, given, given.spare).find_force();
      replica.sums[0] = dot(team, count, force, increment);
    }
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& given,
                                         double /*step*/, const Record& /*record*/) {
    const auto weights = team.array(given.weights);
    Array<typename Team::Lane, kValueCount> values{
        {dot(team, whole(given.visible * given.hidden), weights, weights), replica.sums[0]}};
    const Enumeration enumeration(team, given, given.weights);
    if (given.has_likelihood > 0) values[kLogLikelihood] = enumeration.log_likelihood();
    if (given.has_information > 0) values[kInformation] = enumeration.information();
    return values;
  }
};

/// With the exact mean force, then with samples.
struct LargeSystems : Variants<Physics<false>, Physics<true>> {};

}  // namespace thermolearn::rbm

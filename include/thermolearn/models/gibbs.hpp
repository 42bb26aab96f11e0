// Langevin learning on a fixed training set. The first chain has the temperature asked for; further ones
// share its examples and sit at the nodes of the thermodynamic integration.
#pragma once

#include "thermolearn/physics/activation.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::gibbs {

inline constexpr int kMostChains = 8;

/// It moves in the potential beta E + |W|^2 / (2 prior variance).
struct Chain {
  double beta;
  double step;
  double share;  // of its energy in -ln Z
};

struct Parameters {
  double size;
  double examples;
  double test_examples;
  double is_erf;
  double label_noise;
  double prior_variance;
  double metropolis;
  double heun;
  double teacher_norm;
  double chain_count;
  Array<Chain, kMostChains> chains;
  double teacher;  // a table
  // Tables for the user's data, and otherwise arrays
  double inputs;  // [example][size]
  double labels;
  double test_inputs;
  double test_labels;
  // Arrays
  double moments;    // 0, or for a linear student [size + 1][size + 1]: of the inputs and the labels' noise
  double states;     // [present, then proposed][weights, then gradient of E][chain][size]
  double energies;   // [present, then proposed][chain]
  double residuals;  // [chain][example]
};

enum Value {
  kTrainingError,
  kGeneralizationError,
  kOverlap,
  kNorm,
  kHeat,
  kLogZ,
  kAcceptance,
  kTrainingMisclassified,
  kTestMisclassified,
  kValueCount
};

template <bool GivenData>
struct Physics : LargeSystem {
  using Parameters = gibbs::Parameters;

  enum Fixed { kFirstEnergy };
  enum Sum { kAccepted };
  static constexpr Sizes kSizes{.fixed = 1, .sums = 1, .values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    using Lane = typename Team::Lane;
    if constexpr (!GivenData) draw_examples(team, given);
    const auto weights = team.array(given.states);
    const Lane spread(sqrt(given.prior_variance));
    team.template normals<0>(whole(given.chain_count * given.size), normals_for(Purpose::start_normal, 0),
                             [=](int i, Lane z, auto& /*sums*/)
                                 THERMOLEARN_BODY { weights[i] = spread * z; });
    evaluate(team, given, 0);
    replica.fixed[kFirstEnergy] = energy_with_prior(team, given);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int chains = whole(given.chain_count);
    const int count = chains * size;
    const auto proposed = team.array(given.states) + 2 * count;
    team.template normals<0>(count, normals_for(Purpose::step_normal, step, true),
                             [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY { proposed[i] = z; });
    THERMOLEARN_ROLLED
    for (int stage = 0; stage <= whole(given.heun); ++stage) {
      for (int chain = 0; chain < chains; ++chain) {
        const Move<Team> move(team, given, chain);
        const Lane kick(sqrt(2 * given.chains[chain].step));
        team.each(size, [=](int i) THERMOLEARN_BODY {
          move.next[i] =
              stage == 0 ? move.now[i] + fma(kick, move.next[i], move.drift(move.now, i))
                         : fma(Lane(0.5), move.drift(move.next, i) - move.drift(move.now, i), move.next[i]);
        });
      }
      evaluate(team, given, 1);
    }
    const auto energies = team.array(given.energies);
    for (int chain = 0; chain < chains; ++chain) {
      const Move<Team> move(team, given, chain);
      // The others need only their equilibrium, so they take the test whenever it fits the steps.
      const bool tested = chain == 0 ? given.metropolis > 0 : given.heun == 0;
      const Lane margin = tested ? margin_of(team, given, move, chain, step) : Lane(1);
      const auto accepted = margin > Lane(0);
      team.each(size, [=](int i) THERMOLEARN_BODY {
        move.now[i] = select(accepted, move.next[i], move.now[i]);
        move.now[count + i] = select(accepted, move.next[count + i], move.now[count + i]);
        if (i == 0) energies[chain] = select(accepted, energies[chains + chain], energies[chain]);
      });
      if (chain == 0) replica.sums[kAccepted] = select(accepted, Lane(1), Lane(0));
    }
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& given,
                                         double step, const Record& /*record*/) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(given.states);
    const auto energies = team.array(given.energies);
    const auto* teacher = team.table(given, given.teacher);
    const auto order = team.template sum<2>(whole(given.size), [=](int i, auto& sums) THERMOLEARN_BODY {
      sums[0] = fma(weights[i], Lane(teacher[i]), sums[0]);
      sums[1] = fma(weights[i], weights[i], sums[1]);
    });
    Array<Lane, kValueCount> values{};
    const Lane overlap = values[kOverlap] = order[0] * Lane(1 / given.size);
    const Lane norm = values[kNorm] = order[1] * Lane(1 / given.size);
    values[kGeneralizationError] =
        Lane(given.label_noise * given.label_noise / 2) +
        mean_squared_error(given.is_erf > 0, Lane(given.teacher_norm), norm, overlap);
    values[kTrainingError] = energies[0] * Lane(1 / given.examples);
    values[kHeat] = (replica.fixed[kFirstEnergy] - energy_with_prior(team, given)) * Lane(1 / given.size);
    for (int chain = 1; chain < whole(given.chain_count); ++chain)
      values[kLogZ] = fma(Lane(-given.chains[chain].share / given.size), energies[chain], values[kLogZ]);
    values[kAcceptance] = replica.sums[kAccepted] * Lane(step > 0 ? 1 / step : 0);
    if constexpr (GivenData) {
      values[kTrainingMisclassified] = examine(team, given, given.inputs, given.labels, given.examples)[1];
      if (given.test_examples > 0) {
        const auto errors = examine(team, given, given.test_inputs, given.test_labels, given.test_examples);
        values[kGeneralizationError] = errors[0];
        values[kTestMisclassified] = errors[1];
      }
    }
    return values;
  }

 private:
  /// One chain's two states. A gradient lies `count` places after its weights.
  template <class Team>
  struct Move {
    using Lane = typename Team::Lane;
    using Numbers = typename Team::Numbers;

    THERMOLEARN_DEVICE Move(Team& team, const Parameters& given, int chain)
        : count(whole(given.chain_count * given.size)),
          now(team.array(given.states + chain * given.size)),
          next(now + 2 * count),
          pull(-given.chains[chain].step * given.chains[chain].beta),
          decay(-given.chains[chain].step / given.prior_variance) {}

    [[nodiscard]] THERMOLEARN_DEVICE Lane drift(Numbers state, int i) const {
      return fma(pull, state[count + i], decay * state[i]);
    }

    int count;
    Numbers now;
    Numbers next;
    Lane pull;
    Lane decay;
  };

  /// Positive if the Metropolis test is passed.
  template <class Team>
  THERMOLEARN_DEVICE static auto margin_of(Team& team, const Parameters& given, const Move<Team>& move,
                                           int chain, std::uint64_t step) {
    using Lane = typename Team::Lane;
    const auto sums = team.template sum<2>(whole(given.size), [=](int i, auto& running) THERMOLEARN_BODY {
      const Lane shift = move.next[i] - move.now[i];
      const Lane forth = move.drift(move.now, i);
      const Lane back = move.drift(move.next, i);
      running[0] = fma(forth + back, fma(Lane(-2), shift, forth - back), running[0]);
      running[1] = fma(shift, move.next[i] + move.now[i], running[1]);
    });
    const auto energies = team.array(given.energies);
    const Lane rise = energies[whole(given.chain_count) + chain] - energies[chain];
    return sums[0] * Lane(0.25 / given.chains[chain].step) - sums[1] * Lane(0.5 / given.prior_variance) -
           Lane(given.chains[chain].beta) * rise -
           quick_log(team.uniforms(Purpose::step_uniform, step * kMostChains + chain)[0]);
  }

  template <class Team>
  THERMOLEARN_DEVICE static auto energy_with_prior(Team& team, const Parameters& given) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(given.states);
    return fma(dot(team, whole(given.size), weights, weights),
               Lane(0.5 / (given.chains[0].beta * given.prior_variance)), team.array(given.energies)[0]);
  }

  /// The inputs are isotropic, so the teacher can lie along the first axis.
  template <class Team>
  THERMOLEARN_DEVICE static void draw_examples(Team& team, const Parameters& given) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const auto inputs = team.array(given.inputs);
    const auto labels = team.array(given.labels);
    for (int example = 0; example < whole(given.examples); ++example) {
      team.template normals<0>(size, normals_for(Purpose::inputs, example),
                               [=](int i, Lane z, auto& /*sums*/)
                                   THERMOLEARN_BODY { inputs[example * size + i] = z; });
    }
    team.template normals<0>(whole(given.examples), normals_for(Purpose::label_noise, 0),
                             [&](int example, Lane z, auto& /*sums*/)
                                 THERMOLEARN_BODY { labels[example] = z; });
    if (given.moments > 0) {
      const auto moments = team.array(given.moments);
      const auto factor = [&](int i) THERMOLEARN_BODY {
        return Lane(i < size ? 1 / sqrt(given.size) : given.label_noise);
      };
      const auto entry = [=](int example, int i) THERMOLEARN_BODY {
        return i < size ? inputs[example * size + i] : labels[example];
      };
      for (int first = 0; first < whole(given.examples); first += Team::kRowsAtOnce) {
        const int left = whole(given.examples) - first;
        multiply<3, 4>(
            team, size + 1, size + 1, left < Team::kRowsAtOnce ? left : Team::kRowsAtOnce,
            [=](int i, int row) THERMOLEARN_BODY { return entry(first + row, i); },
            [=](int row, int j) THERMOLEARN_BODY { return entry(first + row, j); },
            [=](int i, int j, Lane sum) THERMOLEARN_BODY {
              moments[i * (size + 1) + j] = first == 0 ? sum : moments[i * (size + 1) + j] + sum;
            });
      }
      team.each((size + 1) * (size + 1), [&](int i) THERMOLEARN_BODY {
        moments[i] = moments[i] * factor(i / (size + 1)) * factor(i % (size + 1));
      });
      return;
    }
    team.each(whole(given.examples), [&](int example) THERMOLEARN_BODY {
      const Lane field = inputs[example * size];
      labels[example] =
          fma(Lane(given.label_noise), labels[example], given.is_erf > 0 ? activation(field) : field);
    });
  }

  template <class Team>
  THERMOLEARN_DEVICE static auto data(Team& team, const Parameters& given, double at) {
    if constexpr (GivenData) {
      return team.table(given, at);
    } else {
      return team.array(at);
    }
  }

  /// The energies and gradients of the present or the proposed states.
  template <class Team>
  THERMOLEARN_DEVICE static void evaluate(Team& team, const Parameters& given, int which) {
    if (given.chain_count == 1) return evaluate<8, 1>(team, given, which);
    evaluate<3, Team::kTileColumns>(team, given, which);
  }

  template <int Rows, int Columns, class Team>
  THERMOLEARN_DEVICE static void evaluate(Team& team, const Parameters& given, int which) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int chains = whole(given.chain_count);
    const int examples = whole(given.examples);
    const auto weights = team.array(given.states) + 2 * which * chains * size;
    const auto gradients = weights + chains * size;
    const auto energies = team.array(given.energies) + which * chains;
    if (!GivenData && given.moments > 0)
      return evaluate_by_moments<Rows, Columns>(team, given, weights, energies);
    const auto residuals = team.array(given.residuals);
    const Lane scale(1 / sqrt(given.size));
    const bool is_erf = given.is_erf > 0;
    for (int first = 0; first < examples; first += Team::kRowsAtOnce) {
      const int rows = examples - first < Team::kRowsAtOnce ? examples - first : Team::kRowsAtOnce;
      const auto inputs = data(team, given, given.inputs) + first * size;
      const auto next_inputs = inputs + (first + rows + rows <= examples ? rows * size : 0);
      const auto labels = data(team, given, given.labels) + first;
      multiply<Rows, Columns>(
          team, rows, chains, size,
          [=](int row, int i) THERMOLEARN_BODY { return Lane(inputs[row * size + i]); },
          [=](int i, int chain) THERMOLEARN_BODY { return weights[chain * size + i]; },
          [=](int row, int chain, Lane sum)
              THERMOLEARN_BODY { residuals[chain * rows + row] = sum * scale; });
      for (int chain = 0; chain < chains; ++chain) {
        const auto own = residuals + chain * rows;
        const Lane squares = team.template sum<1>(rows, [=](int row, auto& sums) THERMOLEARN_BODY {
          const Lane error = (is_erf ? activation(own[row]) : own[row]) - Lane(labels[row]);
          sums[0] = fma(error, error, sums[0]);
          own[row] = error * (is_erf ? activation_slope(own[row]) * scale : scale);
        })[0];
        team.once([=]() THERMOLEARN_BODY {
          energies[chain] = fma(Lane(0.5), squares, first == 0 ? Lane(0) : energies[chain]);
        });
      }
      multiply<Rows, Columns>(
          team, size, chains, rows,
          [=](int i, int row) THERMOLEARN_BODY {
            Team::prefetch(next_inputs[row * size + i]);
            return Lane(inputs[row * size + i]);
          },
          [=](int row, int chain) THERMOLEARN_BODY { return residuals[chain * rows + row]; },
          [=](int i, int chain, Lane sum) THERMOLEARN_BODY {
            gradients[chain * size + i] = first == 0 ? sum : gradients[chain * size + i] + sum;
          });
    }
  }

  /// A linear student's energy is a quadratic form of its distance from the teacher, which takes fewer
  /// operations than the examples and loses no digits.
  template <int Rows, int Columns, class Team, class Numbers>
  THERMOLEARN_DEVICE static void evaluate_by_moments(Team& team, const Parameters& given, Numbers weights,
                                                     Numbers energies) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int chains = whole(given.chain_count);
    const auto moments = team.array(given.moments);
    const auto gradients = weights + chains * size;
    const Lane teacher(sqrt(given.size));
    const auto first_distance = [=](int chain) THERMOLEARN_BODY { return weights[chain * size] - teacher; };
    multiply<Rows, Columns>(
        team, size, chains, size - 1,
        [=](int i, int j) THERMOLEARN_BODY { return moments[i * (size + 1) + j + 1]; },
        [=](int j, int chain) THERMOLEARN_BODY { return weights[chain * size + j + 1]; },
        [=](int i, int chain, Lane sum) THERMOLEARN_BODY {
          gradients[chain * size + i] =
              fma(moments[i * (size + 1)], first_distance(chain), sum) - moments[i * (size + 1) + size];
        });
    const auto of_noise = moments + size * (size + 1);
    for (int chain = 0; chain < chains; ++chain) {
      const Lane twice = team.template sum<1>(size, [=](int i, auto& sums) THERMOLEARN_BODY {
        sums[0] = fma(i == 0 ? first_distance(chain) : weights[chain * size + i],
                      gradients[chain * size + i] - of_noise[i], sums[0]);
      })[0];
      team.once([=]() THERMOLEARN_BODY { energies[chain] = Lane(0.5) * (twice + of_noise[size]); });
    }
  }

  /// The mean loss of the first chain on a table, and the share of wrong signs.
  template <class Team>
  THERMOLEARN_DEVICE static auto examine(Team& team, const Parameters& given, double inputs_at,
                                         double labels_at, double examples) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const auto weights = team.array(given.states);
    const auto* inputs = team.table(given, inputs_at);
    const auto* labels = team.table(given, labels_at);
    team.spend(static_cast<std::int64_t>(examples) * size);
    const auto sums = team.template sum<2>(whole(examples), [&](int example, auto& running) THERMOLEARN_BODY {
      Lane field(0);
      for (int i = 0; i < size; ++i) field = fma(Lane(inputs[example * size + i]), weights[i], field);
      field = field * Lane(1 / sqrt(given.size));
      const Lane error = (given.is_erf > 0 ? activation(field) : field) - Lane(labels[example]);
      running[0] = fma(error, error, running[0]);
      running[1] = running[1] + select(field * Lane(labels[example]) > Lane(0), Lane(0), Lane(1));
    });
    return Array<Lane, 2>{{sums[0] * Lane(0.5 / examples), sums[1] * Lane(1 / examples)}};
  }
};

/// With a training set for each replica, then with the user's.
struct LargeSystems : Variants<Physics<false>, Physics<true>> {};

}  // namespace thermolearn::gibbs

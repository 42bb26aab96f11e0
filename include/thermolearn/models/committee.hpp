// The soft committee machine with thermal noise. Inputs and noise are isotropic, so the teacher's vectors can
// lie along the first axes, and need no memory.
#pragma once

#include "thermolearn/physics/activation.hpp"
#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::committee {

struct Parameters {
  double size;
  double hidden;
  double teacher_hidden;
  double batch_size;
  double learning_rate;
  double weight_decay;
  double label_noise;
  double first_overlap;
  double first_norm;
  double first_energy;
  LangevinStep langevin;
  // Arrays
  double weights;   // [unit][size]
  double inputs;    // [sample][size]
  double pushes;    // [sample][unit]; without samples [unit][student and teacher units]
  double overlaps;  // [unit][student and teacher units]: Q, then R
  double rest;      // [unit][unit]: Q - R R^T
  double force;     // like the weights; it and the next two only without samples
  double increment;
  double first_force;
};

enum Value {
  kError,
  kQ11,
  kQ12,
  kR11,
  kR12,
  kSpecialization,
  kInformation,
  kEntropyChange,
  kEnergyDrop,
  kValueCount
};

struct Physics : LargeSystem {
  using Parameters = committee::Parameters;
  static constexpr Sizes kSizes{.values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& /*replica*/, const Parameters& given) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(given.weights);
    const int size = whole(given.size);
    const int teachers = whole(given.teacher_hidden);
    team.each(whole(given.hidden) * size, [=](int i) THERMOLEARN_BODY { weights[i] = Lane(0); });
    team.each(whole(given.hidden), [&](int k) THERMOLEARN_BODY {
      const double overlap = k < teachers ? given.first_overlap : 0;
      weights[k * size + k] = Lane(overlap * sqrt(given.size));
      weights[k * size + teachers + k] = Lane(sqrt((given.first_norm - overlap * overlap) * given.size));
    });
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& /*replica*/, const Parameters& given,
                                      std::uint64_t step) {
    if (given.batch_size > 0) return learn_from_samples(team, given, step);
    given.langevin.take(team, step, whole(given.hidden * given.size), team.array(given.weights),
                        team.array(given.force), team.array(given.increment), team.array(given.first_force),
                        [&]() THERMOLEARN_BODY { find_mean_force(team, given); });
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& /*replica*/, const Parameters& given,
                                         double step, const Record& /*record*/) {
    using Lane = typename Team::Lane;
    const int hidden = whole(given.hidden);
    const int teachers = whole(given.teacher_hidden);
    const int units = hidden + teachers;
    const auto overlaps = team.array(given.overlaps);
    measure(team, given);

    const Lane pairs = team.template sum<1>(hidden * units, [=](int pair, auto& sums) THERMOLEARN_BODY {
      const int k = pair / units;
      const int other = pair % units;
      const Lane product =
          mean_activation_product(overlaps[k * units + k],
                                  other < hidden ? overlaps[other * units + other] : Lane(1), overlaps[pair]);
      sums[0] = fma(Lane(other < hidden ? 0.5 : -1), product, sums[0]);
    })[0];
    const auto by_unit = team.template sum<2>(hidden, [=](int k, auto& sums) THERMOLEARN_BODY {
      Lane largest = overlaps[k * units + hidden];
      Lane total(0);
      for (int n = hidden; n < units; ++n) {
        largest = at_least(largest, overlaps[k * units + n]);
        total = total + overlaps[k * units + n];
      }
      sums[0] = sums[0] + overlaps[k * units + k];
      if (teachers > 1) sums[1] = sums[1] + largest - (total - largest) / Lane(teachers - 1);
    });

    Array<Lane, kValueCount> values{};
    values[kError] = pairs + Lane(given.teacher_hidden / 6);
    values[kQ11] = overlaps[0];
    values[kQ12] = overlaps[1];
    values[kR11] = overlaps[hidden];
    values[kR12] = overlaps[teachers > 1 ? hidden + 1 : hidden];
    values[kSpecialization] = by_unit[1] / Lane(hidden);
    const Lane log_volume = half_log_determinant(team, overlaps, hidden, units);
    values[kInformation] = log_volume - half_log_determinant(team, team.array(given.rest), hidden, hidden);
    if (step == 0) return values;
    values[kEntropyChange] = log_volume - Lane(given.hidden * log(given.first_norm) / 2);
    values[kEnergyDrop] = Lane(given.first_energy) - fma(Lane(given.learning_rate), values[kError],
                                                         Lane(given.weight_decay / 2) * by_unit[0]);
    return values;
  }

 private:
  template <class Team>
  THERMOLEARN_DEVICE static void learn_from_samples(Team& team, const Parameters& given, std::uint64_t step) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int hidden = whole(given.hidden);
    const int samples = whole(given.batch_size);
    const auto weights = team.array(given.weights);
    const auto inputs = team.array(given.inputs);
    const auto pushes = team.array(given.pushes);
    const Lane per_root_size(1 / sqrt(given.size));
    for (int sample = 0; sample < samples; ++sample) {
      const std::uint64_t index = step * samples + sample;
      const auto input = inputs + sample * size;
      const auto fields = pushes + sample * hidden;
      team.template normals<0>(size, normals_for(Purpose::inputs, index),
                               [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY { input[i] = z; });
      for (int k = 0; k < hidden; ++k) {
        const Lane field = dot(team, size, weights + k * size, input) * per_root_size;
        team.once([=]() THERMOLEARN_BODY { fields[k] = field; });
      }
      Lane error =
          team.template sum<1>(hidden + whole(given.teacher_hidden), [=](int i, auto& sums) THERMOLEARN_BODY {
            sums[0] = sums[0] + activation(i < hidden ? -fields[i] : input[i - hidden]);
          })[0];
      if (given.label_noise > 0) {
        const Lane noise =
            team.template normals<1>(1, normals_for(Purpose::label_noise, index),
                                     [](int /*i*/, Lane z, auto& sums) THERMOLEARN_BODY { sums[0] = z; })[0];
        error = fma(Lane(given.label_noise), noise, error);
      }
      const Lane scale = error * per_root_size * Lane(given.learning_rate / given.batch_size);
      team.each(hidden, [=](int k) THERMOLEARN_BODY { fields[k] = scale * activation_slope(fields[k]); });
    }

    const Lane decay(-given.weight_decay * given.langevin.dt);
    const Lane kick(given.langevin.kick);
    for (int k = 0; k < hidden; ++k) {
      const auto unit = weights + k * size;
      const Lane push = pushes[k];
      const auto move = [=](int i, Lane increment) THERMOLEARN_BODY {
        increment = fma(push, inputs[i], fma(decay, unit[i], increment));
        for (int sample = 1; sample < samples; ++sample)
          increment = fma(pushes[sample * hidden + k], inputs[sample * size + i], increment);
        unit[i] = unit[i] + increment;
      };
      if (given.langevin.kick == 0) {
        team.each(size, [=](int i) THERMOLEARN_BODY { move(i, Lane(0)); });
      } else {
        team.template normals<0>(size, normals_for(Purpose::step_normal, step * hidden + k),
                                 [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY { move(i, kick * z); });
      }
    }
  }

  /// Fills the overlaps and the rest.
  template <class Team>
  THERMOLEARN_DEVICE static void measure(Team& team, const Parameters& given) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int hidden = whole(given.hidden);
    const int teachers = whole(given.teacher_hidden);
    const int units = hidden + teachers;
    const auto weights = team.array(given.weights);
    const auto overlaps = team.array(given.overlaps);
    const auto rest = team.array(given.rest);
    const Lane per_weight(1 / given.size);
    const Lane per_root_size(1 / sqrt(given.size));
    for (int k = 0; k < hidden; ++k) {
      for (int j = 0; j <= k; ++j) {
        const Lane product =
            dot(team, size - teachers, weights + (k * size + teachers), weights + (j * size + teachers)) *
            per_weight;
        team.once([=]() THERMOLEARN_BODY { rest[k * hidden + j] = rest[j * hidden + k] = product; });
      }
    }
    team.each(hidden * units, [=](int pair) THERMOLEARN_BODY {
      const int k = pair / units;
      const int other = pair % units;
      if (other >= hidden) {
        overlaps[pair] = weights[k * size + other - hidden] * per_root_size;
        return;
      }
      Lane along(0);
      for (int n = 0; n < teachers; ++n) along = fma(weights[k * size + n], weights[other * size + n], along);
      overlaps[pair] = fma(along, per_weight, rest[k * hidden + other]);
    });
  }

  /// Averaged over the inputs, each unit is pushed along the student's and the teacher's vectors.
  template <class Team>
  THERMOLEARN_DEVICE static void find_mean_force(Team& team, const Parameters& given) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int hidden = whole(given.hidden);
    const int units = hidden + whole(given.teacher_hidden);
    const auto weights = team.array(given.weights);
    const auto overlaps = team.array(given.overlaps);
    const auto pushes = team.array(given.pushes);
    const auto force = team.array(given.force);
    measure(team, given);
    team.each(hidden, [&](int k) THERMOLEARN_BODY {
      const Lane norm = Lane(1) + overlaps[k * units + k];
      Lane along_itself(0);
      for (int other = 0; other < units; ++other) {
        const Lane overlap = overlaps[k * units + other];
        const Lane other_norm = other < hidden ? Lane(1) + overlaps[other * units + other] : Lane(2);
        const Lane push = Lane((other < hidden ? -1 : 1) * 0.6366197723675814 * given.learning_rate) /
                          sqrt(fma(norm, other_norm, -(overlap * overlap)));
        pushes[k * units + other] = push;
        along_itself = fma(push, overlap, along_itself);
      }
      pushes[k * units + k] = pushes[k * units + k] - along_itself / norm - Lane(given.weight_decay);
    });
    multiply<2, 4>(
        team, hidden, size, hidden, [=](int k, int j) THERMOLEARN_BODY { return pushes[k * units + j]; },
        [=](int j, int i) THERMOLEARN_BODY { return weights[j * size + i]; },
        [=](int k, int i, Lane sum) THERMOLEARN_BODY { force[k * size + i] = sum; });
    const Lane root_size(sqrt(given.size));
    team.each(hidden, [=](int k) THERMOLEARN_BODY {
      for (int n = 0; n < units - hidden; ++n)
        force[k * size + n] = fma(pushes[k * units + hidden + n], root_size, force[k * size + n]);
    });
  }

  /// By elimination, in place.
  template <class Team, class Numbers>
  THERMOLEARN_DEVICE static auto half_log_determinant(Team& team, Numbers matrix, int rows, int stride) {
    using Lane = typename Team::Lane;
    Lane sum(0);
    for (int k = 0; k < rows; ++k) {
      const Lane pivot = at_least(matrix[k * stride + k], Lane(1e-30));
      sum = fma(Lane(0.5), log(pivot), sum);
      team.each(rows - k - 1, [=](int below) THERMOLEARN_BODY {
        const auto row = matrix + (k + 1 + below) * stride;
        const Lane factor = clamp(row[k] / pivot, Lane(-1e3), Lane(1e3));  // rounding, once it is singular
        for (int j = k + 1; j < rows; ++j) row[j] = fma(-factor, matrix[k * stride + j], row[j]);
      });
    }
    return sum;
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::committee

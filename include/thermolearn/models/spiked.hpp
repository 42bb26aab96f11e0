// Unsupervised learning of the one direction in which the samples vary more. All else is isotropic, so that
// direction can be the first axis.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::spiked {

inline constexpr int kNormalizerNodes = 1024;

struct Parameters {
  double size;
  double snr;
  double learning_rate;
  double batch_size;
  double first_overlap;
  double first_norm;
  LangevinStep langevin;
  double concentration;  // of the equilibrium's directions, over Q; 0 if there is none
  double nodes_per_norm;
  double log_normalizer;  // a table over Q of ln 1F1(1/2; N/2; concentration Q)
};

/// The arrays, in multiples of the size. With samples the next two hold one, and the push of those before it.
enum Row { kWeights, kForce, kIncrement, kFirstForce, kRows, kSample = kForce, kPush = kIncrement };

enum Value { kOverlap, kNorm, kAlignment, kEnergy, kEnergyDrop, kTotalInformation, kValueCount };

/// V / N, over the learning rate.
template <class Lane>
THERMOLEARN_INLINE Lane energy(Lane norm, Lane overlap, Lane snr) {
  return Lane(0.25) * norm * norm - Lane(0.5) * fma(snr * overlap, overlap, norm);
}

struct Physics : LargeSystem {
  using Parameters = spiked::Parameters;
  static constexpr Sizes kSizes{.values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& /*replica*/, const Parameters& given) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(kWeights);
    const Lane along(given.first_overlap * sqrt(given.size));
    const Lane across(sqrt((given.first_norm - given.first_overlap * given.first_overlap) * given.size));
    team.each(whole(given.size), [=](int i) THERMOLEARN_BODY {
      weights[i] = i == 0 ? along : i == 1 ? across : Lane(0);
    });
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& /*replica*/, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    if (given.batch_size > 0) return learn_from_samples(team, given, step);
    const int size = whole(given.size);
    const auto weights = team.array(kWeights);
    const auto force = team.array(kForce * whole(given.size));
    const auto find_force = [&]() THERMOLEARN_BODY {
      const Lane rate(given.learning_rate);
      const Lane growth = rate * fma(dot(team, size, weights, weights), Lane(-1 / given.size), Lane(1));
      const Lane along = fma(rate, Lane(given.snr), growth);
      team.each(size, [=](int i) THERMOLEARN_BODY { force[i] = (i == 0 ? along : growth) * weights[i]; });
    };
    given.langevin.take(team, step, size, weights, force, team.array(kIncrement * whole(given.size)),
                        team.array(kFirstForce * whole(given.size)), find_force);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& /*replica*/, const Parameters& given,
                                         double step, const Record& /*record*/) {
    using Lane = typename Team::Lane;
    const auto weights = team.array(kWeights);
    const Lane overlap = weights[0] * Lane(1 / sqrt(given.size));
    const Lane norm = fma(dot(team, whole(given.size) - 1, weights + 1, weights + 1), Lane(1 / given.size),
                          overlap * overlap);
    Array<Lane, kValueCount> values{{overlap, norm, overlap * overlap / at_least(norm, Lane(1e-30)),
                                     Lane(given.learning_rate) * energy(norm, overlap, Lane(given.snr))}};
    if (step > 0) {
      values[kEnergyDrop] =
          Lane(given.learning_rate * energy(given.first_norm, given.first_overlap, given.snr)) -
          values[kEnergy];
    }
    if (given.concentration == 0) return values;
    const Lane place = norm * Lane(given.nodes_per_norm);
    const Lane node = whole_part(clamp(place, Lane(0), Lane(kNormalizerNodes - 2)));
    const auto* table = team.table(given, given.log_normalizer);
    const Lane below = look_up(table, kNormalizerNodes, node);
    values[kTotalInformation] = Lane(given.concentration) * overlap * overlap -
                                fma(place - node, look_up(table + 1, kNormalizerNodes, node) - below, below);
    return values;
  }

 private:
  template <class Team>
  THERMOLEARN_DEVICE static void learn_from_samples(Team& team, const Parameters& given, std::uint64_t step) {
    using Lane = typename Team::Lane;
    const int size = whole(given.size);
    const int samples = whole(given.batch_size);
    const auto weights = team.array(kWeights);
    const auto sample = team.array(kSample * whole(given.size));
    const auto push = team.array(kPush * whole(given.size));
    const double rate = given.learning_rate * given.langevin.dt;
    Lane pull(0);
    Lane decay(0);
    for (int drawn = 0; drawn < samples; ++drawn) {
      if (drawn > 0)
        team.each(size, [=](int i) THERMOLEARN_BODY {
          push[i] = fma(pull, sample[i], drawn > 1 ? push[i] : Lane(0));
        });
      const auto sums = team.template normals<2>(size, normals_for(Purpose::inputs, step * samples + drawn),
                                                 [=](int i, Lane z, auto& running) THERMOLEARN_BODY {
                                                   const Lane weight = weights[i];
                                                   sample[i] = z;
                                                   running[0] = fma(weight, z, running[0]);
                                                   running[1] = fma(weight, weight, running[1]);
                                                 });
      const Lane spike = Lane(sqrt(1 + given.snr) - 1) * sample[0];
      pull = fma(spike, weights[0], sums[0]) * Lane(rate / given.batch_size);
      decay = sums[1] * Lane(-rate / given.size);
      team.once([=]() THERMOLEARN_BODY { sample[0] = sample[0] + spike; });
    }
    const Lane kick(given.langevin.kick);
    team.template normals<0>(size, normals_for(Purpose::step_normal, step),
                             [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY {
                               const Lane increment = fma(pull, sample[i], fma(decay, weights[i], kick * z));
                               weights[i] = weights[i] + (samples > 1 ? increment + push[i] : increment);
                             });
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::spiked

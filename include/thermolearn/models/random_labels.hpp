// A network of N weights that stores P examples with random labels, by the Hebbian rule with a ramp.
//
// A fair label times a random +-1 input is again such an input, so the labels are absorbed into the examples.
// Units are those of single_weight.hpp: k = T = 1, and a step measures the weights in kicks, sqrt(2 dt).
#pragma once

#include "thermolearn/physics/learning_rules.hpp"
#include "thermolearn/physics/log_density.hpp"
#include "thermolearn/physics/network.hpp"

namespace thermolearn::random_labels {

struct Parameters {
  double dt;
  double kick;
  double size;
  double root_size;
  double examples;
  Ramp rate;
  double gain;
  double damping = 1;  // of a batch's increment: for a linear force, 1 - dt/2 makes it Heun's
};

/// What a record reports for each replica: means over its weights or over its examples.
enum Value {
  kWeightSquare,
  kStability,
  kStabilitySquare,
  kReadoutWrong,
  kHeat,
  kWork,
  kEntropyChange,
  kValueCount
};

enum Histogram { kForEntropy, kOfWeights, kOfStabilities };

template <bool Online>
struct Physics {
  using Parameters = random_labels::Parameters;
  using Record = LogDensity;  // of one weight, over all data sets

  enum Field { kWeight, kExampleSum };  // only batch learning has the second
  enum Fixed { kFirstSquare };
  enum Sum { kDriven };  // online, the heat of the learning force; in a batch, the work of the switches
  static constexpr int kFields = Online ? 1 : 2;
  static constexpr Sizes kSizes{.moving = 0, .fixed = 1, .sums = 1, .values = kValueCount};

  template <class Real>
  THERMOLEARN_INLINE static Parameters constants(const Parameters& parameters) {
    return parameters;
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    const Lane per_kick(1 / parameters.kick);
    const auto draw = [=](auto& weight, auto& sums, Lane normal) THERMOLEARN_BODY {
      weight = {{normal * per_kick}};
      sums[0] = fma(normal, normal, sums[0]);
    };
    replica.fixed[kFirstSquare] = team.template sum<1, kWrites<kWeight, kExampleSum>>(
                                      draw, Normals{Purpose::start_normal, 0, 0, 1})[0] *
                                  Lane(1 / parameters.size);
    if constexpr (!Online) {
      const auto add = [](auto& weight, auto& /*sums*/, Lane input)
                           THERMOLEARN_BODY { weight[kExampleSum] = weight[kExampleSum] + input; };
      for (std::uint64_t example = 0; example < example_count(parameters); ++example) {
        team.template sum<0, kWrites<kExampleSum>>(add, Signs{Purpose::inputs, 0, example});
      }
    }
  }

  /// A batch pushes with the sum of all examples. Online, one example at random pushes P times as hard.
  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& parameters,
                                      std::uint64_t step, std::uint64_t end) {
    using Lane = typename Team::Lane;
    const double rate = parameters.rate.at(static_cast<double>(step) + 0.5);
    const double force = rate * (Online ? parameters.examples : 1) / parameters.root_size;
    const Lane drive(force * parameters.dt / parameters.kick);
    const Lane decay(parameters.dt);
    Lane& driven = replica.sums[kDriven];
    if constexpr (Online) {
      const auto move = [=](auto& weight, auto& sums, Lane z, Lane input) THERMOLEARN_BODY {
        const Lane increment = fma(-decay, weight[kWeight], fma(drive, input, z));
        weight[kWeight] = weight[kWeight] + increment;
        sums[0] = fma(input, increment, sums[0]);
      };
      const Lane along_force = team.template sum<1, kWrites<kWeight>>(
          move, Normals{Purpose::step_normal, 0, step, end}, team.choose(step, example_count(parameters)))[0];
      driven = fma(along_force, Lane(force * parameters.kick / parameters.size), driven);
    } else {
      const Lane damping(parameters.damping);
      const auto move = [=](auto& weight, auto& sums, Lane z) THERMOLEARN_BODY {
        sums[0] = fma(weight[kWeight], weight[kExampleSum], sums[0]);
        weight[kWeight] =
            fma(damping, fma(-decay, weight[kWeight], fma(drive, weight[kExampleSum], z)), weight[kWeight]);
      };
      const double change = rate - parameters.rate.at(static_cast<double>(step) - 0.5);
      const Lane overlap = team.template sum<1, kWrites<kWeight>>(move, joinable_noise(step, end))[0];
      driven =
          fma(overlap, Lane(-change * parameters.kick / (parameters.root_size * parameters.size)), driven);
    }
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& parameters,
                                         double step, const Record& density) {
    using Lane = typename Team::Lane;
    const Lane kick(parameters.kick);
    const auto look = [&](auto& weight, auto& sums, Lane present) {
      const Lane w = weight[kWeight] * kick;
      sums[0] = fma(w, w, sums[0]);
      sums[1] = fma(present, density(w), sums[1]);
      team.count(kForEntropy, w, present);
      team.count(kOfWeights, w, present);
    };
    const auto sums = team.template survey<2>(look, Present{});
    const Lane square = sums[0] * Lane(1 / parameters.size);
    const Lane first_log_density =
        fma(Lane(-0.5), replica.fixed[kFirstSquare], Lane(LogDensity{}.log_at_origin));

    Array<Lane, kValueCount> values = over_examples(team, parameters);
    values[kWeightSquare] = square;
    values[kEntropyChange] =
        select(Lane(step) > Lane(0), first_log_density - sums[1] * Lane(1 / parameters.size), Lane(0));
    values[kHeat] = replica.sums[kDriven] - Lane(0.5) * (square - replica.fixed[kFirstSquare]);
    if constexpr (!Online) {
      // The learning potential per weight is -rate alpha <u>.
      const Lane overlap = values[kStability] * Lane(parameters.examples / parameters.size);
      const double held_rate = parameters.rate.at(step - 0.5);
      values[kHeat] = fma(Lane(held_rate), overlap, values[kHeat]);
      values[kWork] = fma(Lane(held_rate - parameters.rate.at(step)), overlap, replica.sums[kDriven]);
    }
    return values;
  }

 private:
  THERMOLEARN_INLINE static std::uint64_t example_count(const Parameters& parameters) {
    return static_cast<std::uint64_t>(parameters.examples);
  }

  template <class Team>
  THERMOLEARN_DEVICE static auto over_examples(Team& team, const Parameters& parameters) {
    using Lane = typename Team::Lane;
    const auto project = [](auto& weight, auto& sums, Lane input)
                             THERMOLEARN_BODY { sums[0] = fma(weight[kWeight], input, sums[0]); };
    const Lane scale(parameters.kick / parameters.root_size);
    const Lane gain(parameters.gain);
    CarefulSum<Lane> stability;
    CarefulSum<Lane> square;
    CarefulSum<Lane> wrong;
    for (std::uint64_t example = 0; example < example_count(parameters); ++example) {
      const Lane u = team.template sum<1, 0>(project, Signs{Purpose::inputs, 0, example})[0] * scale;
      stability.add(u);
      square.add(u * u);
      wrong.add(readout_error(gain * u));
      if (team.has_histogram(kOfStabilities)) team.count_once(kOfStabilities, u);
    }
    const Lane share(1 / parameters.examples);
    Array<Lane, kValueCount> values{};
    values[kStability] = stability.sum * share;
    values[kStabilitySquare] = square.sum * share;
    values[kReadoutWrong] = wrong.sum * share;
    return values;
  }
};

/// Batch, then online.
struct Networks : Variants<Physics<false>, Physics<true>> {};

}  // namespace thermolearn::random_labels

#include "tests/support/replay.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace replay {
namespace {

enum Purpose : std::uint32_t { kStartNormal, kStartUniform, kStepNormal, kStepUniform };

Words draw(const Numbers& numbers, std::uint32_t purpose, std::uint32_t component, std::uint64_t index) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  return philox({low((index >> 32) * 65536 + (numbers.trajectory >> 32)), low(numbers.trajectory),
                 (purpose << 24) + component, low(index)},
                numbers.seed);
}

double wide_uniform(std::uint32_t high, std::uint32_t low) {
  return (high * 0x1p20 + (low >> 12) + 0.5) * 0x1p-52;
}

std::array<double, 2> box_muller(double for_radius, double turns) {
  const double radius = std::sqrt(-2 * std::log(for_radius));
  return {radius * std::cos(2 * std::numbers::pi * turns), radius * std::sin(2 * std::numbers::pi * turns)};
}

}  // namespace

Words philox(Words counter, std::uint64_t key) {
  std::array<std::uint32_t, 2> round_key{static_cast<std::uint32_t>(key),
                                         static_cast<std::uint32_t>(key >> 32)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {static_cast<std::uint32_t>(second >> 32) ^ counter[1] ^ round_key[0],
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32) ^ counter[3] ^ round_key[1],
               static_cast<std::uint32_t>(first)};
    round_key = {round_key[0] + 0x9E3779B9, round_key[1] + 0xBB67AE85};
  }
  return counter;
}

std::array<double, 2> normal_pair(std::uint32_t word) {
  return box_muller((word + 0.5) * 0x1p-32, (word * 0x9E3779B9U) * 0x1p-32);
}

Words Numbers::words(std::uint32_t purpose, std::uint64_t index) const {
  return draw(*this, purpose, 0, index);
}

double Numbers::normal(std::uint32_t purpose, std::uint64_t index) const {
  if (single) return normal_pair(draw(*this, purpose, 0, index / 8)[index % 8 / 2])[index % 2];
  const Words words = draw(*this, purpose, 0, index / 2);
  return box_muller(wide_uniform(words[0], words[1]), wide_uniform(words[2], words[3]))[index % 2];
}

double Numbers::uniform(std::uint32_t purpose, std::uint32_t component, std::uint64_t index) const {
  if (single) return (draw(*this, purpose, component, index / 4)[index % 4] + 0.5) * 0x1p-32;
  const Words words = draw(*this, purpose, component, index / 2);
  return wide_uniform(words[index % 2 * 2], words[index % 2 * 2 + 1]);
}

Outcome single_weight(const Setup& setup, const Numbers& numbers) {
  const double k = setup.stiffness;
  const double temperature = setup.temperature;
  const double dt = setup.dt;
  const double label = numbers.uniform(kStartUniform, 0, 0) < 0.5 ? -1 : 1;
  const auto rate_at = [&](double time) {
    return setup.learning_rate * (time < setup.ramp_time ? time / setup.ramp_time : 1);
  };
  const auto potential = [&](double w, double rate) {
    const double wrong = std::max(-label * w, 0.0);
    return k * w * w / 2 + rate * (setup.rule == "hebbian"      ? -label * w
                                   : setup.rule == "perceptron" ? wrong
                                                                : wrong * wrong / 2);
  };
  const auto force = [&](double w, double rate) {
    const double wrong = std::max(-label * w, 0.0);
    return -k * w + rate * label *
                        (setup.rule == "hebbian"      ? 1
                         : setup.rule == "perceptron" ? (wrong > 0 ? 1 : 0)
                                                      : wrong);
  };

  // The normal numbers drive the stability, so the weight takes them times its label.
  Outcome outcome{.label = label,
                  .first_weight = label * std::sqrt(temperature / k) * numbers.normal(kStartNormal, 0)};
  double w = outcome.first_weight;
  double right = numbers.uniform(kStartUniform, 1, 0) < 0.5 ? -1 : 1;
  double held_rate = 0;
  for (int step = 0; step < setup.steps; ++step) {
    const double rate = rate_at((step + 0.5) * dt);
    outcome.work += potential(w, rate) - potential(w, held_rate);
    held_rate = rate;
    const double kick =
        std::sqrt(2 * temperature * dt) * label * numbers.normal(kStepNormal, setup.first_step + step);
    const double guess = w + force(w, rate) * dt + kick;
    const double next = setup.heun ? w + (force(w, rate) + force(guess, rate)) / 2 * dt + kick : guess;
    outcome.potential_heat += potential(w, rate) - potential(next, rate);
    outcome.stratonovich_heat += (force(w, rate) + force(next, rate)) / 2 * (next - w);
    outcome.log_path_ratio +=
        (std::pow(w - next - force(next, rate) * dt, 2) - std::pow(next - w - force(w, rate) * dt, 2)) /
        (4 * temperature * dt);
    w = next;

    if (setup.flip_rate == 0) continue;
    const double u = label * w;
    const double settled = 1 / (1 + std::exp(-u / temperature));
    const double memory = std::exp(-2 * setup.flip_rate * std::cosh(u / (2 * temperature)) * dt);
    const double right_next = settled + ((right > 0 ? 1 : 0) - settled) * memory;
    if (numbers.uniform(kStepUniform, 0, step) >= (right > 0 ? 1 - right_next : right_next)) continue;
    outcome.prediction_heat -= u * right;
    right = -right;
  }
  outcome.work += potential(w, rate_at(setup.steps * dt)) - potential(w, held_rate);
  outcome.weight = w;
  outcome.prediction_right = right > 0 ? 1 : 0;
  return outcome;
}

ChainMeans hebbian_chain(double rate, double ramp_time, double dt, int steps, bool heun) {
  const double damping = heun ? 1 - dt / 2 : 1;  // for a linear force, Heun's step is Euler's times this
  ChainMeans chain;
  for (int step = 0; step < steps; ++step) {
    const double held = rate * std::min(1.0, (step + 0.5) * dt / ramp_time);
    const auto energy = [&] {
      return (chain.variance + chain.aligned * chain.aligned) / 2 - held * chain.aligned;
    };
    chain.heat += energy();
    chain.aligned += damping * dt * (held - chain.aligned);
    chain.variance = std::pow(1 - damping * dt, 2) * chain.variance + 2 * dt * damping * damping;
    chain.heat -= energy();
  }
  return chain;
}

}  // namespace replay

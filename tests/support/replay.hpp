// An independent route to one trajectory: scalar doubles, the user's units, and every sum taken step by step
// from its definition. It shares no code with the product.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace replay {

using Words = std::array<std::uint32_t, 4>;

Words philox(Words counter, std::uint64_t key);

struct KnownAnswer {
  Words counter;
  std::uint64_t key;
  Words words;
};

/// The Philox4x32-10 rows of Random123's kat_vectors.
inline constexpr KnownAnswer kPhiloxAnswers[] = {
    {{0, 0, 0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
    {{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff},
     0xffffffffffffffff,
     {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
    {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
     0x299f31d0a4093822,
     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
};

std::array<double, 2> normal_pair(std::uint32_t word);

/// The random numbers of one trajectory, as docs/numerics.md lays them out.
struct Numbers {
  std::uint64_t seed;
  std::uint64_t trajectory;
  bool single;

  [[nodiscard]] Words words(std::uint32_t purpose, std::uint64_t index) const;
  [[nodiscard]] double normal(std::uint32_t purpose, std::uint64_t index) const;
  [[nodiscard]] double uniform(std::uint32_t purpose, std::uint32_t component, std::uint64_t index) const;
};

struct Setup {
  std::string rule;
  double learning_rate;
  double ramp_time = 0;
  double stiffness = 1;
  double temperature = 1;
  double flip_rate = 0;
  double dt;
  int steps;
  bool heun = false;
  std::uint64_t first_step = 0;  // of the noise
};

struct Outcome {
  double label = 0;
  double first_weight = 0;
  double weight = 0;
  double work = 0;
  double potential_heat = 0;
  double stratonovich_heat = 0;
  double log_path_ratio = 0;
  double prediction_heat = 0;
  double prediction_right = 0;
};

Outcome single_weight(const Setup& setup, const Numbers& numbers);

struct ChainMeans {
  double aligned = 0;
  double variance = 1;
  double heat = 0;
};

/// The Hebbian weight's exact moments after so many steps, with k = T = 1.
ChainMeans hebbian_chain(double rate, double ramp_time, double dt, int steps, bool heun = false);

}  // namespace replay

// The user's Langevin system, dx = (f - grad V) dt + sqrt(2 T) dW, as expressions of the coordinates and the
// time.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/timeline.hpp"
#include "formula/calculus.hpp"

namespace thermolearn::langevin {

inline constexpr int kMostCoordinates = 32;
/// The most for which every covariance is measured, and for which every pair's histogram is.
inline constexpr int kMostForCovariances = 4;
inline constexpr int kMostForPairHistograms = 3;

inline constexpr Input kTime{Source::time};
inline constexpr Input coordinate(int index) { return {Source::variable, index}; }

/// What a config's tables declare.
struct Declared {
  std::vector<std::string> coordinates;
  std::vector<std::string> observables;
};

/// The key that holds a property of one coordinate: "force.x", or plain "force" if that is what the config
/// has.
std::string key_of(const Settings& settings, const std::string& property, const std::string& name);

struct Problem {
  Problem(const Settings& settings, const Declared& declared);

  [[nodiscard]] int dimension() const { return static_cast<int>(names.size()); }
  [[nodiscard]] bool on_ring(int index) const { return periods[index]->value > 0; }
  [[nodiscard]] bool has_ring() const;
  [[nodiscard]] bool is_driven() const;
  /// At every time, all coordinates feel the same temperature.
  [[nodiscard]] bool has_one_bath() const;
  [[nodiscard]] bool is_isothermal() const {
    return has_one_bath() && !temperatures.front().reads(Source::time);
  }
  [[nodiscard]] bool is_autonomous() const;
  [[nodiscard]] bool is_linear() const;
  /// Whatever the control, the stationary state has no currents.
  [[nodiscard]] bool is_balanced() const {
    return (!is_driven() && has_one_bath()) || (dimension() == 1 && !has_ring());
  }
  [[nodiscard]] double temperature(int index, double time) const {
    return value_of(temperatures[index], {{kTime, time}});
  }

  /// All that the dynamics depends on.
  [[nodiscard]] std::vector<Expr> all_terms() const;
  [[nodiscard]] Substitution at(const std::vector<Expr>& position, const Expr& time) const;
  [[nodiscard]] std::map<Input, double> at(std::span<const double> position, double time) const;
  /// The term that is not finite there, with its key and the position; or nothing.
  [[nodiscard]] std::string fault(std::span<const double> position, double time) const;

  std::vector<std::string> names;
  Expr potential;
  std::vector<Expr> drives;  // f
  std::vector<Expr> forces;  // f - grad V
  std::vector<Expr> temperatures;
  std::vector<Expr> periods;  // 0 on a line
  std::vector<std::string> observable_names;
  std::vector<Expr> observables;
  bool heun;
  bool reversed;
};

}  // namespace thermolearn::langevin

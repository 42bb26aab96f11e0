// Keys, units and checks that the learning models share.
#pragma once

#include <optional>
#include <string_view>

#include "models/model.hpp"
#include "thermolearn/physics/learning_rules.hpp"

namespace thermolearn {

/// The default `schedule`.
inline constexpr const char* kRampFormula = "min(t/ramp_time, 1)";

/// rule, learning_rate, ramp_time, schedule, stiffness, temperature, readout_gain, size, alpha, examples or
/// mode.
Parameter shared_key(std::string_view name, std::optional<Value> default_value = std::nullopt);

/// Below this the theory's cost of learning is rounding error, and gives no efficiency.
inline constexpr double kSmallestCost = 1e-12;

RuleName rule_of(const Settings& settings);
bool takes_heun_steps(const Settings& settings);
int degree_of(RuleName rule);

/// P, from `examples` or from `alpha` times `size`, rounded.
std::uint64_t examples_of(const Settings& settings);

/// The natural units, in which k = T = 1, in the user's. All of this throws InputError if a double cannot
/// hold it.
struct Units {
  explicit Units(const Settings& settings);

  [[nodiscard]] static double natural(const Settings& settings, std::string_view key, double unit);
  [[nodiscard]] double rate_unit(RuleName rule) const;
  [[nodiscard]] double natural_rate(const Settings& settings, RuleName rule) const {
    return natural(settings, "learning_rate", rate_unit(rule));
  }

  double time;    // 1 / k
  double length;  // the thermal width, sqrt(T / k)
  double energy;  // T
};

/// Refuses a dt that is unstable for the greatest curvature, given in natural units.
void require_stable(const Settings& settings, const Timeline& timeline, const Units& units, double curvature,
                    double advised_dt);

/// Refuses a run whose weights, given in thermal widths, grow so large that rounding eats into one step's
/// noise.
void require_resolved(const Settings& settings, const Timeline& timeline, const Units& units,
                      double largest_weight, Precision precision);

}  // namespace thermolearn

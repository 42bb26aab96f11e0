// The declaration of `resetting`: its keys, its observables and its theory.
#include "models/plain_model.hpp"
#include "thermolearn/models/resetting.hpp"

namespace thermolearn::resetting {
namespace {

class Resetting : public PlainSystem {
 public:
  using PlainSystem::PlainSystem;

  [[nodiscard]] StepRule step_rule() const override { return {1e-3 / number("reset_rate")}; }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<SmallSystems>}; }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    const double dt = steps.dt();
    return as_numbers(Parameters{number("force"), number("force") * dt,
                                 std::sqrt(2 * number("temperature") * dt),
                                 -std::expm1(-number("reset_rate") * dt)});
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& /*heartbeat*/) override {
    const double force = number("force");
    const double rate = number("reset_rate");
    std::vector<Numbers> theory(timeline.records());
    for (std::size_t record = 0; record < theory.size(); ++record) {
      const double time = timeline.time_reached(record);
      const double age = -std::expm1(-rate * time) / rate;  // the mean time since the last reset
      const double age_square = 2 * (age - time * std::exp(-rate * time)) / rate;
      theory[record] = {
          {"weight_mean", force * age},
          {"weight_second_moment", force * force * age_square + 2 * number("temperature") * age},
          {"heat", force * force * time}};
    }
    return theory;
  }
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  return plain_model<Resetting>(
      {.name = "resetting",
       .summary = "a driven weight that forgets at random times",
       .parameters = {number_key("force", 1.0, "force on the weight", kAnyNumber, "f"),
                      number_key("reset_rate", 1.0, "rate of the resets", kPositive, "r"),
                      number_key("temperature", 1.0, "temperature of the bath", kPositive, "T")},
       .checks =
           {"trajectories = 50000\nkeep = 100\nduration = 1\nforce = 1.5\nreset_rate = 2\ntemperature = 0.7"},
       .lacks = {"relax_time", "integrator"}},
      {{{"weight_mean", "mean weight", "weight", R"(\langle w \rangle)", headline}, kWeight, true},
       {{"weight_second_moment", "mean square weight", "weight^2", R"(\langle w^2 \rangle)"}, kWeightSquare},
       {{"heat", "heat into the bath", "energy", "q", headline}, kHeat, true}});
}

}  // namespace thermolearn::resetting

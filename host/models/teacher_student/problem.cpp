#include <fmt/format.h>

#include "models/teacher_student/theory.hpp"

namespace thermolearn::teacher_student {

Problem::Problem(const Settings& settings)
    : units(settings),
      schedule(settings, units),
      rule(rule_of(settings)),
      typed(rule == RuleName::typed ? std::make_shared<const TypedRule>(settings, units) : nullptr),
      online(settings.word("mode") == "online"),
      gaussian(settings.word("inputs") == "gaussian"),
      reduced(settings.word("method") == "reduced"),
      heun(takes_heun_steps(settings)),
      size(static_cast<double>(settings.count("size"))),
      examples(online ? 1 : static_cast<double>(examples_of(settings))),
      rate(units.natural_rate(settings, rule)),
      dwell(Units::natural(settings, "dwell", units.time)),
      drift_rate(Units::natural(settings, "drift_rate", 1 / units.time)),
      label_noise(settings.number("label_noise")),
      field_noise(settings.number("field_noise")) {
  if (online && std::holds_alternative<double>(settings.value("dt"))) {
    settings.refuse("dt",
                    "online learning has no free dt: each example acts for one step of dwell / size, and "
                    "dwell is part of the physics",
                    "Set dwell to change the model, or raise size to approach its limit.");
  }
  if (online && dwell / size >= 2) {
    settings.refuse(settings.given("dwell") ? "dwell" : "size",
                    fmt::format("a step of dwell / size = {:.4g} is unstable: it must be below 2 / stiffness",
                                dwell / size * units.time),
                    "Lower dwell or raise size.");
  }
  if (!online && drift_rate > 0)
    settings.refuse("drift_rate", "a batch is labelled once, so its teacher cannot drift",
                    "Set mode = \"online\" or drift_rate = 0.");
  if (!reduced) return;
  if (!online)
    settings.refuse("method", "the reduced chain describes online learning only",
                    "Set mode = \"online\" or method = \"full\".");
  if (!gaussian)
    settings.refuse("method", "the reduced chain is exact for Gaussian inputs only",
                    "Set inputs = \"gaussian\"; binary inputs share its limit of large size.");
  if (size < 3)
    settings.refuse("size", "the reduced chain needs a size of at least 3", "Set method = \"full\".");
}

}  // namespace thermolearn::teacher_student

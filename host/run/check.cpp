// The self-test: every back end against theory, and against the plainest one path by path.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/text.hpp"
#include "models/model.hpp"
#include "run/machine.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {
namespace {

/// Errors come from 32 groups, so distances follow Student's t. One in a million exceeds this.
constexpr double kLargestDistance = 6;

std::optional<CheckOutcome> against_theory(const Result& result) {
  double worst = 0;
  std::string worst_name;
  int compared = 0;
  for (const std::string& name : result.names("observables")) {
    const auto& values = result.numbers(name);
    const auto& errors = result.numbers(name + "_stderr");
    const auto& theory = result.numbers(name + "_theory");
    for (std::size_t i = 0; i < values.size(); ++i) {
      if ((result.status(name, i) != Status::ok && result.status(name, i) != Status::step_biased) ||
          std::isnan(theory[i]))
        continue;
      const double distance = std::abs(values[i] - theory[i]) / std::max(errors[i], 1e-6);
      ++compared;
      if (distance <= worst) continue;
      worst = distance;
      worst_name = name;
    }
  }
  if (compared == 0 && result.attributes.contains("data_hash")) return std::nullopt;
  return CheckOutcome{
      "theory", compared > 0 && worst <= kLargestDistance,
      fmt::format("{} values, the worst {:.1f} errors off ({})", compared, worst, worst_name)};
}

/// Rounding can send a path to the other side of a jump in the force, so a few may differ.
CheckOutcome against_reference(const Result& result, const Result& reference, double tolerance) {
  constexpr double kShareAllowedToDiffer = 0.01;
  double compared = 0;
  double different = 0;
  for (const Variable& variable : reference.variables) {
    if (!variable.name.starts_with("kept_")) continue;
    const auto& expected = reference.numbers(variable.name);
    const auto& found = result.numbers(variable.name);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::isnan(expected[i]) && std::isnan(found[i])) continue;
      different +=
          std::abs(found[i] - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])) ? 0 : 1;
      ++compared;
    }
  }
  return {
      "paths", compared > 0 && different <= kShareAllowedToDiffer * compared,
      fmt::format("{} of {} numbers differ from the baseline's by over {}", different, compared, tolerance)};
}

/// The baseline comes first. Asking for a back end or an instruction set leaves out the others.
std::vector<Options> candidates(const Options& options) {
  static_cast<void>(choose_backend(options));  // refuses what cannot be had
  const Options baseline{"cpu", "baseline", options.threads, nullptr, options.on_progress};
  std::vector<Options> all{baseline};
  for (const std::string& simd : usable_simd_names()) {
    if (simd == "baseline" || same_name(options.backend, "cuda") ||
        !(same_name(options.simd, "auto") || same_name(options.simd, simd)))
      continue;
    all.emplace_back(baseline).simd = simd;
  }
  if (same_name(options.backend, "cpu")) return all;
  if (const BackendChoice probe = probe_cuda(); probe.backend) {
    all.emplace_back(baseline).backend = "cuda";
  } else if (options.on_note) {
    options.on_note("the GPU is not checked, because " + probe.why_not);
  }
  return all;
}

}  // namespace

bool check(const Options& options, const std::function<void(const CheckOutcome&)>& on_outcome) {
  const std::vector<Options> backends = candidates(options);
  bool all_passed = true;
  const auto check_config = [&](const Config& config, const std::string& subject, double tolerance) {
    Result reference;
    for (const Options& backend : backends) {
      Result result = run(config, backend);
      std::vector<CheckOutcome> outcomes;
      if (const auto outcome = against_theory(result)) outcomes.push_back(*outcome);
      if (reference.find("trajectory") != nullptr)
        outcomes.push_back(against_reference(result, reference, tolerance));
      for (CheckOutcome& outcome : outcomes) {
        outcome.subject =
            fmt::format("{}, {}, {}", subject, backend.backend == "cpu" ? backend.simd : backend.backend,
                        outcome.subject);
        all_passed &= outcome.passed;
        on_outcome(outcome);
      }
      if (reference.variables.empty()) reference = std::move(result);
    }
  };
  for (const Model& model : all_models()) {
    for (std::size_t index = 0; index < model.checks.size(); ++index) {
      for (const std::string precision : {"single", "double"}) {
        Config config = Config::from_toml(fmt::format("model = '{}'\n{}", model.name, model.checks[index]));
        config.set("precision", precision);
        check_config(config, fmt::format("{} {}, {}", model.name, index + 1, precision),
                     precision == "single" ? 2e-4 : 1e-9);
      }
    }
  }
  return all_passed;
}

}  // namespace thermolearn

// The public entry points that compute, and those that describe the models.
#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include "config/text.hpp"
#include "io/output_file.hpp"
#include "run/machine.hpp"
#include "run/progress_meter.hpp"
#include "run/result_builder.hpp"
#include "run/simulation.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

Result run(const Config& config, const Options& options, const std::optional<Output>& output) {
  return simulate(Plan(config, Task::simulate), options, output ? &*output : nullptr);
}

Result theory(const Config& config, const Options& options, const std::optional<Output>& output) {
  const Plan plan(config, Task::theory_only);
  require_memory(plan, {}, nullptr);
  if (output && output->resume)
    refuse("", "a theory has no checkpoints to resume. Replace it with overwrite.");
  std::optional<OutputFile> file;
  if (output) file.emplace(output->path, output->overwrite);
  for (const std::string& note : plan.notes()) {
    if (options.on_note) options.on_note(note);
  }
  return Threads(options).execute([&] {
    ProgressMeter meter(options);
    ResultBuilder builder(plan);
    tbb::parallel_for(std::size_t{0}, plan.points().size(), [&](std::size_t index) {
      meter.heartbeat()(0);
      const Point& point = plan.points()[index];
      builder.add_theory(index, *point.system->prepare(point.timeline, meter.heartbeat()));
    });
    builder.set_attributes(
        {{"backend", "theory"}, {"device", "none"}, {"seconds", 0.0}, {"complete", std::int64_t{1}}});
    try {
      if (file) file->write(builder.result());
    } catch (const RunError& error) {
      throw Unsaved(error.what(), std::move(builder).take());
    }
    return std::move(builder).take();
  });
}

Config model_or_file(const std::string& subject) {
  const bool names_file = subject.find_first_of("./") != std::string::npos;
  const bool names_model = std::ranges::count(all_models(), subject, &Model::name) > 0;
  std::error_code ignored;
  return names_file || (!names_model && std::filesystem::is_regular_file(subject, ignored))
             ? Config::from_file(subject)
             : Config(subject);
}

std::vector<ModelSummary> models() {
  std::vector<ModelSummary> summaries;
  for (const Model& model : all_models()) {
    ModelSummary& summary = summaries.emplace_back(ModelSummary{model.name, model.summary, {}, {}});
    for (const Parameter& key : parameters_of(model)) {
      summary.keys.push_back({key.name, key.help, key.units,
                              key.has_default() ? std::optional(key.default_value) : std::nullopt,
                              key.choices, key.instead_of});
    }
    for (const Observable& observable : model.observables)
      summary.observables.push_back({observable.name, observable.long_name, observable.units});
  }
  return summaries;
}

std::string describe(const std::string& model) {
  const Model& found = find_model(model);
  const std::vector<Parameter> all = parameters_of(found);
  const Parameter& example = *std::ranges::find(all, Kind::number, &Parameter::kind);
  return fmt::format(
      "# {}\nmodel = \"{}\"\n\n{}\n{}\n"
      "# Any key above can be swept, by a list or a range:\n# [sweep]\n# seed = [1, 2, 3]\n"
      "# {} = {{ from = 0.5, to = 4, points = 8 }}   # add log = true for a geometric range\n",
      found.summary, found.name, commented_defaults(found.parameters),
      commented_defaults(common_parameters_of(found)), example.name);
}

std::string version() { return THERMOLEARN_VERSION; }

}  // namespace thermolearn

// thermolearn._core: the public C++ API, name for name. python/thermolearn/_core.pyi has the types.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstring>
#include <mutex>

#include "thermolearn/progress_bar.hpp"
#include "thermolearn/thermolearn.hpp"

namespace nb = nanobind;

namespace thermolearn {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class T>
using Array = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Keeps a run's notes and progress for Python to collect, so that no thread of the engine waits for the GIL.
class Monitor {
 public:
  Options watching(Options options) {
    options.on_note = [this](const std::string& note) {
      const std::scoped_lock lock(mutex_);
      notes_.push_back(note);
    };
    options.on_progress = [this](const Progress& progress) {
      const std::scoped_lock lock(mutex_);
      progress_ = progress;
      return !stopped_;
    };
    return options;
  }

  std::pair<std::vector<std::string>, Progress> collect() {
    const std::scoped_lock lock(mutex_);
    return {std::exchange(notes_, {}), progress_};
  }

  void stop() { stopped_ = true; }

 private:
  std::mutex mutex_;
  std::vector<std::string> notes_;
  Progress progress_;
  std::atomic<bool> stopped_ = false;
};

/// The result, and why it could not be saved, if so.
using Outcome = std::pair<Result, std::string>;

template <auto Compute, class... Goals>
Outcome monitored(const Goals&... goal, const Config& config, const Options& options,
                  const std::optional<Output>& output, Monitor& monitor) try {
  return {Compute(config, goal..., monitor.watching(options), output), ""};
} catch (const Unsaved& error) {
  return {std::move(*error.result), error.what()};
}

/// Numbers move into the array, without a copy.
template <class T>
nb::object handed_over(std::vector<T> values) {
  if constexpr (std::is_same_v<T, std::string>) {
    return nb::cast(values);
  } else {
    auto* owned = new std::vector<T>(std::move(values));
    const nb::capsule owner(owned,
                            [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    return nb::cast(nb::ndarray<nb::numpy, T, nb::ndim<1>>(owned->data(), {owned->size()}, owner));
  }
}

nb::list take_variables(Result& result) {
  nb::list variables;
  for (Variable& variable : std::exchange(result.variables, {})) {
    const nb::object values =
        std::visit([](auto& all) { return handed_over(std::move(all)); }, variable.values);
    variables.append(nb::make_tuple(variable.name, variable.dimensions, values, variable.attributes));
  }
  return variables;
}

using AnyValues =
    std::variant<Array<double>, Array<std::int64_t>, Array<std::int8_t>, std::vector<std::string>>;

void add_variable(Result& result, const std::string& name, const std::vector<std::string>& dimensions,
                  const AnyValues& values, const Attributes& attributes) {
  const auto copy = [](const auto& all) -> Variable::Values {
    return std::vector(all.data(), all.data() + all.size());
  };
  result.variables.push_back({name, dimensions, std::visit(copy, values), attributes});
}

/// A file's name or a config's text, and so a message that quotes it, need not be UTF-8.
void raise_input_errors_as_value_errors(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const nb::object message = nb::steal(
        PyUnicode_DecodeUTF8(error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "replace"));
    PyErr_SetObject(PyExc_ValueError, message.ptr());
  }
}

void bind_running(nb::module_& core) {
  nb::class_<Table>(core, "Table")
      .def("__init__", [](Table* self, std::size_t columns, const Array<double>& numbers,
                          std::vector<std::string> names) {
        new (self) Table(columns, {numbers.data(), numbers.data() + numbers.size()}, std::move(names));
      });
  nb::class_<Config>(core, "Config")
      .def("set", &Config::set, nb::rv_policy::none)
      .def("sweep", &Config::sweep, nb::rv_policy::none)
      .def("parse_sweep", &Config::parse_sweep, nb::rv_policy::none);
  nb::class_<Options>(core, "Options")
      .def(nb::init<>())
      .def_rw("backend", &Options::backend)
      .def_rw("simd", &Options::simd)
      .def_rw("threads", &Options::threads);
  nb::class_<Output>(core, "Output").def(nb::init<std::filesystem::path, bool, bool, double>());
  nb::class_<Goal>(core, "Goal")
      .def(nb::init<>())
      .def_rw("observable", &Goal::observable)
      .def_rw("maximize", &Goal::maximize)
      .def_rw("control", &Goal::control)
      .def_rw("pieces", &Goal::pieces)
      .def_rw("lowest", &Goal::lowest, nb::arg().none())
      .def_rw("highest", &Goal::highest, nb::arg().none())
      .def_rw("search", &Goal::search)
      .def_rw("search_trajectories", &Goal::search_trajectories);
  const nb::class_<Progress> progress(core, "Progress");
  nb::class_<ProgressBar>(core, "ProgressBar")
      .def(nb::init<std::function<void(const std::string&)>, bool>())
      .def("show", &ProgressBar::show)
      .def("clear", &ProgressBar::clear);
  nb::class_<Monitor>(core, "Monitor")
      .def(nb::init<>())
      .def("collect", &Monitor::collect)
      .def("stop", &Monitor::stop);
  core.def("model_or_file", [](const std::filesystem::path& subject) { return model_or_file(subject); });
  core.def("optimize", &monitored<optimize, Goal>, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), WithoutGil());
  core.def("run", monitored<run>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
  core.def("theory", monitored<theory>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
}

void bind_results(nb::module_& core) {
  nb::class_<Result>(core, "Result")
      .def(nb::init<>())
      .def_rw("attributes", &Result::attributes)
      .def("add_variable", add_variable)
      .def("take_variables", take_variables);
  core.def("check_output", check_output);
  core.def("save", save, WithoutGil());
  core.def("load", load, WithoutGil());
  core.attr("STATUS_NAMES") = std::vector(std::begin(kStatusNames), std::end(kStatusNames));
}

void bind_descriptions(nb::module_& core) {
  nb::class_<KeySummary>(core, "KeySummary")
      .def_ro("name", &KeySummary::name)
      .def_ro("help", &KeySummary::help)
      .def_ro("units", &KeySummary::units)
      .def_ro("default_value", &KeySummary::default_value)
      .def_ro("choices", &KeySummary::choices)
      .def_ro("instead_of", &KeySummary::instead_of);
  nb::class_<ObservableSummary>(core, "ObservableSummary")
      .def_ro("name", &ObservableSummary::name)
      .def_ro("long_name", &ObservableSummary::long_name)
      .def_ro("units", &ObservableSummary::units);
  nb::class_<ModelSummary>(core, "ModelSummary")
      .def_ro("name", &ModelSummary::name)
      .def_ro("summary", &ModelSummary::summary)
      .def_ro("keys", &ModelSummary::keys)
      .def_ro("observables", &ModelSummary::observables);
  core.def("models", models);
  core.def("describe", describe);
  core.def("version", version);
}

void bind_estimators(nb::module_& core) {
  nb::class_<Samples>(core, "Samples")
      .def(
          "__init__",
          [](Samples* self, const Array<double>& values, bool discrete) {
            new (self) Samples{{values.data(), values.size()}, discrete};
          },
          nb::arg("values").noconvert(), nb::arg("discrete"), nb::keep_alive<1, 2>());
  nb::class_<Measurement>(core, "Measurement")
      .def_ro("value", &Measurement::value)
      .def_ro("error", &Measurement::error)
      .def_prop_ro("status",
                   [](const Measurement& self) { return kStatusNames[static_cast<int>(self.status)]; });
  core.def("entropy", entropy, WithoutGil());
  core.def("mutual_information", mutual_information, WithoutGil());
}

}  // namespace
}  // namespace thermolearn

NB_MODULE(_core, core) {         // NOLINT(performance-unnecessary-value-param): the macro's own signature
  nb::set_leak_warnings(false);  // a notebook's last traceback keeps objects alive to the end
  nb::register_exception_translator(thermolearn::raise_input_errors_as_value_errors);
  thermolearn::bind_running(core);
  thermolearn::bind_results(core);
  thermolearn::bind_descriptions(core);
  thermolearn::bind_estimators(core);
}

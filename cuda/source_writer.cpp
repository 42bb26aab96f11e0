#include "cuda/source_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "cuda/tape_writer.hpp"

namespace thermolearn::gpu {
namespace {

/// Of the 48 kB that a kernel may declare.
constexpr std::size_t kMostControlBytes = 40'000;
constexpr int kRegistersForPoints = 96;
/// Longer steps need many registers of their own, and gain little from sharing their noise.
constexpr std::size_t kFusedOperations = 320;
/// Of a thread's 255 registers, and of the 128 that it has while taking records. Noise, addresses and the
/// library's functions need the rest.
constexpr Room kRoomForSteps{112, 144, 400};
constexpr Room kRoomForTheStart{64, 96, 400};
constexpr Room kRoomForRecords{40, 40, 40};
constexpr int kRegistersLoadedAhead = 32;

Places elements(const char* array, std::ptrdiff_t count, Places before = {}) {
  for (int i = 0; i < count; ++i) before.push_back(fmt::format("{}[{}]", array, i));
  return before;
}

/// A step's work, parted by how often it has to be done: once for a launch, for a block's step, or by every
/// thread.
struct Step {
  Step(const Program& program, std::size_t real_bytes, const Places& state) {
    constants = shared_results(program.step, false);
    controls = shared_results(program.step, true);
    control_bytes = std::max<std::size_t>(1, controls.size()) * real_bytes * kFlushSteps;
    tabulated = control_bytes <= kMostControlBytes;

    Fetched fetched;
    const auto code = [&](const std::vector<int>& outputs, const Places& targets) {
      return lay_out(statements_of(program.step, outputs, targets, fetched),
                     static_cast<int>(real_bytes / sizeof(float)), kRoomForSteps);
    };
    const Places constant_places = elements("constants.shared", std::ssize(constants));
    const Places control_places = elements("control.shared", std::ssize(controls));
    find_constants = code(constants, constant_places).text;
    find_controls = tabulated ? code(controls, control_places).text : "control.shared[0] = step;\n";
    for (std::size_t i = 0; i < constants.size(); ++i) fetched[constants[i]] = constant_places[i];
    for (std::size_t i = 0; tabulated && i < controls.size(); ++i) fetched[controls[i]] = control_places[i];
    take = code(program.step.outputs, state);
    if (!tabulated) take.text.insert(0, "const double step = control.shared[0];\n");
  }

  std::vector<int> constants;
  std::vector<int> controls;
  std::size_t control_bytes;
  bool tabulated;  // controls that do not fit in shared memory are worked out by every thread
  std::string find_constants;
  std::string find_controls;
  Code take;
};

constexpr const char* kTemplate = R"(#include "cuda/small_system.cuh"
#include "thermolearn/physics/operations.hpp"
namespace thermolearn::gpu {{
struct Typed {{
using Real = {real};
struct Parameters {{ double numbers[{numbers}]; }};
using Record = double;
static constexpr Sizes kSizes{{{moving}, {fixed}, {sums}, {values}}};
static constexpr bool kStateInMemory = {state_in_memory};
static constexpr bool kValuesInMemory = {values_in_memory};
template <class> using StartNoise = Noise<Real, {start_normals}, {start_uniforms}>;
template <class> using StepNoise = Noise<Real, {step_normals}, {step_uniforms}>;
template <class> struct Constants {{ const double* numbers; Array<Real, {constant_count}> shared; }};
template <class> struct Control {{ Array<{control_type}, {control_count}> shared; }};

template <class> THERMOLEARN_DEVICE static Constants<Real> constants(const Parameters& parameters) {{
const double* numbers = parameters.numbers;
[[maybe_unused]] const double step = 0;
Constants<Real> constants{{numbers, {{}}}};
{constants}return constants;
}}

template <class> THERMOLEARN_DEVICE static Control<Real> control(const Parameters& parameters, [[maybe_unused]] double step) {{
[[maybe_unused]] const double* numbers = parameters.numbers;
Control<Real> control{{}};
{controls}return control;
}}

template <class State, class Numbers>
THERMOLEARN_DEVICE static void start(State& state, const Parameters& parameters, const Numbers& noise) {{
const double* numbers = parameters.numbers;
{first}for (int round = 0; round < int(numbers[{rounds_at}]); ++round) {settle}{start}}}

template <class State, class Numbers>
THERMOLEARN_DEVICE static void step(State& state, const Constants<Real>& constants, const Control<Real>& control, const Numbers& noise) {{
[[maybe_unused]] const double* numbers = constants.numbers;
{step}}}

template <class State>
THERMOLEARN_DEVICE static void find_values(Array<Real, {values}>& values, const State& state, const Parameters& parameters, double step, const double& first_datum) {{
[[maybe_unused]] const double* numbers = parameters.numbers;
[[maybe_unused]] const double* record = &first_datum;
{observe}}}

template <class State>
THERMOLEARN_DEVICE static Array<Real, {values}> observe(const State& state, const Parameters& parameters, double step, const double& first_datum) {{
Array<Real, {values}> values;
find_values(values, state, parameters, step, first_datum);
return values;
}}
}};
}}
)";

}  // namespace

std::string TypedSource::start_kernel() const {
  return fmt::format("thermolearn::gpu::start_kernel<thermolearn::gpu::Typed, {}>", real);
}

std::string TypedSource::advance_kernel(int width) const {
  return fmt::format("thermolearn::gpu::advance_kernel<thermolearn::gpu::Typed, {}, {}>", real, width);
}

std::string TypedSource::record_kernel() const {
  return fmt::format("thermolearn::gpu::record_kernel<thermolearn::gpu::{}<thermolearn::gpu::Typed, {}>>",
                     observer, real);
}

TypedSource write_source(const Program& program, std::size_t real_bytes) {
  using fmt::arg;
  const Sizes& sizes = program.sizes;
  const auto per_real = static_cast<int>(real_bytes / sizeof(float));
  const auto code = [per_real](const Tape& tape, const Places& targets, const Room& room,
                               const NoiseText& noise = drawn_noise) {
    return lay_out(statements_of(tape, tape.outputs, targets, {}, noise), per_real, room);
  };
  const auto spare = [&](const char* kind, int index) {
    const int components = program.settle.inputs_from(kind[0] == 'n' ? Source::normal : Source::uniform);
    return fmt::format("noise.spare.{}(round * {} + {})", kind, components, index);
  };
  const Places moving = elements("state.moving", sizes.moving);
  const Step step(program, real_bytes, elements("state.sums", sizes.sums, moving));
  const Code observe = code(program.observe, elements("values", sizes.values), kRoomForRecords);
  const bool observes_in_place =
      observe.is_staged || sizes.fields() * per_real + 2 * sizes.sums > kRegistersLoadedAhead;

  const std::size_t registers = (sizes.moving + sizes.sums + step.constants.size()) * per_real;
  const std::size_t fitting = std::min({kMostControlBytes / step.control_bytes,
                                        kRegistersForPoints / std::max<std::size_t>(1, registers),
                                        kFusedOperations / (per_real * program.step.code.size())});
  const char* real = real_bytes == sizeof(float) ? "float" : "double";
  return {
      fmt::format(
          fmt::runtime(kTemplate), arg("real", real), arg("numbers", program.numbers),
          arg("moving", sizes.moving), arg("fixed", sizes.fixed), arg("sums", sizes.sums),
          arg("values", sizes.values), arg("start_normals", std::max(1, program.start_noise(Source::normal))),
          arg("start_uniforms", program.start_noise(Source::uniform)),
          arg("step_normals", std::max(1, program.step.inputs_from(Source::normal))),
          arg("step_uniforms", program.step.inputs_from(Source::uniform)),
          arg("constant_count", step.constants.size()), arg("constants", step.find_constants),
          arg("control_type", step.tabulated ? "Real" : "double"),
          arg("control_count", step.tabulated ? step.controls.size() : 1),
          arg("controls", step.find_controls),
          arg("first", code(program.first, moving, kRoomForTheStart).text),
          arg("rounds_at", program.rounds_at),
          arg("settle", code(program.settle, moving, kRoomForTheStart, spare).text),
          arg("start",
              code(program.start, elements("state.fixed", sizes.fixed, moving), kRoomForTheStart).text),
          arg("step", step.take.text), arg("state_in_memory", step.take.is_staged),
          arg("observe", observe.text), arg("values_in_memory", observe.is_staged)),
      real, observes_in_place ? "InPlaceObserver" : "Observer",
      static_cast<int>(std::bit_floor(std::clamp<std::size_t>(fitting, 1, 8)))};
}

}  // namespace thermolearn::gpu

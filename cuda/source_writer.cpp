#include "cuda/source_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace thermolearn::gpu {
namespace {

/// Of the 48 kB that a kernel may declare.
constexpr std::size_t kMostControlBytes = 40'000;
constexpr int kRegistersForPoints = 96;
/// Longer steps need many registers of their own, and gain little from sharing their noise.
constexpr std::size_t kFusedOperations = 320;

std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:a}", value)
         : std::isnan(value)  ? "(0.0 * (1e300 * 1e300))"
                              : fmt::format("({} * 1e300)", std::copysign(1e300, value));
}

class TapeWriter {
 public:
  using Noise = std::function<std::string(const char* kind, int index)>;

  explicit TapeWriter(const Tape& tape) : tape_(tape), follows_step_(tape.code.size()) {
    for (std::size_t index = 0; index < tape.code.size(); ++index) {
      const Instruction& instruction = tape.code[index];
      follows_step_[index] = instruction.op == Op::input;
      for (int i = 0; i < operand_count(instruction.op); ++i)
        follows_step_[index] = follows_step_[index] || follows_step_[instruction.operands[i]];
    }
  }

  /// The shared results that change from step to step, or those that do not and are no plain numbers.
  [[nodiscard]] std::vector<int> shared(bool changing) const {
    std::vector<int> results = tape_.shared_results();
    std::erase_if(results, [&](int index) {
      return follows_step_[index] != changing || tape_.code[index].op == Op::number;
    });
    return results;
  }

  /// Declares d<n>, in doubles.
  [[nodiscard]] std::string shared_part() const {
    std::string text;
    for (std::size_t index = 0; index < tape_.code.size(); ++index) {
      const Instruction& instruction = tape_.code[index];
      if (instruction.varies) continue;
      const std::string value =
          instruction.op == Op::number               ? number(instruction.number)
          : instruction.op == Op::parameter          ? fmt::format("numbers[{}]", instruction.parameter)
          : instruction.op != Op::input              ? operation(instruction, 'd')
          : instruction.input.source == Source::step ? "step"
                                                     : fmt::format("record[{}]", instruction.input.index);
      text += fmt::format("[[maybe_unused]] const double d{} = {};\n", index, value);
    }
    return text;
  }

  /// Declares r<n>. `fetch` says where a shared result comes from.
  [[nodiscard]] std::string varying_part(const std::function<std::string(int)>& fetch,
                                         const Noise& noise) const {
    std::string text;
    for (const int index : tape_.shared_results()) {
      const Instruction& instruction = tape_.code[index];
      text += fmt::format("const Real r{} = Real({});\n", index,
                          instruction.op == Op::number ? number(instruction.number) : fetch(index));
    }
    for (std::size_t index = 0; index < tape_.code.size(); ++index) {
      const Instruction& instruction = tape_.code[index];
      if (instruction.varies)
        text += fmt::format(
            "const Real r{} = {};\n", index,
            instruction.op == Op::input ? input(instruction.input, noise) : operation(instruction, 'r'));
    }
    return text;
  }

  /// All of it, in a scope of its own, ending with the assignments to `targets`.
  [[nodiscard]] std::string whole(const std::vector<std::string>& targets, const Noise& noise = drawn) const {
    return "{\n" + shared_part() + varying_part(just_worked_out, noise) + assignments(targets) + "}\n";
  }

  [[nodiscard]] std::string assignments(const std::vector<std::string>& targets) const {
    std::string text;
    for (std::size_t i = 0; i < tape_.outputs.size(); ++i)
      text += fmt::format("{} = r{};\n", targets[i], tape_.outputs[i]);
    return text;
  }

  static std::string just_worked_out(int index) { return fmt::format("d{}", index); }
  static std::string drawn(const char* kind, int index) { return fmt::format("noise.{}[{}]", kind, index); }

 private:
  static std::string operation(const Instruction& instruction, char prefix) {
    const auto operand = [&](int i) {
      return fmt::format("{}{}", prefix, instruction.operands[i < operand_count(instruction.op) ? i : 0]);
    };
    if (instruction.op < Op::copy)
      return fmt::format("gather({}, {})", instruction.op == Op::point_entry ? "numbers" : "record",
                         operand(0));
    return fmt::format("apply<Op({})>({}, {}, {}, {})", static_cast<int>(instruction.op), operand(0),
                       operand(1), operand(2), operand(3));
  }

  static std::string input(Input input, const Noise& noise) {
    if (input.source == Source::normal || input.source == Source::uniform)
      return noise(input.source == Source::normal ? "normal" : "uniform", input.index);
    return fmt::format("state.{}[{}]",
                       input.source == Source::moving  ? "moving"
                       : input.source == Source::fixed ? "fixed"
                                                       : "sums",
                       input.index);
  }

  const Tape& tape_;
  std::vector<bool> follows_step_;
};

std::vector<std::string> elements(const char* array, int count, std::vector<std::string> before = {}) {
  for (int i = 0; i < count; ++i) before.push_back(fmt::format("{}[{}]", array, i));
  return before;
}

std::string as_reals(const std::vector<int>& results) {
  std::string text;
  for (const int index : results) text += fmt::format("Real(d{}), ", index);
  return text;
}

constexpr const char* kTemplate = R"(#include "cuda/small_system.cuh"
#include "thermolearn/physics/operations.hpp"
namespace thermolearn::gpu {{
struct Typed {{
using Real = {real};
struct Parameters {{ double numbers[{numbers}]; }};
using Record = double;
static constexpr Sizes kSizes{{{moving}, {fixed}, {sums}, {values}}};
template <class> using StartNoise = Noise<Real, {start_normals}, {start_uniforms}>;
template <class> using StepNoise = Noise<Real, {step_normals}, {step_uniforms}>;
template <class> struct Constants {{ const double* numbers; Array<Real, {constant_count}> shared; }};
template <class> struct Control {{ Array<{control_type}, {control_count}> shared; }};

template <class> THERMOLEARN_DEVICE static Constants<Real> constants(const Parameters& parameters) {{
const double* numbers = parameters.numbers;
[[maybe_unused]] const double step = 0;
{step_shared}return {{numbers, {{{{{constants}}}}}}};
}}

template <class> THERMOLEARN_DEVICE static Control<Real> control(const Parameters& parameters, [[maybe_unused]] double step) {{
[[maybe_unused]] const double* numbers = parameters.numbers;
{step_shared}return {{{{{{{controls}}}}}}};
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
THERMOLEARN_DEVICE static Array<Real, {values}> observe(const State& state, const Parameters& parameters, double step, const double& first_datum) {{
[[maybe_unused]] const double* numbers = parameters.numbers;
[[maybe_unused]] const double* record = &first_datum;
Array<Real, {values}> values;
{observe}return values;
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
  return fmt::format(
      "thermolearn::gpu::record_kernel<thermolearn::gpu::Observer<thermolearn::gpu::Typed, {}>>", real);
}

TypedSource write_source(const Program& program, std::size_t real_bytes) {
  using fmt::arg;
  const Sizes& sizes = program.sizes;
  const std::vector<std::string> moving = elements("state.moving", sizes.moving);
  const std::vector<std::string> stepped = elements("state.sums", sizes.sums, moving);
  const TapeWriter step(program.step);
  const std::vector<int> constants = step.shared(false);
  const std::vector<int> controls = step.shared(true);
  const std::size_t control_bytes = std::max<std::size_t>(1, controls.size()) * real_bytes * kFlushSteps;

  // Controls that do not fit in shared memory are worked out by every thread.
  const bool tabulated = control_bytes <= kMostControlBytes;
  const auto fetch = [&](int index) {
    const bool is_control = std::ranges::count(controls, index) > 0;
    const std::vector<int>& among = is_control ? controls : constants;
    return fmt::format("{}.shared[{}]", is_control ? "control" : "constants",
                       std::ranges::find(among, index) - among.begin());
  };
  const std::string step_text = tabulated
                                    ? step.varying_part(fetch, TapeWriter::drawn) + step.assignments(stepped)
                                    : "const double step = control.shared[0];\n" + step.whole(stepped);
  const auto spare = [&](const char* kind, int index) {
    const int components = program.settle.inputs_from(kind[0] == 'n' ? Source::normal : Source::uniform);
    return fmt::format("noise.spare.{}(round * {} + {})", kind, components, index);
  };

  const std::size_t registers = (sizes.moving + sizes.sums + constants.size()) * real_bytes / sizeof(float);
  const std::size_t fitting =
      std::min({kMostControlBytes / control_bytes, kRegistersForPoints / std::max<std::size_t>(1, registers),
                kFusedOperations * sizeof(float) / (real_bytes * program.step.code.size())});
  const char* real = real_bytes == sizeof(float) ? "float" : "double";
  return {
      fmt::format(
          fmt::runtime(kTemplate), arg("real", real), arg("numbers", program.numbers),
          arg("moving", sizes.moving), arg("fixed", sizes.fixed), arg("sums", sizes.sums),
          arg("values", sizes.values), arg("start_normals", std::max(1, program.start_noise(Source::normal))),
          arg("start_uniforms", program.start_noise(Source::uniform)),
          arg("step_normals", std::max(1, program.step.inputs_from(Source::normal))),
          arg("step_uniforms", program.step.inputs_from(Source::uniform)),
          arg("constant_count", constants.size()), arg("constants", as_reals(constants)),
          arg("control_type", tabulated ? "Real" : "double"),
          arg("control_count", tabulated ? controls.size() : 1),
          arg("controls", tabulated ? as_reals(controls) : "step"), arg("step_shared", step.shared_part()),
          arg("first", TapeWriter(program.first).whole(moving)), arg("rounds_at", program.rounds_at),
          arg("settle", TapeWriter(program.settle).whole(moving, spare)),
          arg("start", TapeWriter(program.start).whole(elements("state.fixed", sizes.fixed, moving))),
          arg("step", step_text),
          arg("observe", TapeWriter(program.observe).whole(elements("values", sizes.values)))),
      real, static_cast<int>(std::bit_floor(std::clamp<std::size_t>(fitting, 1, 8)))};
}

}  // namespace thermolearn::gpu

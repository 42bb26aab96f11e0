// The CPU kernels for typed physics. They draw the same noise and keep the same block as small_system.cpp.
#include <map>
#include <utility>

#include "cpu/tile_machine.hpp"
#include "formula/evaluator.hpp"
#include "formula/program.hpp"

namespace thermolearn {
namespace cpu {
namespace {

template <class Real, Target Hardware>
class TypedKernels {
 public:
  static KernelTable table(const Program& program) {
    return {program.sizes, kMaxFusedPoints, footprint, start, advance, observe, nullptr, &program};
  }

 private:
  using Machine = TileMachine<Real>;

  static TileRoutines routines() {
    return tile_routines<Hardware>(sizeof(Real) == sizeof(float) ? Precision::float32 : Precision::float64);
  }

  /// A thread keeps the machines of the program that it ran last.
  static Machine& machine_for(const Program& program, const Tape& tape, int rows,
                              const std::vector<Input>& feeds = {}) {
    thread_local std::uint64_t serial = 0;
    thread_local std::map<const Tape*, Machine> machines;
    if (std::exchange(serial, program.serial) != program.serial) machines.clear();
    return machines.try_emplace(&tape, routines(), tape, rows, feeds).first->second;
  }

  static Footprint footprint(const Sizes& sizes, const Extent& /*extent*/) {
    return {std::max(kGroups, routines().lanes), sizes.fields() * std::int64_t{sizeof(Real)}, sizes.sums};
  }

  /// One point's part of a block.
  class View {
   public:
    View(const Block& block, int point)
        : numbers(block.parameters + std::ptrdiff_t{block.program->numbers} * point),
          block_(block),
          point_(point) {}

    [[nodiscard]] Real* field(Input input) const {
      const Sizes& sizes = block_.program->sizes;
      const int before = input.source == Source::moving  ? 0
                         : input.source == Source::fixed ? sizes.moving
                                                         : sizes.moving + sizes.fixed;
      return static_cast<Real*>(block_.fields) +
             std::ptrdiff_t{block_.stride} * (sizes.fields() * point_ + before + input.index);
    }
    [[nodiscard]] double* totals(int sum) const {
      return block_.totals + std::ptrdiff_t{block_.stride} * (block_.program->sizes.sums * point_ + sum);
    }

    const double* numbers;

   private:
    const Block& block_;
    int point_;
  };

  /// The moving numbers, then those of another source.
  static std::vector<Input> state_of(const Sizes& sizes, Source source = Source::sum, int more = 0) {
    std::vector<Input> inputs(sizes.moving + more);
    for (int i = 0; i < sizes.moving + more; ++i)
      inputs[i] = i < sizes.moving ? Input{Source::moving, i} : Input{source, i - sizes.moving};
    return inputs;
  }

  /// Writes shared[step][result].
  static void work_out_shared(const Tape& tape, const Machine& machine, const View& view,
                              std::span<const double> steps, const double* record, Real* shared) {
    std::vector<double> results;
    const auto inputs = [&](Input input) {
      return input.source == Source::step ? steps : std::span(record + input.index, 1);
    };
    evaluate(tape, view.numbers, steps.size(), inputs, true, results);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      for (const int result : machine.shared_results())
        *shared++ = static_cast<Real>(results[result * steps.size() + step]);
    }
  }

  static void set_point(const Tape& tape, Machine& machine, const View& view, double step = 0,
                        const double* record = nullptr) {
    work_out_shared(tape, machine, view, {&step, 1}, record, machine.shared(0));
    machine.set_tables(view.numbers, record);
  }

  /// A tape that runs once takes the first number of each component's first draw.
  static void draw_once(Machine& machine, const Block& block, int tile, Purpose for_normals,
                        Purpose for_uniforms, int round = 0) {
    const TileRoutines fills = routines();
    const auto draw = [&](TileRoutines::Fill fill, Purpose purpose, Source source, int components) {
      for (int component = 0; component < components; ++component) {
        const Stream stream{block.noise, purpose, static_cast<std::uint32_t>(round * components + component)};
        fill(stream, block.first_trajectory + tile, 0, 1, machine.noise(source, component));
      }
    };
    draw(fills.fill_normals, for_normals, Source::normal, machine.normals());
    draw(fills.fill_uniforms, for_uniforms, Source::uniform, machine.uniforms());
  }

  static void start(const Block& block, int points) {
    const Program& program = *block.program;
    const int lanes = routines().lanes;
    const std::vector<Input> written = state_of(program.sizes, Source::fixed, program.sizes.fixed);
    const auto run_over_block = [&](const Tape& tape, const View& view, int rounds, Purpose for_normals,
                                    Purpose for_uniforms) {
      Machine& machine = machine_for(program, tape, kNormalsPerDraw<Real>);
      set_point(tape, machine, view);
      for (int tile = 0; tile < block.stride; tile += lanes) {
        for (int round = 0; round < rounds; ++round) {
          draw_once(machine, block, tile, for_normals, for_uniforms, round);
          machine.load([&](Input input) { return view.field(input) + tile; });
          machine.run(0, 1);
          for (int i = 0; i < std::ssize(tape.outputs); ++i)
            std::copy_n(machine.output(i, 1), lanes, view.field(written[i]) + tile);
        }
      }
    };
    for (int point = 0; point < points; ++point) {
      const View view(block, point);
      run_over_block(program.first, view, 1, Purpose::start_normal, Purpose::start_uniform);
      run_over_block(program.settle, view, static_cast<int>(view.numbers[program.rounds_at]),
                     Purpose::start_spare_normal, Purpose::start_spare_uniform);
      run_over_block(program.start, view, 1, Purpose::start_normal, Purpose::start_uniform);
      std::fill_n(view.field({Source::sum, 0}), program.sizes.sums * block.stride, 0);
      std::fill_n(view.totals(0), program.sizes.sums * block.stride, 0);
    }
  }

  /// Steps at a time. Their noise and their calls should stay in the first-level cache.
  static int rows_for(const Tape& tape) {
    return tape.inputs_from(Source::normal) <= 1 && tape.code.size() <= 64 ? 32 : 8;
  }

  static void draw_steps(Machine& machine, const Block& block, int tile, std::uint64_t from, std::uint64_t to,
                         int rows) {
    const TileRoutines fills = routines();
    const auto draw = [&](TileRoutines::Fill fill, Purpose purpose, Source source, int components,
                          int per_draw) {
      const std::uint64_t first = from / per_draw;
      for (int component = 0; component < components; ++component) {
        fill({block.noise, purpose, static_cast<std::uint32_t>(component)}, block.first_trajectory + tile,
             first, static_cast<int>((to - 1) / per_draw - first + 1),
             machine.noise(source, component) + first * per_draw % rows * fills.lanes);
      }
    };
    draw(block.noise.joins_steps ? fills.fill_joined_normals : fills.fill_normals, Purpose::step_normal,
         Source::normal, machine.normals(), kNormalsPerDraw<Real>);
    draw(fills.fill_uniforms, Purpose::step_uniform, Source::uniform, machine.uniforms(),
         kUniformsPerDraw<Real>);
  }

  static void advance(const Block& block, int points, std::uint64_t from, std::uint64_t to) {
    const Tape& tape = block.program->step;
    const int rows = rows_for(tape);
    const int lanes = routines().lanes;
    const std::vector<Input> state = state_of(block.program->sizes, Source::sum, block.program->sizes.sums);
    Machine& machine = machine_for(*block.program, tape, rows, state);
    const std::size_t per_step = machine.shared_results().size();
    std::vector<Real> shared(per_step * kFlushSteps * points);
    std::vector<double> steps;
    for (std::uint64_t stop = 0; from < to; from = stop) {
      stop = std::min(to, (from / kFlushSteps + 1) * kFlushSteps);
      steps.clear();
      for (std::uint64_t step = from; step < stop; ++step) steps.push_back(static_cast<double>(step));
      for (int point = 0; point < points; ++point)
        work_out_shared(tape, machine, View(block, point), steps, nullptr,
                        shared.data() + per_step * kFlushSteps * point);

      for (int tile = 0; tile < block.stride; tile += lanes) {
        for (std::uint64_t first = from, end = 0; first < stop; first = end) {
          end = std::min(stop, (first / rows + 1) * rows);
          const auto first_row = static_cast<int>(first % rows);
          const int end_row = first_row + static_cast<int>(end - first);
          draw_steps(machine, block, tile, first, end, rows);
          for (int point = 0; point < points; ++point) {
            const View view(block, point);
            std::copy_n(
                shared.data() + per_step * (kFlushSteps * static_cast<std::size_t>(point) + (first - from)),
                per_step * (end - first), machine.shared(first_row));
            machine.set_tables(view.numbers, nullptr);
            // One point's state can stay in the machine.
            for (int i = 0; i < std::ssize(state) && (points > 1 || first == from); ++i)
              std::copy_n(view.field(state[i]) + tile, lanes, machine.output(i, first_row));
            machine.run(first_row, end_row);
            for (int i = 0; i < std::ssize(state) && (points > 1 || end == stop); ++i)
              std::copy_n(machine.output(i, end_row), lanes, view.field(state[i]) + tile);
          }
        }
      }
      for (int point = 0; point < points && stop % kFlushSteps == 0; ++point)
        flush(View(block, point), block);
    }
  }

  static void flush(const View& view, const Block& block) {
    Real* sums = view.field({Source::sum, 0});
    double* totals = view.totals(0);
    for (int i = 0; i < block.program->sizes.sums * block.stride; ++i) totals[i] += std::exchange(sums[i], 0);
  }

  static void observe(const Block& block, int point, const Observation& observation) {
    const Tape& tape = block.program->observe;
    const int lanes = routines().lanes;
    const View view(block, point);
    Machine& machine = machine_for(*block.program, tape, 1);
    set_point(tape, machine, view, static_cast<double>(observation.step), observation.record);
    std::vector<Real> whole_sum(lanes);
    for (int tile = 0; tile < block.stride; tile += lanes) {
      machine.load([&](Input input) -> const Real* {
        const Real* field = view.field(input) + tile;
        if (input.source != Source::sum) return field;
        const double* totals = view.totals(input.index) + tile;
        for (int lane = 0; lane < lanes; ++lane)
          whole_sum[lane] = field[lane] + static_cast<Real>(totals[lane]);
        return whole_sum.data();
      });
      machine.run(0, 1);
      for (int i = 0; i < block.program->sizes.values; ++i)
        std::copy_n(machine.output(i, 1), lanes,
                    static_cast<Real*>(observation.values) + std::ptrdiff_t{block.stride} * i + tile);
    }
  }
};

template <Target Hardware>
KernelTable table_for(const Program& program, Precision precision) {
  return precision == Precision::float32 ? TypedKernels<float, Hardware>::table(program)
                                         : TypedKernels<double, Hardware>::table(program);
}

}  // namespace
}  // namespace cpu

KernelTable typed_cpu_kernels(const Program& program, [[maybe_unused]] Target simd, Precision precision) {
#ifdef __x86_64__
  if (simd == Target::avx512) return cpu::table_for<Target::avx512>(program, precision);
  if (simd == Target::avx2) return cpu::table_for<Target::avx2>(program, precision);
#endif
  return cpu::table_for<Target::baseline>(program, precision);
}

}  // namespace thermolearn

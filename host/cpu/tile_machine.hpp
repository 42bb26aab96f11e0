// Runs a tape on one tile of trajectories. Stretches of arithmetic become machine code, and the rest is
// interpreted. Both are bound to addresses beforehand, for several steps in a row.
#pragma once

#include <tbb/cache_aligned_allocator.h>

#include <algorithm>
#include <map>
#include <vector>

#include "cpu/machine_code.hpp"

namespace thermolearn::cpu {

template <class Real>
class TileMachine {
 public:
  /// Each of `rows` runs has its own noise and shared numbers. Output i becomes the input `feeds(i)` of the
  /// next.
  TileMachine(const TileRoutines& routines, const Tape& tape, int rows, const std::vector<Input>& feeds = {})
      : lanes_(routines.lanes),
        rows_(rows),
        shared_results_(tape.shared_results()),
        normals_(tape.inputs_from(Source::normal)),
        uniforms_(tape.inputs_from(Source::uniform)),
        outputs_(static_cast<int>(tape.outputs.size())),
        tile_count_(2 * outputs_ + (normals_ + uniforms_) * rows_),
        shared_(shared_results_.size() * rows) {
    const std::vector<Location> locations = locate(tape, feeds);
    tiles_.resize(static_cast<std::size_t>(tile_count_) * lanes_);
    const std::vector<Stretch> stretches = divide(routines, tape, locations);
    for (int row = 0; row < rows; ++row) bind(routines, tape, stretches, locations, row);
    if (!feeds.empty() && std::ssize(calls_) == rows && stretches.size() == 1 &&
        stretches.front().run != nullptr)
      prepare_strides(routines, lowered(tape, stretches.front().instructions, locations));
  }

  [[nodiscard]] int normals() const { return normals_; }
  [[nodiscard]] int uniforms() const { return uniforms_; }
  /// [row][lane]
  [[nodiscard]] Real* noise(Source source, int component) {
    return address(noise_at({source, component}), 0);
  }
  /// Where a row reads the output of the row before; so row 1 for the outputs of row 0.
  [[nodiscard]] Real* output(int index, int before_row) {
    return address({Location::before, 2 * index * lanes_}, before_row);
  }
  /// The other inputs that vary.
  template <class Fetch>
  void load(Fetch fetch) {
    for (const auto& [input, location] : loaded_) std::copy_n(fetch(input), lanes_, address(location, 0));
  }

  /// The instructions whose results make up a row of shared numbers.
  [[nodiscard]] const std::vector<int>& shared_results() const { return shared_results_; }
  [[nodiscard]] Real* shared(int row) { return shared_.data() + shared_results_.size() * row; }

  void set_tables(const double* of_point, const double* of_record) {
    for (const auto& [call, op] : lookups_)
      calls_[call].operands[1] = op == Op::point_entry ? of_point : of_record;
  }

  void run(int first_row, int end_row) const {
    for (; stride_.run != nullptr && first_row + kStrideRows <= end_row; first_row += kStrideRows) {
      TileCall call = calls_[first_row];
      call.result = calls_[first_row + kStrideRows - 1].result;
      stride_.run(call);
    }
    const std::size_t per_row = calls_.size() / rows_;
    for (const TileCall *call = calls_.data() + per_row * first_row, *end = calls_.data() + per_row * end_row;
         call != end; ++call)
      call->run(*call);
  }

 private:
  /// Bounds the stack that machine code needs.
  static constexpr std::size_t kLongestStretch = 128;

  static constexpr int kStrideRows = 8;

  struct Stretch {
    std::vector<int> instructions;
    decltype(TileCall::run) run = nullptr;  // null if they are interpreted
  };

  [[nodiscard]] Location noise_at(Input input) const {
    const int component = (input.source == Source::uniform ? normals_ : 0) + input.index;
    return {Location::noise, (2 * outputs_ + component * rows_) * lanes_};
  }

  /// Rows take turns with the two tiles of each output.
  [[nodiscard]] Real* address(Location location, int row) {
    if (location.area == Location::shared) return shared(row) + location.offset;
    const int tiles = location.area == Location::noise    ? row
                      : location.area == Location::before ? row % 2
                      : location.area == Location::after  ? (row + 1) % 2
                                                          : 0;
    return tiles_.data() + location.offset + tiles * lanes_;
  }

  Location new_tile() { return {Location::scratch, tile_count_++ * lanes_}; }

  Location locate(Input input, const std::vector<Input>& feeds) {
    if (input.source == Source::normal || input.source == Source::uniform) return noise_at(input);
    const auto fed = std::ranges::find(feeds, input);
    if (fed != feeds.end()) return {Location::before, 2 * static_cast<int>(fed - feeds.begin()) * lanes_};
    return loaded_[input] = new_tile();
  }

  /// An intermediate result's tile is reused as soon as it is no longer needed.
  std::vector<Location> locate(const Tape& tape, const std::vector<Input>& feeds) {
    const std::vector<int> last_uses = tape.last_uses();
    std::vector<Location> locations(tape.code.size());
    for (int i = 0; i < std::ssize(shared_results_); ++i)
      locations[shared_results_[i]] = {Location::shared, i};
    std::vector<Location> free;
    for (int index = 0; index < std::ssize(tape.code); ++index) {
      const Instruction& instruction = tape.code[index];
      if (!instruction.varies) continue;
      if (instruction.op == Op::input) {
        locations[index] = locate(instruction.input, feeds);
        continue;
      }
      for (int i = 0; i < operand_count(instruction.op); ++i) {
        const int operand = instruction.operands[i];
        if (last_uses[operand] == index && locations[operand].area == Location::scratch &&
            tape.code[operand].op != Op::input && std::ranges::count(free, locations[operand]) == 0)
          free.push_back(locations[operand]);
      }
      if (const auto output = std::ranges::find(tape.outputs, index); output != tape.outputs.end()) {
        locations[index] = {Location::after, 2 * static_cast<int>(output - tape.outputs.begin()) * lanes_};
        continue;
      }
      if (free.empty()) free.push_back(new_tile());
      locations[index] = free.back();
      free.pop_back();
    }
    return locations;
  }

  std::vector<Stretch> divide(const TileRoutines& routines, const Tape& tape,
                              const std::vector<Location>& locations) {
    const auto is_lowered = [&](int index) {
      return can_be_lowered(tape.code[index].op, sizeof(Real) == sizeof(float));
    };
    std::vector<Stretch> stretches;
    for (int index = 0; index < std::ssize(tape.code); ++index) {
      if (!tape.code[index].varies || tape.code[index].op == Op::input) continue;
      if (stretches.empty() || is_lowered(index) != is_lowered(stretches.back().instructions.front()) ||
          stretches.back().instructions.size() == kLongestStretch)
        stretches.emplace_back();
      stretches.back().instructions.push_back(index);
    }
    for (Stretch& stretch : stretches) {
      if (stretch.instructions.size() == 1 || !is_lowered(stretch.instructions.front())) continue;
      code_.push_back(assembled(lowered(tape, stretch.instructions, locations), routines, sizeof(Real)));
      stretch.run = code_.back().run;
    }
    return stretches;
  }

  /// A short step would spend its time waiting for the state to return from memory.
  void prepare_strides(const TileRoutines& routines, const Routine& step) {
    constexpr std::size_t kShortStep = 32;
    if (step.size() > kShortStep) return;
    stride_ = assembled(repeated(step, kStrideRows, {lanes_, static_cast<int>(shared_results_.size())}),
                        routines, sizeof(Real));
  }

  void bind(const TileRoutines& routines, const Tape& tape, const std::vector<Stretch>& stretches,
            const std::vector<Location>& locations, int row) {
    const auto interpret = [&](Op op, Location result, const std::array<int, 4>& operands) {
      TileCall call{nullptr, address(result, row), {}};
      unsigned shared_operands = 0;
      for (int i = 0; i < operand_count(op); ++i) {
        call.operands[i] = address(locations[operands[i]], row);
        shared_operands |= tape.code[operands[i]].varies ? 0 : 1U << i;
      }
      call.run = routines.operation(op, shared_operands);
      if (op < Op::copy) lookups_.emplace_back(calls_.size(), op);
      calls_.push_back(call);
    };
    const auto start = [&](Location::Area area) { return address({area, 0}, row); };
    for (const auto& [instructions, code] : stretches) {
      if (code != nullptr) {
        calls_.push_back({code,
                          start(Location::after),
                          {start(Location::scratch), start(Location::noise), start(Location::shared),
                           start(Location::before)}});
        continue;
      }
      for (const int index : instructions)
        interpret(tape.code[index].op, locations[index], tape.code[index].operands);
    }
    for (int index = 0; index < outputs_; ++index) {
      const Location wanted{Location::after, 2 * index * lanes_};
      if (locations[tape.outputs[index]] != wanted) interpret(Op::copy, wanted, {tape.outputs[index]});
    }
  }

  int lanes_;
  int rows_;
  std::vector<int> shared_results_;
  int normals_;
  int uniforms_;
  int outputs_;
  int tile_count_;
  std::map<Input, Location> loaded_;
  std::vector<Real> shared_;
  std::vector<Real, tbb::cache_aligned_allocator<Real>> tiles_;
  std::vector<MachineCode> code_;
  MachineCode stride_;  // takes kStrideRows rows at once
  std::vector<TileCall> calls_;
  std::vector<std::pair<std::size_t, Op>> lookups_;
};

}  // namespace thermolearn::cpu

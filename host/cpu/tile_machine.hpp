// Runs a tape on one tile of trajectories. Its instructions are bound to addresses beforehand, for several
// steps in a row, so that running one is a single call.
#pragma once

#include <tbb/cache_aligned_allocator.h>

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "cpu/typed_operations.hpp"
#include "formula/tape.hpp"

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
        shared_(shared_results_.size() * rows) {
    for (int output = 0; output < std::ssize(feeds); ++output) fed_by_[feeds[output]] = output;
    const std::vector<int> places = allocate(tape);
    tiles_.resize(static_cast<std::size_t>(tile_count_) * lanes_);
    for (int row = 0; row < rows; ++row) bind(routines, tape, places, row);
  }

  [[nodiscard]] int normals() const { return normals_; }
  [[nodiscard]] int uniforms() const { return uniforms_; }
  /// [row][lane]
  [[nodiscard]] Real* noise(Source source, int component) {
    return tile(2 * outputs_ + ((source == Source::uniform ? normals_ : 0) + component) * rows_);
  }
  /// Where a row reads the output of the row before; so row 1 for the outputs of row 0.
  [[nodiscard]] Real* output(int index, int before_row) { return tile(2 * index + before_row % 2); }
  /// The other inputs that vary.
  template <class Fetch>
  void load(Fetch fetch) {
    for (const auto& [input, place] : loaded_) std::copy_n(fetch(input), lanes_, tile(place));
  }

  /// The instructions whose results make up a row of shared numbers.
  [[nodiscard]] const std::vector<int>& shared_results() const { return shared_results_; }
  [[nodiscard]] Real* shared(int row) { return shared_.data() + shared_results_.size() * row; }

  void set_tables(const double* of_point, const double* of_record) {
    for (const auto& [call, op] : lookups_)
      calls_[call].operands[1] = op == Op::point_entry ? of_point : of_record;
  }

  void run(int first_row, int end_row) const {
    const std::size_t per_row = calls_.size() / rows_;
    for (const TileCall *call = calls_.data() + per_row * first_row, *end = calls_.data() + per_row * end_row;
         call != end; ++call)
      call->run(*call);
  }

 private:
  static constexpr int kNowhere = -1;

  [[nodiscard]] Real* tile(int place) { return tiles_.data() + static_cast<std::size_t>(place) * lanes_; }

  /// Gives the intermediate results tiles, reusing each as soon as it is no longer needed.
  std::vector<int> allocate(const Tape& tape) {
    std::vector<std::size_t> last_use(tape.code.size());
    for (std::size_t index = 0; index < tape.code.size(); ++index) {
      for (int i = 0; i < operand_count(tape.code[index].op); ++i)
        last_use[tape.code[index].operands[i]] = index;
    }
    tile_count_ = 2 * outputs_ + (normals_ + uniforms_) * rows_;
    std::vector<int> places(tape.code.size(), kNowhere);
    std::vector<int> free;
    for (std::size_t index = 0; index < tape.code.size(); ++index) {
      const Instruction& instruction = tape.code[index];
      const Input input = instruction.input;
      if (!instruction.varies) continue;
      if (instruction.op == Op::input) {
        if (input.source != Source::normal && input.source != Source::uniform && !fed_by_.contains(input))
          loaded_[input] = tile_count_++;
        continue;
      }
      for (int i = 0; i < operand_count(instruction.op); ++i) {
        const int place = places[instruction.operands[i]];
        if (place != kNowhere && last_use[instruction.operands[i]] == index &&
            std::ranges::count(free, place) == 0)
          free.push_back(place);
      }
      if (std::ranges::count(tape.outputs, index) > 0) continue;
      if (free.empty()) free.push_back(tile_count_++);
      places[index] = free.back();
      free.pop_back();
    }
    return places;
  }

  void bind(const TileRoutines& routines, const Tape& tape, const std::vector<int>& places, int row) {
    std::vector<Real*> at(tape.code.size());
    for (std::size_t i = 0; i < shared_results_.size(); ++i) at[shared_results_[i]] = shared(row) + i;
    for (int index = outputs_ - 1; index >= 0; --index) {
      if (tape.code[tape.outputs[index]].varies) at[tape.outputs[index]] = output(index, row + 1);
    }
    const auto add_call = [&](Op op, Real* result, const std::array<int, 4>& operands) {
      TileCall call{nullptr, result, {}};
      unsigned shared_operands = 0;
      for (int i = 0; i < operand_count(op); ++i) {
        call.operands[i] = at[operands[i]];
        shared_operands |= tape.code[operands[i]].varies ? 0 : 1U << i;
      }
      call.run = routines.operation(op, shared_operands);
      if (op < Op::copy) lookups_.emplace_back(calls_.size(), op);
      calls_.push_back(call);
    };
    for (std::size_t index = 0; index < tape.code.size(); ++index) {
      const Instruction& instruction = tape.code[index];
      if (!instruction.varies) continue;
      if (instruction.op == Op::input) {
        at[index] = input_tile(instruction.input, row);
        continue;
      }
      if (places[index] != kNowhere) at[index] = tile(places[index]);
      add_call(instruction.op, at[index], instruction.operands);
    }
    for (int index = 0; index < outputs_; ++index) {
      if (at[tape.outputs[index]] != output(index, row + 1))
        add_call(Op::copy, output(index, row + 1), {tape.outputs[index]});
    }
  }

  Real* input_tile(Input input, int row) {
    if (fed_by_.contains(input)) return output(fed_by_.at(input), row);
    return loaded_.contains(input) ? tile(loaded_.at(input))
                                   : noise(input.source, input.index) + row * lanes_;
  }

  int lanes_;
  int rows_;
  std::vector<int> shared_results_;
  int normals_;
  int uniforms_;
  int outputs_;
  int tile_count_ = 0;
  std::map<Input, int> fed_by_;
  std::map<Input, int> loaded_;
  std::vector<Real> shared_;
  std::vector<Real, tbb::cache_aligned_allocator<Real>> tiles_;
  std::vector<TileCall> calls_;
  std::vector<std::pair<std::size_t, Op>> lookups_;
};

}  // namespace thermolearn::cpu

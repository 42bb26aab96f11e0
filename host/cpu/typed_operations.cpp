#include "cpu/typed_operations.hpp"

#include "cpu/tile.hpp"

namespace thermolearn::cpu {
namespace THERMOLEARN_SIMD {
namespace {

template <class Real, Op Which, unsigned Shared>
void run(const TileCall& call) {
  using Lane = Pack<Real>;
  constexpr int kOperands = operand_count(Which);
  auto* const result = static_cast<Real*>(call.result);
  const Real* from[4] = {};
  Lane operands[4] = {};
  THERMOLEARN_UNROLL
  for (int i = 0; i < kOperands; ++i) {
    from[i] = static_cast<const Real*>(call.operands[i]);
    if ((Shared >> i & 1) != 0) operands[i] = *from[i];
  }
  // Storing only at the end lets the compiler interleave the registers' chains.
  Lane results[kTileRegisters];
  THERMOLEARN_UNROLL
  for (int which = 0; which < kTileRegisters; ++which) {
    THERMOLEARN_UNROLL
    for (int i = 0; i < kOperands; ++i) {
      if ((Shared >> i & 1) == 0) operands[i] = Lane::load(from[i] + which * Lane::kLanes);
    }
    if constexpr (Which == Op::point_entry || Which == Op::record_entry) {
      results[which] = gather(static_cast<const double*>(call.operands[1]), operands[0]);
    } else {
      results[which] = apply<Which>(operands[0], operands[1], operands[2], operands[3]);
    }
  }
  THERMOLEARN_UNROLL
  for (int which = 0; which < kTileRegisters; ++which) results[which].store(result + which * Lane::kLanes);
}

using Run = decltype(TileCall::run);

template <class Real, Op Which, unsigned Shared = 0>
Run with_sharing(unsigned shared) {
  // What is all shared is worked out before, and only ever copied or looked up.
  constexpr unsigned kAll = (1U << operand_count(Which)) - 1;
  constexpr unsigned kLast = Which <= Op::copy ? kAll : kAll - 1;
  if constexpr (Shared < kLast) {
    if (shared != Shared) return with_sharing<Real, Which, Shared + 1>(shared);
  }
  return run<Real, Which, Shared>;
}

template <class Real, int Index = static_cast<int>(Op::point_entry)>
Run operation(Op op, unsigned shared) {
  if constexpr (Index + 1 < static_cast<int>(Op::count)) {
    if (static_cast<int>(op) != Index) return operation<Real, Index + 1>(op, shared);
  }
  return with_sharing<Real, static_cast<Op>(Index)>(shared);
}

template <class Real, auto Fill>
void fill(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
          void* numbers) {
  Fill(stream, first_trajectory, first_draw, draws, static_cast<Real*>(numbers));
}

template <class Real>
TileRoutines routines() {
  return {kTileLanes<Real>,
          kRegisterBytes,
          operation<Real>,
          fill<Real, fill_normals<Real>>,
          fill<Real, fill_joined_normals<Real>>,
          fill<Real, fill_uniforms<Real>>};
}

}  // namespace
}  // namespace THERMOLEARN_SIMD

template <>
TileRoutines tile_routines<Target::THERMOLEARN_SIMD>(Precision precision) {
  return precision == Precision::float32 ? THERMOLEARN_SIMD::routines<float>()
                                         : THERMOLEARN_SIMD::routines<double>();
}

}  // namespace thermolearn::cpu

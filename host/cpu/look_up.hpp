// Reads a table at a place of its own for each lane.
#pragma once

#include "cpu/pack.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// A table that fits in two registers is read by a permute. It may be read that far whatever its length.
template <class Real>
THERMOLEARN_INLINE Pack<Real> look_up(const Real* table, [[maybe_unused]] int length, Pack<Real> index) {
  using Lane = Pack<Real>;
  const auto indices = to_index(index);
#if defined(__AVX2__)
  if constexpr (sizeof(Real) == sizeof(float)) {
    const auto places = bits_as<Vector<long long>>(indices);
#if defined(__AVX512F__)
    if (length <= Lane::kLanes) return _mm512_permutexvar_ps(places, Lane::load(table).lanes);
    if (length <= 2 * Lane::kLanes)
      return _mm512_permutex2var_ps(Lane::load(table).lanes, places, Lane::load(table + Lane::kLanes).lanes);
    return _mm512_i32gather_ps(places, table, sizeof(Real));
#else
    if (length <= 2 * Lane::kLanes) {
      return select(index < Lane(Lane::kLanes),
                    Lane(_mm256_permutevar8x32_ps(Lane::load(table).lanes, places)),
                    Lane(_mm256_permutevar8x32_ps(Lane::load(table + Lane::kLanes).lanes, places)));
    }
#endif
  }
#endif
  Lane entries;
  THERMOLEARN_UNROLL
  for (int lane = 0; lane < Lane::kLanes; ++lane) entries.lanes[lane] = table[indices[lane]];
  return entries;
}

/// Loading four neighbours at a time and transposing them is several times faster than gathering each.
template <int Columns, class Real>
THERMOLEARN_INLINE Array<Pack<Real>, Columns> look_up_row(const Real* table, Pack<Real> index) {
  using Lane = Pack<Real>;
  std::int32_t places[Lane::kLanes];
  store_vector(places, to_index(index) * Columns);
  asm("" : "+m"(places));  // reloading them is cheaper than extracting them
  Array<Lane, Columns> row;
#if defined(__AVX2__)
  if constexpr (sizeof(Real) == sizeof(float)) {
    THERMOLEARN_UNROLL
    for (int first = 0; first < Columns; first += 4) {
      Floats fours[4];
      THERMOLEARN_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto four = [&](int part)
                              THERMOLEARN_BODY { return _mm_loadu_ps(table + first + places[4 * part + i]); };
#if defined(__AVX512F__)
        fours[i] =
            _mm512_insertf32x4(_mm512_insertf32x4(_mm512_castps128_ps512(four(0)), four(1), 1), four(2), 2);
        fours[i] = _mm512_insertf32x4(fours[i], four(3), 3);
#else
        fours[i] = _mm256_set_m128(four(1), four(0));
#endif
      }
      const Floats low[] = {THERMOLEARN_X86(unpacklo_ps)(fours[0], fours[2]),
                            THERMOLEARN_X86(unpacklo_ps)(fours[1], fours[3])};
      const Floats high[] = {THERMOLEARN_X86(unpackhi_ps)(fours[0], fours[2]),
                             THERMOLEARN_X86(unpackhi_ps)(fours[1], fours[3])};
      row[first] = THERMOLEARN_X86(unpacklo_ps)(low[0], low[1]);
      row[first + 1] = THERMOLEARN_X86(unpackhi_ps)(low[0], low[1]);
      row[first + 2] = THERMOLEARN_X86(unpacklo_ps)(high[0], high[1]);
      row[first + 3] = THERMOLEARN_X86(unpackhi_ps)(high[0], high[1]);
    }
    return row;
  }
#endif
  for (int lane = 0; lane < Lane::kLanes; ++lane) {
    THERMOLEARN_UNROLL
    for (int column = 0; column < Columns; ++column) row[column].lanes[lane] = table[places[lane] + column];
  }
  return row;
}

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

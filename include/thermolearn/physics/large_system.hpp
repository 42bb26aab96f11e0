// Large systems: a replica has arrays whose lengths are known only at run time, and a team works on them. On
// the CPU the team is one thread, with a replica in each SIMD lane. On the GPU it is one thread or one block.
//
//     team.array(offset)[i]                       the replica's numbers; Workload::numbers says how many
//     team.each(count, body)                      body(i) for every i below count, shared out over the team
//     team.each_pair(outer, inner, body)          body(i, j), likewise
//     team.once(body)                             body() by one member
//     team.sum<Sums>(count, body)                 body(i, sums); every member gets the sums
//     team.normals<Sums>(count, source, body)     body(i, z, sums), with the source's normal numbers
//     team.uniforms(purpose, draw)                four uniform numbers
//     team.choices(purpose, high, low, bits)      two Choices, from each lane's draw 65,536 high + low
//     team.table(parameters, at)                  Reals that all replicas share, behind the parameters
//     team.prefetch(number)                       a hint that it will be read soon
//     look_up(table, length, index)               also look_up_row<Columns>, for a multiple of four
//
// Arrays are written only inside bodies, and bodies do not nest. Outside them all members do the same.
//
// In a *spread* system SIMD runs along the arrays instead, so that each replica may read them at places of
// its own. Its arrays are plain Reals, in multiples of kSpread. A body handles `Team::Lane` numbers from i
// on, and noise goes into arrays: team.fill_normals and fill_uniforms(array, count, purpose, index). It may
// keep Coarse copies of arrays, in multiples of kCoarseSpread, with team.coarsen and negate; and
// team.comparing_with(b, count, body) gives body(count_above), which counts the numbers of an array above
// b's.
#pragma once

#include "thermolearn/physics/network.hpp"

namespace thermolearn {

inline constexpr int kSpread = NetworkLayout::kWideLanes;
inline constexpr int kUniformsAtOnce = 4;
inline constexpr int kUniformGroup = 512;  // of fill_uniforms

/// A number's whole part, cut off at +-kLargestCoarse. If one is above another, so are the numbers.
using Coarse = std::int8_t;
inline constexpr int kLargestCoarse = 127;
inline constexpr int kCoarseSpread = 64;

/// One of 2^bits columns, and two uniform numbers. In single precision the column and the first share a word.
template <class Lane>
struct Choice {
  Lane column;
  Lane within;
  Lane spare;
};

template <class Lane>
THERMOLEARN_INLINE Choice<Lane> choice_from(Lane uniform, Lane spare, int bits) {
  const Lane place = uniform * Lane(1 << bits);
  return {whole_part(place), place - whole_part(place), spare};
}

/// The normal numbers of a step, an example or the start. A purpose must always have the same count.
THERMOLEARN_INLINE Normals normals_for(Purpose purpose, std::uint64_t index, bool joinable = false) {
  constexpr int kDrawnAhead = 16;
  const int cache = purpose == Purpose::step_normal ? 0 : purpose == Purpose::inputs ? 1 : 2;
  return {purpose, cache, index, index + kDrawnAhead, joinable};
}

/// A count or an offset among the parameters.
THERMOLEARN_INLINE int whole(double number) { return static_cast<int>(number); }

/// The whole part of a number in [0, 2^23], in the low bits of a Real, where reading it takes no conversion.
template <class Lane>
THERMOLEARN_INLINE Lane packed_count(Lane number) {
  return whole_part(number) +
         Lane(sizeof(typename LaneAccess<Lane>::Real) == sizeof(float) ? 0x1p23 : 0x1p52);
}

THERMOLEARN_INLINE int count_in(float packed) { return __builtin_bit_cast(int, packed) - 0x4B000000; }
THERMOLEARN_INLINE int count_in(double packed) {
  return static_cast<int>(__builtin_bit_cast(std::int64_t, packed));
}

/// store(row, column, the sum over k of a(row, k) b(k, column)), in tiles that stay in registers.
template <int Rows, int Columns, class Team, class A, class B, class Store>
THERMOLEARN_DEVICE void multiply(Team& team, int rows, int columns, int depth, A a, B b, Store store) {
  using Lane = typename Team::Lane;
  team.spend(std::int64_t{rows} * columns * depth);
  team.each_pair((columns + Columns - 1) / Columns, (rows + Rows - 1) / Rows,
                 [=](int across, int down) THERMOLEARN_BODY {
                   const int first_row = down * Rows;
                   const int first_column = across * Columns;
                   // A tile at the edge repeats its last row or column.
                   Array<int, Rows> row;
                   Array<int, Columns> column;
                   THERMOLEARN_UNROLL
                   for (int i = 0; i < Rows; ++i) row[i] = first_row + i < rows ? first_row + i : rows - 1;
                   THERMOLEARN_UNROLL
                   for (int j = 0; j < Columns; ++j)
                     column[j] = first_column + j < columns ? first_column + j : columns - 1;
                   Array<Array<Lane, Columns>, Rows> sums{};
                   THERMOLEARN_ROLLED
                   for (int k = 0; k < depth; ++k) {
                     Array<Lane, Rows> factors;
                     THERMOLEARN_UNROLL
                     for (int i = 0; i < Rows; ++i) factors[i] = a(row[i], k);
                     THERMOLEARN_UNROLL
                     for (int j = 0; j < Columns; ++j) {
                       const Lane other = b(k, column[j]);
                       THERMOLEARN_UNROLL
                       for (int i = 0; i < Rows; ++i) sums[i][j] = fma(factors[i], other, sums[i][j]);
                     }
                   }
                   THERMOLEARN_UNROLL
                   for (int i = 0; i < Rows; ++i) {
                     THERMOLEARN_UNROLL
                     for (int j = 0; j < Columns; ++j) {
                       if (first_row + i < rows && first_column + j < columns)
                         store(first_row + i, first_column + j, sums[i][j]);
                     }
                   }
                 });
}

template <class Team, class A, class B>
THERMOLEARN_DEVICE auto dot(Team& team, int count, A a, B b) {
  return team.template sum<1>(
      count, [=](int i, auto& sums) THERMOLEARN_BODY { sums[0] = fma(a[i], b[i], sums[0]); })[0];
}

/// A step in continuous time.
struct LangevinStep {
  double dt;
  double kick;  // sqrt(2 T dt)
  double heun;  // 1 or 0

  /// `find_force()` fills `force` from `weights`. `increment` is left holding the step taken.
  template <class Team, class Numbers, class FindForce>
  THERMOLEARN_DEVICE void take(Team& team, std::uint64_t step, int count, Numbers weights, Numbers force,
                               Numbers increment, Numbers first_force, FindForce find_force) const {
    using Lane = typename Team::Lane;
    const Lane time(dt);
    const Lane noise(kick);
    THERMOLEARN_ROLLED
    for (int stage = 0; stage <= whole(heun); ++stage) {
      find_force();
      if (stage == 0) {
        team.template normals<0>(count, normals_for(Purpose::step_normal, step, true),
                                 [=](int i, Lane z, auto& /*sums*/) THERMOLEARN_BODY {
                                   increment[i] = fma(time, force[i], noise * z);
                                   weights[i] = weights[i] + increment[i];
                                 });
        if (heun > 0) team.each(count, [=](int i) THERMOLEARN_BODY { first_force[i] = force[i]; });
        continue;
      }
      team.each(count, [=](int i) THERMOLEARN_BODY {
        const Lane correction = Lane(0.5) * time * (force[i] - first_force[i]);
        increment[i] = increment[i] + correction;
        weights[i] = weights[i] + correction;
      });
    }
  }
};

/// The parts of a large system's kernels that do not depend on the hardware. `Number` holds one of a
/// replica's own numbers. Sums move into doubles after every step.
template <class Physics, class Number>
struct LargeSystemOperations {
  using Own = LaneOperations<Physics, Number>;
  using Real = typename Own::Real;

  /// A block holds its replicas' arrays, and then their own numbers.
  THERMOLEARN_INLINE static typename Own::View view_of(Block block) {
    block.fields = static_cast<Real*>(block.fields) + block.numbers * block.stride;
    return {block, 0};
  }

  template <class Team>
  THERMOLEARN_DEVICE static void start(Team& team, const typename Own::View& view, int at) {
    typename Own::Trajectory replica{};
    Physics::start(team, replica, view.parameters());
    if (team.leads()) Own::store_first(view, at, replica);
  }

  template <class Team>
  THERMOLEARN_DEVICE static void advance(Team& team, const typename Own::View& view, int at,
                                         std::uint64_t from, std::uint64_t to) {
    typename Own::Trajectory replica = Own::load_without_totals(view, at);
    THERMOLEARN_ROLLED
    for (std::uint64_t step = from; step < to; ++step) {
      Physics::step(team, replica, view.parameters(), step);
      if (team.leads()) Own::flush(view, at, replica);
    }
    team.once([&]() THERMOLEARN_BODY { Own::store(view, at, replica); });
  }

  template <class Team>
  THERMOLEARN_DEVICE static Array<Number, Physics::kSizes.values> observe(Team& team,
                                                                          const typename Own::View& view,
                                                                          int at, std::uint64_t step,
                                                                          const double* record) {
    return Physics::observe(team, Own::load_whole(view, at), view.parameters(), static_cast<double>(step),
                            *reinterpret_cast<const typename Physics::Record*>(record));
  }
};

/// A scalar system has long chains of dependent operations. It needs neither `sum` nor `normals`, and only it
/// may draw choices.
enum class Form { arrays, scalar, spread };

/// What most large systems have in common.
struct LargeSystem {
  static constexpr Form kForm = Form::arrays;
  using Record = double;
};

template <class Real>
struct SharedTables {
  template <class Parameters>
  THERMOLEARN_INLINE static const Real* table(const Parameters& parameters, double at) {
    return reinterpret_cast<const Real*>(reinterpret_cast<const double*>(&parameters) +
                                         static_cast<std::int64_t>(at));
  }
};

template <std::floating_point T>
THERMOLEARN_INLINE T look_up(const T* table, int /*length*/, T index) {
  return table[static_cast<int>(index)];
}

template <int Columns, std::floating_point T>
THERMOLEARN_INLINE Array<T, Columns> look_up_row(const T* table, T index) {
  return reinterpret_cast<const Array<T, Columns>*>(table)[static_cast<int>(index)];
}

}  // namespace thermolearn

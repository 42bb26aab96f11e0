// Fills a tile's noise. Words and numbers are made in separate short loops: each then keeps all execution
// ports busy, which one long chain of dependent instructions cannot.
#include "cpu/box_muller.hpp"
#include "cpu/philox.hpp"
#include "cpu/tile.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {
namespace {

/// Calls `use(draw, position, words)` with kChains results at a time. Chain c, lane l is trajectory
/// position + offset(c, l) of the tile.
template <class Real, class Offset, class Use>
THERMOLEARN_INLINE void for_each_draw(const Stream& stream, std::uint64_t first_trajectory,
                                      std::uint64_t first_draw, int draws, Offset offset, Use use) {
  constexpr int kWideLanes = Pack<double>::kLanes;
  // Neither the tile nor the draws cross a multiple of 2^32, so only two words of the counter move.
  const auto counter = philox_counter(stream, first_trajectory, first_draw);
  const std::uint64_t key = stream.source.key;
  for (int position = 0; position < kTileLanes<Real>; position += kChains * kWideLanes) {
    WideWords trajectories[kChains];
    THERMOLEARN_UNROLL
    for (int chain = 0; chain < kChains; ++chain) {
      WideWords offsets{};
      THERMOLEARN_UNROLL
      for (int lane = 0; lane < kWideLanes; ++lane) offsets[lane] = offset(chain, lane);
      trajectories[chain] = offsets + (std::uint64_t{counter[1]} + position);
    }
    for (int draw = 0; draw < draws; ++draw) {
      PhiloxState<WideWords, WideWords, WideWords, WideWords> words[kChains];
      THERMOLEARN_UNROLL
      for (int chain = 0; chain < kChains; ++chain) {
        using Start = PhiloxState<std::uint64_t, WideWords, std::uint64_t, std::uint64_t>;
        words[chain] =
            philox(Start{counter[0], trajectories[chain], counter[2], std::uint64_t{counter[3]} + draw}, key);
      }
      use(draw, position, words);
    }
  }
}

/// Fills out[draw][4][tile] with words, for the caller to turn into numbers in place.
[[gnu::noinline]] void fill_words(const Stream& stream, std::uint64_t first_trajectory,
                                  std::uint64_t first_draw, int draws, float* __restrict out) {
  constexpr int kLanes = Pack<float>::kLanes;
  const auto even_then_odd = [](int chain, int lane) { return chain / 2 * kLanes + 2 * lane + chain % 2; };
  for_each_draw<float>(
      stream, first_trajectory, first_draw, draws, even_then_odd,
      [out](int draw, int position, const auto& words) {
        float* row = out + draw * 4 * kTileLanes<float> + position;
        THERMOLEARN_UNROLL
        for (int chain = 0; chain < kChains; chain += 2, row += kLanes) {
          store_vector(row, interleave(words[chain].x, words[chain + 1].x));
          store_vector(row + kTileLanes<float>, interleave(words[chain].y, words[chain + 1].y));
          store_vector(row + 2 * kTileLanes<float>, interleave(words[chain].z, words[chain + 1].z));
          store_vector(row + 3 * kTileLanes<float>, interleave(words[chain].w, words[chain + 1].w));
        }
      });
}

}  // namespace

template <>
void fill_uniforms(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                   float* numbers) {
  fill_words(stream, first_trajectory, first_draw, draws, numbers);
  for (int i = 0; i < draws * 4 * kTileRegisters; ++i, numbers += Pack<float>::kLanes)
    uniform(load_vector<Words>(numbers)).store(numbers);
}

template <>
void fill_normals(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                  float* numbers) {
  float* source = numbers + draws * 4 * kTileLanes<float>;  // the upper half, which the normals reach last
  fill_words(stream, first_trajectory, first_draw, draws, source);
  for (int row = 0; row < draws * 4; ++row, source += kTileLanes<float>, numbers += 2 * kTileLanes<float>) {
    Words words[kTileRegisters];
    THERMOLEARN_UNROLL
    for (int i = 0; i < kTileRegisters; ++i) words[i] = load_vector<Words>(source + i * Pack<float>::kLanes);
    THERMOLEARN_UNROLL
    for (int i = 0; i < kTileRegisters; ++i) {
      const auto [first, second] = box_muller(words[i]);
      first.store(numbers + i * Pack<float>::kLanes);
      second.store(numbers + i * Pack<float>::kLanes + kTileLanes<float>);
    }
  }
}

template <>
void fill_uniforms(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                   double* numbers) {
  constexpr int kLanes = Pack<double>::kLanes;
  const auto in_order = [](int chain, int lane) { return chain * kLanes + lane; };
  for_each_draw<double>(stream, first_trajectory, first_draw, draws, in_order,
                        [numbers](int draw, int position, const auto& words) {
                          double* row = numbers + draw * 2 * kTileLanes<double> + position;
                          THERMOLEARN_UNROLL
                          for (int chain = 0; chain < kChains; ++chain, row += kLanes) {
                            uniform(words[chain].x, words[chain].y).store(row);
                            uniform(words[chain].z, words[chain].w).store(row + kTileLanes<double>);
                          }
                        });
}

template <>
void fill_normals(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw, int draws,
                  double* numbers) {
  using Lane = Pack<double>;
  fill_uniforms(stream, first_trajectory, first_draw, draws, numbers);
  for (int draw = 0; draw < draws; ++draw, numbers += 2 * kTileLanes<double>) {
    for (double* at = numbers; at < numbers + kTileLanes<double>; at += Lane::kLanes) {
      const auto [first, second] = box_muller(Lane::load(at), Lane::load(at + kTileLanes<double>));
      first.store(at);
      second.store(at + kTileLanes<double>);
    }
  }
}

template <class Real>
void fill_joined_normals(const Stream& stream, std::uint64_t first_trajectory, std::uint64_t first_draw,
                         int draws, Real* numbers) {
  using Lane = Pack<Real>;
  alignas(kRegisterBytes) Real halves[kNormalsPerDraw<Real>][2][kTileLanes<Real>];
  for (int draw = 0; draw < draws; ++draw) {
    fill_normals(stream, first_trajectory, 2 * (first_draw + draw), 2, halves[0][0]);
    for (const auto& step : halves) {
      for (int at = 0; at < kTileLanes<Real>; at += Lane::kLanes, numbers += Lane::kLanes)
        joined(Lane::load(step[0] + at), Lane::load(step[1] + at)).store(numbers);
    }
  }
}

template void fill_joined_normals(const Stream&, std::uint64_t, std::uint64_t, int, float*);
template void fill_joined_normals(const Stream&, std::uint64_t, std::uint64_t, int, double*);

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

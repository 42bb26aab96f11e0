#include "cpu/column.hpp"

#include "cpu/column_draw.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {
namespace {

THERMOLEARN_INLINE NormalPair<float> first_pair(const Words* words) { return box_muller(words[0]); }
THERMOLEARN_INLINE NormalPair<double> first_pair(const WideWords* words) {
  return box_muller(uniform(words[0], words[1]), uniform(words[2], words[3]));
}

}  // namespace

template <class Real>
[[gnu::noinline]] void fill_words(const Stream& stream, std::uint64_t first_lane, std::uint64_t first_draw,
                                  int draws, Bits<Real>* __restrict words, Upcoming upcoming) {
  constexpr int kDrawsInFlight = kSingle<Real> ? kChains / 2 : kChains;
  const auto counter = philox_counter(stream, first_lane, first_draw);
  const std::uint64_t key = stream.source.key;
  for (int first = 0; first < draws; first += kDrawsInFlight) {
    upcoming.fetch(kDrawsInFlight * kNormalsPerDraw<Real> / kOctet);
    THERMOLEARN_UNROLL
    for (int i = 0; i < kDrawsInFlight; ++i, words += 4) {
      const std::uint64_t draw = std::uint64_t{counter[3]} + first + i;
      philox_column<Real>(counter, key, draw, draw, words);
    }
  }
}

template <class Real>
void fill_column(const Stream& stream, std::uint64_t first_lane, std::uint64_t first_octet, int octets,
                 Pack<Real>* __restrict numbers, Upcoming upcoming) {
  constexpr int kDrawsPerOctet = kOctet / kNormalsPerDraw<Real>;
  constexpr int kWordsPerPair = kSingle<Real> ? 1 : 4;
  constexpr int kOctetsAtOnce = kSingle<Real> ? kColumnOctets : kOctetGroup;
  constexpr int kPairsInFlight = 8;
  for (int done = 0; done < octets; done += kOctetsAtOnce) {
    const int now = octets - done < kOctetsAtOnce ? octets - done : kOctetsAtOnce;
    Bits<Real> words[kOctetsAtOnce * kDrawsPerOctet * 4];
    fill_words<Real>(stream, first_lane, (first_octet + done) * kDrawsPerOctet, now * kDrawsPerOctet, words,
                     upcoming);
    upcoming.next += 32 * now * upcoming.lines_per_octet;
    for (int first = 0; first < now * kOctet / 2; first += kPairsInFlight) {
      upcoming.fetch(2 * kPairsInFlight / kOctet);
      THERMOLEARN_UNROLL
      for (int i = 0; i < kPairsInFlight; ++i, numbers += 2) {
        const NormalPair<Real> pair = first_pair(&words[(first + i) * kWordsPerPair]);
        numbers[0] = pair.first;
        numbers[1] = pair.second;
      }
    }
  }
}

template <class Real>
void draw_words(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw, Bits<Real> offsets,
                Bits<Real>* words) {
  draw_words_inline<Real>(stream, first_lane, draw, offsets, words);
}

template <class Real>
Pack<Real> one_normal(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw) {
  Bits<Real> words[4];
  draw_words<Real>(stream, first_lane, draw, Bits<Real>{}, words);
  return first_pair(words).first;
}

template <class Real>
Pack<Real> one_uniform(const Stream& stream, std::uint64_t first_lane, std::uint64_t draw) {
  Bits<Real> words[4];
  draw_words<Real>(stream, first_lane, draw, Bits<Real>{}, words);
  if constexpr (kSingle<Real>) {
    return uniform(words[0]);
  } else {
    return uniform(words[0], words[1]);
  }
}

template void fill_column(const Stream&, std::uint64_t, std::uint64_t, int, Pack<float>*, Upcoming);
template void fill_column(const Stream&, std::uint64_t, std::uint64_t, int, Pack<double>*, Upcoming);
template void fill_words<float>(const Stream&, std::uint64_t, std::uint64_t, int, Words*, Upcoming);
template void fill_words<double>(const Stream&, std::uint64_t, std::uint64_t, int, WideWords*, Upcoming);
template void draw_words<float>(const Stream&, std::uint64_t, std::uint64_t, Words, Words*);
template void draw_words<double>(const Stream&, std::uint64_t, std::uint64_t, WideWords, WideWords*);
template Pack<float> one_normal(const Stream&, std::uint64_t, std::uint64_t);
template Pack<double> one_normal(const Stream&, std::uint64_t, std::uint64_t);
template Pack<float> one_uniform(const Stream&, std::uint64_t, std::uint64_t);
template Pack<double> one_uniform(const Stream&, std::uint64_t, std::uint64_t);

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

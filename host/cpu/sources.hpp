// Reads the sources of physics/network.hpp for one column of lanes.
#pragma once

#include "cpu/column.hpp"

namespace thermolearn::cpu::THERMOLEARN_SIMD {

/// The signs of an example that each replica chose for itself.
template <class Real>
struct ChosenSigns {
  std::uint64_t first_byte;
  Bits<Real> draw_offsets;
};

/// Keeps what it drew last, which often serves the next step or example too. `open` makes a source's numbers
/// available from an octet on, and lowers `end` to where they run out.
template <class Real>
class SourceCache {
 public:
  using Lane = Pack<Real>;

  struct NormalReader {
    const Lane* numbers;
    [[nodiscard]] THERMOLEARN_INLINE Lane get(int octet, int place) const {
      return numbers[octet * kOctet + place];
    }
  };

  struct SignReader {
    const Bits<Real>* words;
    int first_byte;
    [[nodiscard]] THERMOLEARN_INLINE Lane get(int octet, int place) const {
      constexpr int kSignBit = 8 * sizeof(Real) - 1;
      const unsigned byte = first_byte + octet;
      // Loading from an offset brings that byte of every word to the bottom of its lane, without a shift.
      const auto eight = load_vector<Bits<Real>>(reinterpret_cast<const char*>(words + byte / 4) + byte % 4);
#if defined(__AVX512F__)
      if constexpr (sizeof(Real) == sizeof(float)) {  // a permute reads four bits without a shift for each
        Floats of_bit;
        THERMOLEARN_UNROLL
        for (int bits = 0; bits < 16; ++bits) of_bit[bits] = (bits >> place % 4 & 1) != 0 ? -1 : 1;
        return _mm512_permutexvar_ps(bits_as<__m512i>(eight >> (place / 4 * 4)), of_bit);
      }
#endif
      const auto one = bits_as<Bits<Real>>(Lane(1).lanes);
      return bits_as<Vector<Real>>((eight << (kSignBit - place) & (Bits<Real>{} + 1) << kSignBit) | one);
    }
  };

  struct PresentReader {
    [[nodiscard]] THERMOLEARN_INLINE Lane get(int /*octet*/, int /*place*/) const { return 1; }
  };

  Upcoming upcoming;  // for the next normals that are drawn
  const Lane* stored_inputs = nullptr;

  void reset(NoiseSource source, std::uint64_t first_lane) {
    source_ = source;
    first_lane_ = first_lane;
    for (Window& window : windows_) window.first = window.end = 0;
    for (Draw& draw : draws_) draw.number = kNoDraw;
  }

  THERMOLEARN_INLINE NormalReader open(const Normals& normals, const NetworkLayout& layout, int octet,
                                       int& end) {
    if (normals.purpose == Purpose::inputs && stored_inputs != nullptr) {
      // Ends where a window would, so that sums round alike.
      const std::uint64_t wanted = normals.index * layout.octets + octet;
      shorten(end, octet + kColumnOctets - static_cast<int>(wanted % kColumnOctets));
      return {stored_inputs + wanted * kOctet};
    }
    if (normals.joinable && source_.joins_steps) [[unlikely]]
      return open_joined(normals, layout, octet, end);
    return open_window(windows_[normals.cache], normals, layout, octet, end);
  }

  THERMOLEARN_INLINE SignReader open(const Signs& signs, const NetworkLayout& layout, int octet, int& end) {
    Draw& draw = draws_[signs.cache];
    const std::uint64_t byte = signs.example * layout.sign_bytes() + octet;
    if (draw.purpose != signs.purpose || draw.number != byte / kSignOctets) {
      draw.purpose = signs.purpose;
      draw.number = byte / kSignOctets;
      fill_words<Real>({source_, signs.purpose}, first_lane_, draw.number * kDrawGroup, kDrawGroup,
                       draw.words);
    }
    return read_from(draw, kSignOctets, byte, octet, end);
  }

  THERMOLEARN_INLINE SignReader open(const ChosenSigns<Real>& signs, const NetworkLayout& /*layout*/,
                                     int octet, int& end) {
    Draw& draw = draws_[0];
    const std::uint64_t byte = signs.first_byte + octet;
    draw.number = kNoDraw;
    draw_words<Real>({source_, Purpose::inputs}, first_lane_, byte / kOctetsPerSignDraw, signs.draw_offsets,
                     draw.words);
    return read_from(draw, kOctetsPerSignDraw, byte, octet, end);
  }

  THERMOLEARN_INLINE PresentReader open(Present /*source*/, const NetworkLayout& /*layout*/, int /*octet*/,
                                        int& /*end*/) {
    return {};
  }

 private:
  static constexpr int kSignOctets = kDrawGroup * kOctetsPerSignDraw;
  static constexpr std::uint64_t kNoDraw = ~std::uint64_t{0};

  struct Window {
    Lane numbers[kColumnOctets * kOctet];
    Purpose purpose = Purpose::step_normal;
    std::uint64_t first;
    std::uint64_t end;
  };

  struct Draw {
    Bits<Real> words[4 * kDrawGroup + 1] = {};  // a load from an offset reaches into the next
    Purpose purpose = Purpose::inputs;
    std::uint64_t number;
  };

  THERMOLEARN_INLINE NormalReader open_window(Window& window, const Normals& normals,
                                              const NetworkLayout& layout, int octet, int& end) {
    const std::uint64_t wanted = normals.index * layout.octets + octet;
    if (window.purpose != normals.purpose || wanted < window.first || wanted >= window.end) [[unlikely]] {
      const std::uint64_t last_wanted =
          (normals.end * layout.octets + kOctetGroup - 1) / kOctetGroup * kOctetGroup;
      const std::uint64_t boundary = (wanted / kColumnOctets + 1) * kColumnOctets;
      window.purpose = normals.purpose;
      window.first = wanted / kOctetGroup * kOctetGroup;
      window.end = boundary < last_wanted ? boundary : last_wanted;
      fill_column({source_, normals.purpose}, first_lane_, window.first,
                  static_cast<int>(window.end - window.first), window.numbers, upcoming);
      upcoming = {};
    }
    shorten(end, octet + static_cast<int>(window.end - wanted));
    return {window.numbers + (wanted - window.first) * kOctet};
  }

  [[gnu::noinline]] NormalReader open_joined(const Normals& normals, const NetworkLayout& layout, int octet,
                                             int& end) {
    const auto half = [&](int which) THERMOLEARN_BODY {
      const std::uint64_t index = 2 * normals.index + which;
      return open_window(windows_[kSourceCaches + which], {normals.purpose, 0, index, index + 1}, layout,
                         octet, end)
          .numbers;
    };
    const Lane* first = half(0);
    const Lane* second = half(1);
    Window& window = windows_[normals.cache];
    window.first = window.end = 0;
    for (int i = 0; i < (end - octet) * kOctet; ++i) window.numbers[i] = joined(first[i], second[i]);
    return {window.numbers};
  }

  THERMOLEARN_INLINE static void shorten(int& end, int limit) { end = limit < end ? limit : end; }

  THERMOLEARN_INLINE static SignReader read_from(const Draw& draw, int bytes_held, std::uint64_t byte,
                                                 int octet, int& end) {
    const auto first_byte = static_cast<int>(byte % bytes_held);
    shorten(end, octet + bytes_held - first_byte);
    return {draw.words, first_byte};
  }

  Window windows_[kSourceCaches + 2];  // the last two hold the halves of joined steps
  Draw draws_[kSourceCaches];
  NoiseSource source_{};
  std::uint64_t first_lane_;
};

}  // namespace thermolearn::cpu::THERMOLEARN_SIMD

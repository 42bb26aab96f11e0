#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace thermolearn {

/// A sum of doubles that gives the same bits in any order and grouping, so that threads, GPUs, ranks and
/// checkpoints can merge blocks as they come. Terms are cut into digits of 64 bits at fixed binary places,
/// and the two highest places that any term reached are summed as integers, without carries between them.
/// That keeps at least 64 bits below the top of the largest term (Demmel and Nguyen's binned summation).
class OrderlessSum {
 public:
  OrderlessSum() = default;

  explicit OrderlessSum(double term) {
    constexpr int kMantissaBits = 52;
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const auto exponent = static_cast<int>(bits >> kMantissaBits & 0x7FF);
    const std::uint64_t mantissa = (bits & ((1ULL << kMantissaBits) - 1)) | (1ULL << kMantissaBits);
    if (exponent == 0) return;  // zero, or below 1e-307
    place_ = exponent == 0x7FF ? kNotFinite : (exponent + kMantissaBits) / 64;
    const Digit shifted = Digit{mantissa} << exponent % 64;
    const bool split = exponent % 64 + kMantissaBits >= 64;
    const Digit low = static_cast<std::uint64_t>(shifted);
    digits_ = {split ? shifted >> 64 : low, split ? low : 0};
    if (term < 0) digits_ = {-digits_[0], -digits_[1]};
  }

  OrderlessSum& operator+=(const OrderlessSum& other) {
    if (other.place_ > place_) {
      digits_ = {0, other.place_ == place_ + 1 ? digits_[0] : 0};
      place_ = other.place_;
    }
    if (other.place_ == place_) {
      digits_[0] += other.digits_[0];
      digits_[1] += other.digits_[1];
    } else if (other.place_ == place_ - 1) {
      digits_[1] += other.digits_[0];
    }
    return *this;
  }

  [[nodiscard]] bool finite() const { return place_ != kNotFinite; }

  /// NaN if a term was not finite.
  [[nodiscard]] double value() const {
    if (!finite()) return std::numeric_limits<double>::quiet_NaN();
    return std::ldexp(static_cast<double>(digits_[0]) + static_cast<double>(digits_[1]) * 0x1p-64,
                      64 * place_ - 1075);
  }

  /// For storage: the place, then the halves of the digits.
  using Words = std::array<std::int64_t, 5>;

  [[nodiscard]] Words words() const {
    const auto half = [this](int digit, int shift) {
      return static_cast<std::int64_t>(digits_[digit] >> shift);
    };
    return {place_, half(0, 64), half(0, 0), half(1, 64), half(1, 0)};
  }

  explicit OrderlessSum(const Words& words) : place_(static_cast<int>(words[0])) {
    for (int i = 0; i < 2; ++i)
      digits_[i] = Digit{words[1 + 2 * i]} << 64 | static_cast<std::uint64_t>(words[2 + 2 * i]);
  }

 private:
  using Digit = __int128_t;
  static constexpr int kNotFinite = 100;

  std::array<Digit, 2> digits_{};  // in units of 2^(64 place - 1075), and of the place below
  int place_ = 0;
};

}  // namespace thermolearn

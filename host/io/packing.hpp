// Turns anything that cereal can serialise into compressed bytes with a checksum, and back.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace thermolearn {

using Bytes = std::vector<std::byte>;

Bytes compressed(const std::function<void(std::ostream&)>& write);
/// Throws RunError if the bytes are damaged.
void decompress(std::span<const std::byte> bytes, const std::function<void(std::istream&)>& read);

template <class T>
Bytes pack(const T& value) {
  return compressed([&](std::ostream& stream) { cereal::BinaryOutputArchive{stream}(value); });
}

template <class T>
T unpack(std::span<const std::byte> bytes) {
  T value{};
  decompress(bytes, [&](std::istream& stream) { cereal::BinaryInputArchive{stream}(value); });
  return value;
}

}  // namespace thermolearn

#include "io/packing.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <memory>
#include <sstream>

#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

std::size_t checked(std::size_t code) {
  if (ZSTD_isError(code) != 0)
    throw RunError(fmt::format("its saved state is damaged ({})", ZSTD_getErrorName(code)));
  return code;
}

/// A stream, so that the state of a large network is not first copied whole.
class Compressor : public std::streambuf {
 public:
  Compressor() {
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1));
  }

  Bytes finish() && {
    ZSTD_inBuffer nothing{};
    while (feed(nothing, ZSTD_e_end) > 0) continue;
    return std::move(bytes_);
  }

 private:
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    ZSTD_inBuffer input{data, static_cast<std::size_t>(size), 0};
    while (input.pos < input.size) feed(input, ZSTD_e_continue);
    return size;
  }

  std::size_t feed(ZSTD_inBuffer& input, ZSTD_EndDirective directive) {
    ZSTD_outBuffer output{piece_.data(), piece_.size(), 0};
    const std::size_t left = checked(ZSTD_compressStream2(context_.get(), &output, &input, directive));
    bytes_.insert(bytes_.end(), piece_.data(), piece_.data() + output.pos);
    return left;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  Bytes piece_ = Bytes(ZSTD_CStreamOutSize());
  Bytes bytes_;
};

}  // namespace

Bytes compressed(const std::function<void(std::ostream&)>& write) {
  Compressor compressor;
  std::ostream stream(&compressor);
  write(stream);
  return std::move(compressor).finish();
}

// Whole, so that the checksum has passed before any length is believed.
void decompress(std::span<const std::byte> bytes, const std::function<void(std::istream&)>& read) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  std::string piece(ZSTD_DStreamOutSize(), '\0');
  std::stringstream stream;
  for (std::size_t left = 1; left > 0;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    left = checked(ZSTD_decompressStream(context.get(), &output, &input));
    if (left > 0 && output.pos == 0 && input.pos == input.size)
      throw RunError("its saved state is cut short");
    stream.write(piece.data(), static_cast<std::streamsize>(output.pos));
  }
  read(stream);
}

}  // namespace thermolearn

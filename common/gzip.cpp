#include "common/gzip.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace tunefarm {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;

// Runs `step` over all the input, and returns its last code.
template <class Step>
int pump(z_stream& stream, std::string_view input, std::string& output, size_t most_bytes, const Step& step) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::array<char, 1 << 16> block{};
  int code = Z_OK;
  while (code == Z_OK && output.size() <= most_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    code = step();
    output.append(block.data(), block.size() - stream.avail_out);
  }
  return code;
}

}  // namespace

std::string gunzip(std::string_view bytes, size_t most_bytes, const Place& place) {
  if (!bytes.starts_with("\x1f\x8b")) return std::string(bytes);
  z_stream stream{};
  inflateInit2(&stream, kGzipWindow);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string text;
  const int code = pump(stream, bytes, text, most_bytes, [&] {
    const int result = inflate(&stream, Z_NO_FLUSH);
    const bool another_member = result == Z_STREAM_END && stream.avail_in > 0 && *stream.next_in == 0x1f;
    return another_member ? inflateReset(&stream) : result;
  });
  if (text.size() > most_bytes) {
    throw InputError(place, fmt::format("unpacked, it passes the limit of {} MiB", most_bytes >> 20));
  }
  if (code != Z_STREAM_END && code != Z_BUF_ERROR) throw InputError(place, "its gzip stream is damaged");
  return text;
}

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY);
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string packed;
  pump(stream, bytes, packed, packed.max_size(), [&] { return deflate(&stream, Z_FINISH); });
  return packed;
}

}  // namespace tunefarm

#include "common/gzip.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace tunefarm {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;

// Runs `step` over the input while `take` returns true for its output, and returns its last code.
template <class Step, class Take>
int pump(z_stream& stream, std::string_view input, const Step& step, const Take& take) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::array<char, 1 << 16> block{};
  for (;;) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int code = step();
    if (!take(std::string_view(block.data(), block.size() - stream.avail_out)) || code != Z_OK) return code;
  }
}

// Decompresses all gzip members, appends at most `kept_bytes` to `text`, and returns the full length.
size_t unpack(std::string_view bytes, size_t max_bytes, const Place& place, size_t kept_bytes,
              std::string& text) {
  z_stream stream{};
  inflateInit2(&stream, kGzipWindow);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  const auto step = [&] {
    const int result = inflate(&stream, Z_NO_FLUSH);
    const bool another_member = result == Z_STREAM_END && stream.avail_in > 0 && *stream.next_in == 0x1f;
    return another_member ? inflateReset(&stream) : result;
  };

  size_t length = 0;
  const int code = pump(stream, bytes, step, [&](std::string_view block) {
    length += block.size();
    if (length <= kept_bytes) text.append(block);
    return length <= max_bytes;
  });

  if (length > max_bytes)
    throw InputError(place, fmt::format("unpacked, it passes the limit of {} MiB", max_bytes >> 20));
  if (code != Z_STREAM_END && code != Z_BUF_ERROR) throw InputError(place, "its gzip stream is damaged");
  return length;
}

}  // namespace

// A long stream is decompressed twice, first only to count it, so that an oversized one takes little memory.
std::string gunzip(std::string_view bytes, size_t max_bytes, const Place& place) {
  constexpr size_t kKeptUncountedBytes = 16 << 20;
  if (!bytes.starts_with("\x1f\x8b")) return std::string(bytes);
  std::string text;
  const size_t length = unpack(bytes, max_bytes, place, kKeptUncountedBytes, text);
  if (length == text.size()) return text;
  text.clear();
  text.reserve(length);
  unpack(bytes, max_bytes, place, length, text);
  return text;
}

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY);
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string packed;
  const auto step = [&] { return deflate(&stream, Z_FINISH); };
  pump(stream, bytes, step, [&](std::string_view block) {
    packed.append(block);
    return true;
  });
  return packed;
}

}  // namespace tunefarm

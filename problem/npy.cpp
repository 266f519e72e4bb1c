#include "problem/npy.h"

#include <fmt/format.h>

#include <cstring>

#include "common/text.h"

namespace tunefarm {
namespace {

// Returns what lies between `open` and `close` after `key` in the header, which is a Python dictionary.
// Returns "?" if it is missing.
std::string_view header_field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t start = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (start == std::string_view::npos) return "?";
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

}  // namespace

std::string read_npy(std::string_view contents, const std::string& path, ElementType type, size_t count,
                     const Place& named_at) {
  const auto fail = [&](const std::string& cause) {
    throw InputError(named_at, fmt::format("'{}' {}", path, cause));
  };
  constexpr size_t kPrefixBytes = 8;
  if (!is_npy(contents) || contents.size() < kPrefixBytes + 4) {
    fail("is not a .npy file; write it with numpy.save");
  }
  const size_t length_bytes = contents[6] == 1 ? 2 : 4;
  size_t header_bytes = 0;
  std::memcpy(&header_bytes, contents.data() + kPrefixBytes, length_bytes);
  contents.remove_prefix(kPrefixBytes + length_bytes);
  if (header_bytes > contents.size()) fail("is cut short");
  const std::string_view header = contents.substr(0, header_bytes);
  contents.remove_prefix(header_bytes);

  const std::string_view code = header_field(header, "'descr'", '\'', '\'');
  const std::string_view bare_code = code == "|b1" ? "u1" : code.substr(code.empty() ? 0 : 1);
  const auto from = std::ranges::find(element_types(), bare_code, &ElementTraits::numpy_code);
  if (bare_code.empty() || from == element_types().end() ||
      header.find("'descr': [") != std::string_view::npos) {
    fail(fmt::format("has the type '{}'; only plain integers and reals are read", code));
  }

  WideNumber elements = 1;
  int long_axes = 0;
  for (const std::string_view piece : split(header_field(header, "'shape'", '(', ')'), ',')) {
    if (trimmed(piece).empty()) continue;
    const std::optional<size_t> extent = parse_number<size_t>(trimmed(piece));
    if (!extent) fail("has a damaged header");
    elements *= static_cast<WideNumber>(*extent);
    long_axes += *extent > 1 ? 1 : 0;
  }
  if (long_axes > 1 && trimmed(header_field(header, "'fortran_order'", ':', ',')) == "True") {
    fail("is in Fortran order, so the kernel's order of elements is unclear; save array.ravel(order)");
  }
  if (elements != static_cast<WideNumber>(count)) {
    fail(fmt::format("holds {:.0f} elements, but the buffer has {}", elements, count));
  }
  if (contents.size() / from->bytes < count) fail("is cut short");

  const ElementTraits& to = traits_of(type);
  const bool big_endian = code.starts_with('>');
  if (from->type == type && !big_endian) return std::string(contents.substr(0, count * to.bytes));
  std::string converted(count * to.bytes, '\0');
  for (size_t i = 0; i < count; ++i) {
    std::string element(contents.substr(i * from->bytes, from->bytes));
    if (big_endian) std::ranges::reverse(element);
    const WideNumber number = from->load(element.data());
    if (!to.holds(number)) fail(fmt::format("holds {} at index {}, which is no {}", number, i, to.name));
    to.store(number, converted.data() + i * to.bytes);
  }
  return converted;
}

std::string npy_of(std::string_view elements, ElementType type) {
  const ElementTraits& traits = traits_of(type);
  if (elements.size() % traits.bytes != 0)
    throw InputError(fmt::format("{} bytes are no whole number of {}", elements.size(), traits.name));
  const std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},)}}\n",
                                         traits.numpy_code, elements.size() / traits.bytes);
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(elements);
}

}  // namespace tunefarm

#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace tunefarm {

// Any bytes as a literal of C and C++, on one line: the only way by which a user's text enters
// generated C. '?' could begin a trigraph.
inline std::string c_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '\n' || c == '"' || c == '\\' || c == '?') {
      literal += {'\\', c == '\n' ? 'n' : c};
    } else {
      literal +=
          c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

}  // namespace tunefarm

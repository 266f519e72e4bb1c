#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace tunefarm {

// Returns any bytes as a one-line C and C++ string literal. A user's text must enter generated C only through
// this function. '?' is escaped because it could begin a trigraph.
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

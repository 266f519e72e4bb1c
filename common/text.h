#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"

namespace tunefarm {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// Returns whether `text` contains `words` as whole words, ignoring case: "A100" is in "NVIDIA A100-PCIE", but
// not in "RTX A1000".
inline bool has_words(std::string text, std::string words) {
  text = lower_case(std::move(text));
  words = lower_case(std::move(words));
  const auto is_inside_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = text.find(words); at != std::string::npos; at = text.find(words, at + 1)) {
    if (!is_inside_word(at - 1) && !is_inside_word(at + words.size())) return true;
  }
  return false;
}

// Replaces control characters other than newlines and tabs with '?', so that untrusted text can be printed.
inline std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, '?');
  return text;
}

// Converts text from a flag, a file or a message, where an empty one stands for an absent one.
inline std::optional<std::string> unless_empty(std::string text) {
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Returns a user's file as text: without its byte order mark. Throws InputError, at `place`, if it is not in
// UTF-8 or another encoding that keeps ASCII as it is. The message asks for the file to be saved as `format`.
inline std::string_view read_text(std::string_view bytes, const Place& place,
                                  const std::string& format = "text") {
  if (bytes.find('\0') != std::string_view::npos)
    throw InputError(
        place, "it holds NUL bytes, as UTF-16 and binary formats do; save it as " + format + " in UTF-8");
  return bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

// Splits the text at each separator, and keeps empty pieces.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

// Parses a number. Returns nothing unless the whole text is one number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

inline bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

}  // namespace tunefarm

#include "kernels/language/scanner.h"

#include <fmt/format.h>

#include <utility>

#include "common/error.h"
#include "common/text.h"

namespace tunefarm::kernels {

Scanner::Scanner(std::string_view text, std::string flag) : text_(text), flag_(std::move(flag)) {
  constexpr size_t kMaxBytes = 64 << 10;
  if (text_.size() > kMaxBytes)
    throw InputError(Place{flag_}, fmt::format("it is longer than the limit of {} KiB", kMaxBytes >> 10));
  text_ = read_text(text_, Place{flag_});
  take();
}

// Skips white space and comments. It skips a newline only where the statement must continue.
void Scanner::skip_space() {
  const bool goes_on =
      open_brackets_ > 0 || (next_.kind == Token::Kind::kSign && next_.text != ")" && next_.text != "]");
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == '#') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && goes_on)) {
      ++at_;
    } else {
      return;
    }
  }
}

// Returns the token at the current position without consuming it. Operators from other languages fail with a
// hint at the right spelling.
Token Scanner::token_here() const {
  const std::string_view rest = text_.substr(at_);
  const auto is = [&](size_t at, int (*test)(int)) {
    return at < rest.size() && test(static_cast<unsigned char>(rest[at])) != 0;
  };
  if (rest.empty()) return {Token::Kind::kEnd, rest};

  if (is(0, std::isalpha)) {
    size_t end = 1;
    while (is(end, std::isalnum) || rest.substr(end).starts_with('_')) ++end;
    return {Token::Kind::kName, rest.substr(0, end)};
  }
  if (is(0, std::isdigit) || (rest[0] == '.' && is(1, std::isdigit))) {
    double number = 0;
    const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr;
    std::string_view digits(rest.data(), end);
    // In "2.*x", the point belongs to the operator.
    if (digits.ends_with('.') && rest.substr(digits.size()).find_first_of("*/") == 0) digits.remove_suffix(1);
    return {Token::Kind::kNumber, digits};
  }

  for (const std::string_view pair : {".*", "./", "<=", ">=", "==", "!=", "+=", "-=", "**"}) {
    if (rest.starts_with(pair)) return {Token::Kind::kSign, rest.substr(0, 2)};
  }
  const Token sign{Token::Kind::kSign, rest.substr(0, 1)};
  if (rest[0] == '\'') fail(sign, "write trans(A) for a transposition");
  if (rest[0] == '^') fail(sign, "write pow(a, b) for a power");
  if (rest[0] == '@') fail(sign, "write A * B for a matrix product");
  if (std::string_view("+-*/<>=()[],;\n").find(rest[0]) == std::string_view::npos)
    fail(sign, "this character is no part of the language");
  return sign;
}

Token Scanner::take() {
  const Token taken = next_;
  if (taken.text == "(" || taken.text == "[") ++open_brackets_;
  if (taken.text == ")" || taken.text == "]") --open_brackets_;
  const size_t end = at_;
  skip_space();
  taken_.append(taken.text).append(at_ > end ? " " : "");
  next_ = token_here();
  if (next_.text == "**") fail(next_, "write pow(a, b) for a power");
  at_ += next_.text.size();
  return taken;
}

bool Scanner::take_if(std::string_view text) {
  const bool fits = next_.text == text;
  if (fits) take();
  return fits;
}

void Scanner::expect(std::string_view text) {
  if (!take_if(text)) fail_expecting(fmt::format("'{}'", text));
}

Token Scanner::take_name(const std::string& what) {
  constexpr size_t kLongestName = 64;
  if (next_.kind != Token::Kind::kName) fail_expecting(what);
  if (next_.text.size() > kLongestName)
    fail(next_, fmt::format("a name has at most {} characters", kLongestName));
  return take();
}

std::string Scanner::taken_text() { return std::string(trimmed(std::exchange(taken_, ""))); }

void Scanner::fail_expecting(const std::string& what) const {
  fail(next_, fmt::format("expected {}, but {}", what,
                          is_at_end() || next_.text == "\n" ? "it ends here"
                                                            : fmt::format("found '{:.40}'", next_.text)));
}

void Scanner::fail(const Token& at, const std::string& cause) const {
  constexpr size_t kShownAround = 60;
  const auto offset = static_cast<size_t>(at.text.data() - text_.data());
  const size_t line_start = offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
  const size_t start = std::max(line_start, offset - std::min(offset, kShownAround));
  const size_t end = std::min({text_.find_first_of("\r\n", offset), text_.size(), offset + kShownAround});
  std::string shown(text_.substr(start, end - start));
  std::ranges::replace(shown, '\t', ' ');
  const bool has_lines = trimmed(text_).find('\n') != std::string_view::npos;
  const auto line = static_cast<int>(1 + std::ranges::count(text_.substr(0, offset), '\n'));
  throw InputError(Place{flag_, has_lines ? std::optional(line) : std::nullopt},
                   fmt::format("{}\n  {}\n  {:>{}}", cause, shown, '^', offset - start + 1));
}

}  // namespace tunefarm::kernels

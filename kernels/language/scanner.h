#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tunefarm::kernels {

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kSign, kEnd };

  Kind kind = Kind::kEnd;
  std::string_view text;  // a view into the scanner's text
};

// Splits the text of a command-line flag into tokens, with one token of look-ahead. A newline separates
// statements as ";" does, unless a bracket is open or an operator precedes it. Mistakes throw InputError,
// with a caret under their place.
class Scanner {
 public:
  // `text` must outlive the scanner. `flag` names it in error messages.
  Scanner(std::string_view text, std::string flag);

  [[nodiscard]] const Token& next() const { return next_; }
  [[nodiscard]] bool is_at_end() const { return next_.kind == Token::Kind::kEnd; }
  [[nodiscard]] bool is_at_separator() const {
    return is_at_end() || next_.text == ";" || next_.text == "\n";
  }
  Token take();
  bool take_if(std::string_view text);
  void expect(std::string_view text);
  // Consumes a name. If something else is next, it fails, saying that `what` was expected.
  Token take_name(const std::string& what);
  // Returns the text of the tokens consumed since the last call, on one line and without comments.
  std::string taken_text();

  // Throws InputError with the cause, an excerpt of the line and a caret under `at`, a token of this scanner.
  [[noreturn]] void fail(const Token& at, const std::string& cause) const;
  [[noreturn]] void fail_expecting(const std::string& what) const;

 private:
  void skip_space();
  [[nodiscard]] Token token_here() const;

  std::string_view text_;
  std::string flag_;
  size_t at_ = 0;
  int open_brackets_ = 0;
  Token next_;
  std::string taken_;
};

}  // namespace tunefarm::kernels

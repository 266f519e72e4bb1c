#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"

namespace tunefarm::hlo {

// A tokenizer of HLO text that skips white space and comments. The sees methods look ahead, the accept
// methods consume a token if it matches, and the others require one. Methods throw InputError.
class Scanner {
 public:
  // The text must outlive the scanner. If `start` has no line, error messages name none.
  Scanner(std::string_view text, Place start);

  [[nodiscard]] bool is_at_end() const { return at_ == text_.size(); }
  // Returns the offset at which the next token begins.
  [[nodiscard]] size_t position() const { return at_; }
  [[nodiscard]] const Place& place() const { return place_; }
  // Returns the offset just past the last token that was consumed.
  [[nodiscard]] size_t end_of_last() const { return end_of_last_; }

  [[nodiscard]] bool sees(std::string_view mark) const { return text_.substr(at_).starts_with(mark); }
  [[nodiscard]] bool sees_number() const;
  [[nodiscard]] bool sees_shape() const;
  // Returns whether a layout follows. A brace after a shape may also open a computation.
  [[nodiscard]] bool sees_layout() const;
  bool accept(std::string_view mark);
  // Works like accept(), but does not match the beginning of a longer name.
  bool accept_word(std::string_view word);
  void expect(std::string_view mark);

  // Reads a name, and returns it without its percent sign. `what` describes it in an error message.
  std::string name(const char* what);
  // Reads a non-negative integer.
  int64_t number(const char* what);
  // Reads an attribute's value, including its brackets and quotes.
  std::string_view value();
  // Reads up to, but not including, the bracket that closes the current group.
  std::string_view rest_of_group();

  // These throw InputError: the first at the line of the last token, the second quoting the next one.
  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_expecting(const std::string& what) const;

 private:
  [[nodiscard]] size_t end_of_name(size_t begin) const;
  [[nodiscard]] size_t end_of_piece(size_t begin) const;
  void move_to(size_t position);
  // Consumes and returns the text up to `end`, and then skips white space and comments.
  std::string_view take(size_t end);

  std::string_view text_;
  Place place_;
  std::optional<int> line_of_last_;
  size_t at_ = 0;
  size_t end_of_last_ = 0;
};

}  // namespace tunefarm::hlo

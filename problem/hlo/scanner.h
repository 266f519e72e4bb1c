#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/error.h"

namespace tunefarm::hlo {

// Reads HLO text piece by piece, and skips spaces and comments. Methods throw InputError.
class Scanner {
 public:
  // The text must outlive it. With a `start` at line 0, messages name no line.
  Scanner(std::string_view text, Place start);

  [[nodiscard]] bool is_at_end() const { return at_ == text_.size(); }
  // Where the next piece begins.
  [[nodiscard]] size_t position() const { return at_; }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] size_t end_of_last() const { return end_of_last_; }

  [[nodiscard]] bool sees(std::string_view mark) const { return text_.substr(at_).starts_with(mark); }
  [[nodiscard]] bool sees_number() const;
  [[nodiscard]] bool sees_shape() const;
  // A brace after a shape may also open a computation.
  [[nodiscard]] bool sees_layout() const;
  bool accept(std::string_view mark);
  bool accept_word(std::string_view word);
  void expect(std::string_view mark);

  // Without its percent sign.
  std::string name(const char* what);
  // Not negative.
  int64_t number(const char* what);
  // An attribute's, with its brackets and quotes.
  std::string_view value();
  // All up to the bracket that closes an open one.
  std::string_view rest_of_group();

  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_expecting(const std::string& what) const;

 private:
  [[nodiscard]] size_t end_of_name(size_t begin) const;
  [[nodiscard]] size_t end_of_piece(size_t begin) const;
  void move_to(size_t position);
  std::string_view take(size_t end);

  std::string_view text_;
  Place place_;
  int line_of_last_;
  size_t at_ = 0;
  size_t end_of_last_ = 0;
};

}  // namespace tunefarm::hlo

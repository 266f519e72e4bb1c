#include "problem/hlo/scanner.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm::hlo {
namespace {

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kBlanks = " \t\r\n";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

Scanner::Scanner(std::string_view text, Place start)
    : text_(text), place_(std::move(start)), line_of_last_(place_.line) {
  take(0);
}

void Scanner::move_to(size_t position) {
  if (place_.line)
    *place_.line += static_cast<int>(std::ranges::count(text_.substr(at_, position - at_), '\n'));
  at_ = position;
}

std::string_view Scanner::take(size_t end) {
  const std::string_view taken = text_.substr(at_, end - at_);
  move_to(end);
  end_of_last_ = end;
  line_of_last_ = place_.line;
  while (true) {
    move_to(std::min(text_.find_first_not_of(kBlanks, at_), text_.size()));
    if (sees("//")) {
      move_to(std::min(text_.find('\n', at_), text_.size()));
    } else if (sees("/*")) {
      const size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos)
        throw InputError(place_, "a comment is not closed; is the text cut off?");
      move_to(close + 2);
    } else {
      return taken;
    }
  }
}

size_t Scanner::end_of_name(size_t begin) const {
  const auto belongs = [&](size_t at) {
    const auto letter = static_cast<unsigned char>(text_[at]);
    return std::isalpha(letter) != 0 || letter == '_' || (at > begin && is_among(text_[at], "0123456789.-"));
  };
  size_t end = begin;
  while (end < text_.size() && belongs(end)) ++end;
  return end;
}

// Returns the end of the piece at `begin`. A piece is a string, a group in brackets, or else one character.
size_t Scanner::end_of_piece(size_t begin) const {
  std::string awaited;
  size_t at = begin;
  do {
    if (at >= text_.size())
      throw InputError(place_, fmt::format("'{}' is not closed; is the text cut off?", text_[begin]));
    const char letter = text_[at++];
    if (letter == '"') {
      while (at < text_.size() && text_[at] != '"') at += text_[at] == '\\' ? 2U : 1U;
      if (at++ >= text_.size()) throw InputError(place_, "a string is not closed; is the text cut off?");
    } else if (is_among(letter, kOpeners)) {
      awaited += kClosers[kOpeners.find(letter)];
    } else if (is_among(letter, kClosers) && !awaited.empty()) {
      if (letter != awaited.back())
        throw InputError(place_, fmt::format("expected '{}' before '{}'", awaited.back(), letter));
      awaited.pop_back();
    }
  } while (!awaited.empty());
  return at;
}

bool Scanner::sees_number() const { return !is_at_end() && is_among(text_[at_], kDigits); }

bool Scanner::sees_shape() const { return sees("(") || text_.substr(end_of_name(at_)).starts_with('['); }

bool Scanner::sees_layout() const {
  if (!sees("{")) return false;
  const size_t next = text_.find_first_not_of(kBlanks, at_ + 1);
  return next != std::string_view::npos && is_among(text_[next], "0123456789:}");
}

bool Scanner::accept(std::string_view mark) {
  if (!sees(mark)) return false;
  take(at_ + mark.size());
  return true;
}

bool Scanner::accept_word(std::string_view word) {
  return end_of_name(at_) == at_ + word.size() && accept(word);
}

void Scanner::expect(std::string_view mark) {
  if (!accept(mark)) fail_expecting(fmt::format("'{}'", mark));
}

std::string Scanner::name(const char* what) {
  const size_t begin = at_ + (sees("%") ? 1 : 0);
  const size_t end = end_of_name(begin);
  if (end == begin) fail_expecting(what);
  take(end);
  return std::string(text_.substr(begin, end - begin));
}

int64_t Scanner::number(const char* what) {
  if (!sees_number()) fail_expecting(what);
  const auto number =
      parse_number<int64_t>(take(std::min(text_.find_first_not_of(kDigits, at_), text_.size())));
  if (!number) fail("the number is too large");
  return *number;
}

// A space ends the value, unless a number or a group in brackets follows it.
std::string_view Scanner::value() {
  const auto ends_at = [&](size_t at) {
    if (at == text_.size() || is_among(text_[at], ",)]}\t\r\n")) return true;
    return text_[at] == ' ' && (at + 1 == text_.size() || !is_among(text_[at + 1], "0123456789-{("));
  };
  size_t end = at_;
  while (!ends_at(end)) end = end_of_piece(end);
  if (end == at_) fail_expecting("a value");
  return take(end);
}

std::string_view Scanner::rest_of_group() {
  size_t end = at_;
  while (end < text_.size() && !is_among(text_[end], kClosers)) end = end_of_piece(end);
  return take(end);
}

void Scanner::fail(const std::string& cause) const {
  throw InputError({place_.file, line_of_last_},
                   cause + (is_at_end() && line_of_last_ ? "; is the text cut off?" : ""));
}

void Scanner::fail_expecting(const std::string& what) const {
  constexpr size_t kMaxShown = 24;
  if (is_at_end()) fail(fmt::format("expected {}, but the text ends", what));
  const std::string_view next = text_.substr(at_, kMaxShown);
  throw InputError(place_, printable(fmt::format("expected {}, not '{}'", what,
                                                 next.substr(0, next.find_first_of(kBlanks)))));
}

}  // namespace tunefarm::hlo

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The one reader of source in C and its dialects. It finds lines, directives and tokens as a preprocessor
// does, but expands no macro and evaluates no condition.
namespace tunefarm {

// A preprocessor directive. kIf also stands for #ifdef and #ifndef, and kElif for #elifdef and #elifndef.
// kImport stands for #import and #embed, which read a file as #include does.
enum class Directive : uint8_t {
  kIf,
  kElif,
  kElse,
  kEndif,
  kDefine,
  kUndef,
  kInclude,
  kImport,
  kLine,
  kPragma,
  kOther
};

// A line without its comments.
struct CodeLine {
  std::string text;
  std::optional<Directive> directive;
  std::string keyword;  // the directive's name as it is written, such as "ifndef"
  std::string operand;  // what follows that name

  static CodeLine parse(std::string text);

  [[nodiscard]] bool is_conditional() const { return directive && *directive <= Directive::kEndif; }
  // Returns by how much the line changes the number of open #if blocks.
  [[nodiscard]] int nesting_change() const;
};

// Removes the comments from consecutive lines.
class CommentFilter {
 public:
  std::string without_comments(std::string_view line);
  // Returns whether the last line ended inside a block comment.
  [[nodiscard]] bool in_comment() const { return in_comment_; }

 private:
  bool in_comment_ = false;
};

// Reads logical lines: continuations are joined, trigraphs replaced and comments removed, and "%:" may stand
// for a directive's "#". The text must outlive the reader.
class CReader {
 public:
  explicit CReader(std::string_view text) : rest_(text) {}

  std::optional<CodeLine> next();
  // Returns how many physical lines have been read.
  [[nodiscard]] int lines_read() const { return lines_read_; }

 private:
  std::string take_joined_line();

  std::string_view rest_;
  int lines_read_ = 0;
};

// Splits code into words and operators, including those inside string and character literals.
std::vector<std::string> tokens_of(std::string_view code);
// Returns the code with each string and character literal reduced to its opening quote.
std::string without_literals(std::string_view code);

}  // namespace tunefarm

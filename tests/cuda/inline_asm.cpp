#include "tests/cuda/inline_asm.h"

#include <algorithm>
#include <cctype>

#include "tests/cuda/folder.h"

namespace standin {
namespace {

// Cuts C++ into words, literals and single signs, and passes over spaces and the preprocessor's lines.
class CppTokens {
 public:
  explicit CppTokens(std::string_view source) : source_(source) {}

  // Empty at the end.
  std::string_view next() {
    while (at_ < source_.size() && (std::isspace(letter(at_)) || letter(at_) == '#'))
      at_ = letter(at_) == '#' ? after("\n", at_) : at_ + 1;
    const size_t start = at_;
    at_ = std::min(end_of_token(), source_.size());
    return source_.substr(start, at_ - start);
  }

  size_t place() const { return at_; }

 private:
  unsigned char letter(size_t at) const {
    return at < source_.size() ? static_cast<unsigned char>(source_[at]) : 0;
  }

  size_t after(std::string_view wanted, size_t from) const {
    const size_t found = source_.find(wanted, from);
    return found == std::string_view::npos ? source_.size() : found + wanted.size();
  }

  size_t end_of_token() const {
    const unsigned char first = letter(at_);
    size_t end = at_;
    if (first == 'R' && letter(at_ + 1) == '"') {
      const size_t body = after("(", at_);
      return after(text(")", source_.substr(at_ + 2, body - at_ - 3), "\""), body);
    }
    if (first == '"' || first == '\'') {
      for (++end; end < source_.size() && letter(end) != first; ++end) end += letter(end) == '\\';
      return end + 1;
    }
    while (std::isalnum(letter(end)) || letter(end) == '_' || (std::isdigit(first) && letter(end) == '\''))
      ++end;
    return std::max(end, at_ + 1);
  }

  std::string_view source_;
  size_t at_ = 0;
};

// The source up to the parenthesis that closes the one just read.
std::string_view rest_of_parentheses(std::string_view source, CppTokens& tokens) {
  const size_t start = tokens.place();
  for (int depth = 1; depth > 0;) {
    const std::string_view token = tokens.next();
    depth += (token == "(") - (token == ")" || token.empty());
  }
  return source.substr(start, tokens.place() - start - 1);
}

// It reads on from the word asm to the closing parenthesis.
std::string call_for_asm(std::string_view source, CppTokens& tokens) {
  enum Section { kText, kOutputs, kInputs };
  std::string instructions;
  std::string constraints;
  std::string operands;
  std::string_view token = tokens.next();
  while (!token.empty() && token != "(") token = tokens.next();
  for (int section = kText; !(token = tokens.next()).empty() && token != ")";) {
    if (token == ":") {
      ++section;
    } else if (section == kText) {
      instructions += text(token, " ");
    } else if (token == "(") {
      operands +=
          text(section == kOutputs ? "(unsigned long long)__builtin_addressof((" : "standin::asm_input((",
               rest_of_parentheses(source, tokens), ")), ");
      constraints += R"("," )";
    } else if (section <= kInputs && token != ",") {
      constraints += text(token, " ");
    }
  }
  return text("({ static standin::AsmSite standin_site{", instructions, ", ", constraints,
              R"(""}; const unsigned long long standin_operands[] = {)", operands,
              "0}; standin_run_ptx(&standin_site, standin_operands); })");
}

}  // namespace

std::string with_asm_as_calls(std::string_view source) {
  std::string rewritten;
  size_t copied = 0;
  CppTokens tokens(source);
  for (std::string_view token; !(token = tokens.next()).empty();) {
    if (token != "asm") continue;
    rewritten += source.substr(copied, tokens.place() - token.size() - copied);
    rewritten += call_for_asm(source, tokens);
    copied = tokens.place();
  }
  return rewritten.append(source.substr(copied));
}

}  // namespace standin

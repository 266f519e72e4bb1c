#include "problem/c_reader.h"

#include <array>
#include <map>

#include "common/text.h"

namespace tunefarm {
namespace {

Directive directive_named(std::string_view keyword) {
  static const std::map<std::string_view, Directive> directives{
      {"else", Directive::kElse},    {"endif", Directive::kEndif},     {"define", Directive::kDefine},
      {"undef", Directive::kUndef},  {"include", Directive::kInclude}, {"import", Directive::kImport},
      {"embed", Directive::kImport}, {"line", Directive::kLine},       {"pragma", Directive::kPragma}};
  if (keyword.starts_with("if")) return Directive::kIf;
  if (keyword.starts_with("elif")) return Directive::kElif;
  const auto found = directives.find(keyword);
  return found == directives.end() ? Directive::kOther : found->second;
}

}  // namespace

CodeLine CodeLine::parse(std::string text) {
  CodeLine line{.text = std::move(text)};
  std::string_view code = trimmed(line.text);
  if (!code.starts_with('#')) return line;

  code = trimmed(code.substr(1));
  const size_t end = std::min(code.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), code.size());
  line.keyword = code.substr(0, end);
  line.operand = trimmed(code.substr(end));
  line.directive = directive_named(line.keyword);
  return line;
}

int CodeLine::nesting_change() const {
  if (directive == Directive::kIf) return 1;
  return directive == Directive::kEndif ? -1 : 0;
}

std::string CommentFilter::without_comments(std::string_view line) {
  std::string code;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const std::string_view pair = line.substr(i, 2);
    if (in_comment_ || (quote == 0 && pair == "/*")) {
      if (pair == (in_comment_ ? "*/" : "/*")) {
        in_comment_ = !in_comment_;
        ++i;
      }
      continue;
    }
    if (quote == 0 && pair == "//") break;
    code += line[i];
    if (quote != 0 && line[i] == '\\' && i + 1 < line.size()) {
      code += line[++i];
    } else if (line[i] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[i] == '"' || line[i] == '\'')) {
      quote = line[i];
    }
  }
  return code;
}

// Takes one line, with the trigraphs that matter here replaced, and spliced lines joined.
std::string CReader::take_joined_line() {
  std::string line;
  size_t start = 0;  // of what follows the last splice
  while (!rest_.empty()) {
    char c = rest_[0];
    const size_t trigraph = rest_.size() > 2 && rest_.starts_with("??")
                                ? std::string_view("=/'").find(rest_[2])
                                : std::string_view::npos;
    if (trigraph != std::string_view::npos) c = "#\\^"[trigraph];
    rest_.remove_prefix(trigraph != std::string_view::npos ? 3 : 1);
    if (c != '\n' && c != '\r') {
      line += c == '\f' || c == '\v' ? ' ' : c;
      continue;
    }
    if (c == '\r' && rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++lines_read_;
    const size_t last = line.find_last_not_of(" \t");
    if (last == std::string::npos || last < start || line[last] != '\\') break;
    line.resize(start = last);
  }
  return line;
}

std::optional<CodeLine> CReader::next() {
  if (rest_.empty()) return std::nullopt;
  // A block comment extends a line over several.
  CommentFilter filter;
  std::string code;
  do {
    code += filter.without_comments(take_joined_line());
  } while (filter.in_comment() && !rest_.empty());

  if (trimmed(code).starts_with("%:")) code.replace(code.find('%'), 2, 1, '#');
  return CodeLine::parse(std::move(code));
}

std::vector<std::string> tokens_of(std::string_view code) {
  constexpr std::array kPairsOfC{"##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "%:"};
  const auto is_of_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string> tokens;
  while (!(code = trimmed(code)).empty()) {
    auto length = static_cast<size_t>(std::ranges::find_if_not(code, is_of_word) - code.begin());
    if (length == 0) length = std::ranges::count(kPairsOfC, code.substr(0, 2)) > 0 ? 2 : 1;
    tokens.emplace_back(code.substr(0, length));
    code.remove_prefix(length);
  }
  return tokens;
}

std::string without_literals(std::string_view code) {
  std::string rest;
  std::optional<char> quote;
  for (size_t at = 0; at < code.size(); ++at) {
    if (!quote) {
      rest += code[at];
      if (code[at] == '"' || code[at] == '\'') quote = code[at];
    } else if (code[at] == '\\') {
      ++at;
    } else if (code[at] == quote) {
      quote.reset();
    }
  }
  return rest;
}

}  // namespace tunefarm

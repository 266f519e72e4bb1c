#include "problem/source.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <optional>

#include "common/backend_traits.h"
#include "common/hash.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxIncludeDepth = 64;
constexpr int kLastLine = 1 << 30;  // counting on from it cannot overflow

// Returns one line without its comments. `in_comment` carries a block comment from line to line.
std::string without_comments(std::string_view line, bool& in_comment) {
  std::string code;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const std::string_view pair = line.substr(i, 2);
    if (in_comment || (quote == 0 && pair == "/*")) {
      if (pair == (in_comment ? "*/" : "/*")) {
        in_comment = !in_comment;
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

struct Directive {
  std::string_view word;  // empty for an ordinary line
  std::string_view rest;
};

Directive directive_in(std::string_view code) {
  code = trimmed(code);
  if (!code.starts_with('#')) return {};
  code = trimmed(code.substr(1));
  const size_t end = std::min(code.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), code.size());
  return {code.substr(0, end), trimmed(code.substr(end))};
}

std::string quotable(std::string path) {
  std::ranges::replace_if(
      path, [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; }, '_');
  return path;
}

std::string line_directive(int line, const std::string& path) {
  return fmt::format("#line {} \"{}\"\n", line, quotable(path));
}

// Returns the file in the operand of an #include, or nothing if it is not named literally.
std::optional<std::string_view> named_file(std::string_view operand) {
  const bool quoted = operand.starts_with('"');
  const size_t end = operand.find(quoted ? '"' : '>', 1);
  if ((!quoted && !operand.starts_with('<')) || end == std::string_view::npos) return std::nullopt;
  return operand.substr(1, end - 1);
}

bool leads_outside(std::string_view name) {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  return path.is_absolute() || (!path.empty() && *path.begin() == "..");
}

// Returns whether the header belongs to a toolkit. People include those in quotes too, though they are not
// files of the problem.
bool is_of_a_toolkit(std::string_view name) {
  return std::ranges::any_of(backend_traits(), [&](const BackendTraits& traits) {
    return std::ranges::any_of(traits.toolkit_headers,
                               [&](const std::string& start) { return name.starts_with(start); });
  });
}

// Takes one line off `text` as a compiler reads it: with the trigraphs that matter here replaced, and spliced
// lines joined. `number` counts the lines that were taken.
std::string take_joined_line(std::string_view& text, int& number) {
  std::string line;
  size_t start = 0;  // of what follows the last splice
  while (!text.empty()) {
    char c = text[0];
    const size_t trigraph = text.size() > 2 && text.starts_with("??") ? std::string_view("=/'").find(text[2])
                                                                      : std::string_view::npos;
    if (trigraph != std::string_view::npos) c = "#\\^"[trigraph];
    text.remove_prefix(trigraph != std::string_view::npos ? 3 : 1);
    if (c != '\n' && c != '\r') {
      line += c == '\f' || c == '\v' ? ' ' : c;
      continue;
    }
    if (c == '\r' && text.starts_with('\n')) text.remove_prefix(1);
    ++number;
    const size_t last = line.find_last_not_of(" \t");
    if (last == std::string::npos || last < start || line[last] != '\\') break;
    line.resize(start = last);
  }
  return line;
}

// Takes one logical line off `text`, without comments. A block comment may extend it over several lines.
std::string take_line_of_code(std::string_view& text, int& number) {
  std::string code;
  bool in_comment = false;
  do {
    code += without_comments(take_joined_line(text, number), in_comment);
  } while (in_comment && !text.empty());
  return code;
}

// Throws InputError for a directive that could make a compiler read a file outside the problem. Flattening
// handles only #include in its usual spelling; this also finds #import, #embed, and directives in digraphs,
// in trigraphs or over several lines.
void refuse_outside_files(std::string_view flattened, const ProblemFiles& files) {
  Place next;
  while (!flattened.empty()) {
    const Place place = next;
    std::string code = take_line_of_code(flattened, next.line);
    if (trimmed(code).starts_with("%:")) code.replace(code.find('%'), 2, 1, '#');
    const auto [word, rest] = directive_in(code);
    if (word == "line") {
      const size_t space = std::min(rest.find(' '), rest.size());
      next.line = std::min(parse_number<int>(rest.substr(0, space)).value_or(0), kLastLine);
      if (const auto path = named_file(trimmed(rest.substr(space))))
        next.file = files.shown(std::string(*path));
    } else if (word == "include" || word == "import" || word == "embed") {
      if (const auto name = named_file(rest); name && !leads_outside(*name)) continue;
      throw InputError(place, fmt::format("this #{} could read a file of the worker's machine; write a plain "
                                          "#include on one line, for the file to travel with the problem",
                                          word));
    }
  }
}

// Inlines a source's includes recursively. It does not evaluate conditions, so it inlines those of every
// branch.
class Flattener {
 public:
  Flattener(ProblemFiles& files, const std::vector<std::string>& include_dirs)
      : files_(files), include_dirs_(include_dirs) {}

  std::string flatten(const std::string& path, const Place& named_at) {
    append_file(std::filesystem::path(path).lexically_normal(), named_at);
    return std::move(text_);
  }

 private:
  void append_file(const std::string& path, const Place& named_at) {
    if (std::ranges::count(open_files_, path) > 0) return;  // a cycle, which its include guards would end
    if (open_files_.size() == kMaxIncludeDepth) {
      throw InputError(named_at, fmt::format("includes are nested more than {} deep", kMaxIncludeDepth));
    }
    const std::string_view contents =
        without_byte_order_mark(*files_.get(path, named_at, kMaxTextFileBytes).contents);
    if (contents.find('\0') != std::string_view::npos) {
      throw InputError(Place{files_.shown(path)}, "it holds NUL bytes; save it as UTF-8 text");
    }
    open_files_.push_back(path);
    text_ += line_directive(1, path);
    append_lines(path, contents);
    open_files_.pop_back();
    if (text_.size() > kMaxTextFileBytes) {
      throw InputError(named_at, fmt::format("with its includes, the source passes the limit of {} MiB",
                                             kMaxTextFileBytes >> 20));
    }
  }

  // Copies a file's lines, with each #include expanded and "#pragma once" turned into an include guard.
  void append_lines(const std::string& path, std::string_view contents) {
    Place place{files_.shown(path)};
    bool in_comment = false;
    bool once = false;
    bool renumbered = false;
    for (std::string_view line : split(contents, '\n')) {
      ++place.line;
      if (line.ends_with('\r')) line.remove_suffix(1);
      const bool began_in_comment = in_comment;
      const std::string code = without_comments(line, in_comment);
      const auto [word, rest] = directive_in(code);

      const bool is_once = word == "pragma" && rest == "once" && !once;
      if (is_once || word == "include") {
        if (began_in_comment) text_ += "*/\n";
        if (is_once) {
          text_ += fmt::format("#ifndef TUNEFARM_ONCE_{0}\n#define TUNEFARM_ONCE_{0}\n", hash_of(path));
        } else {
          append_include(path, rest, place);
        }
        once = once || is_once;
        renumbered = true;
        text_ += line_directive(place.line + 1, path) + (in_comment ? "/*" : "");
        continue;
      }

      text_.append(line).append("\n");
      conditions_ += word.starts_with("if") ? 1 : (word == "endif" ? -1 : 0);
      // A branch that is not taken hides its #line directives too, so restate the line number after it.
      if (renumbered && (word == "endif" || word.starts_with("el")) && !in_comment && !line.ends_with('\\')) {
        text_ += line_directive(place.line + 1, path);
      }
    }
    if (once) text_ += "#endif\n";
  }

  // Inlines the included file, or handles a missing one as read_source() describes.
  void append_include(const std::filesystem::path& includer, std::string_view operand, const Place& place) {
    const std::optional<std::string_view> name = named_file(operand);
    if (!name) {
      throw InputError(place,
                       "#include must name its file in quotes or angle brackets, for the file to travel "
                       "with the problem; choose between files with #if");
    }

    std::vector<std::string> folders{includer.parent_path()};
    folders.insert(folders.end(), include_dirs_.begin(), include_dirs_.end());
    for (const std::string& folder : folders) {
      const std::string path = (std::filesystem::path(folder) / *name).lexically_normal();
      if (files_.find(path, place, kMaxTextFileBytes) != nullptr) return append_file(path, place);
    }

    if (operand.starts_with('"') && conditions_ == 0 && !is_of_a_toolkit(*name)) {
      throw InputError(place,
                       fmt::format("the included file '{}' is neither beside it nor in include_dirs", *name));
    }
    // Only the compiler knows whether this branch is taken.
    text_ += line_directive(place.line, includer);
    text_ += leads_outside(*name)
                 ? fmt::format("#error \"the included file '{}' is not among the problem's files\"\n",
                               quotable(std::string(*name)))
                 : fmt::format("#include {}\n", operand);
  }

  ProblemFiles& files_;
  const std::vector<std::string>& include_dirs_;
  std::vector<std::string> open_files_;
  int conditions_ = 0;  // open #if blocks
  std::string text_;
};

}  // namespace

Source read_source(ProblemFiles& files, const std::string& path, const std::vector<std::string>& include_dirs,
                   const Place& named_at) {
  std::string text = Flattener(files, include_dirs).flatten(path, named_at);
  refuse_outside_files(text, files);
  std::string hash = hash_of(text);
  return {std::move(text), std::move(hash)};
}

std::vector<std::string> lines_of_code(const Source& source) {
  std::vector<std::string> lines;
  int number = 0;
  for (std::string_view text = source.text; !text.empty();) lines.push_back(take_line_of_code(text, number));
  return lines;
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

std::set<std::string> macros_forced_by(const Source& source) {
  std::set<std::string> names;
  int conditions = 0;
  bool in_comment = false;
  for (const std::string_view line : split(source.text, '\n')) {
    const std::string code = without_comments(line, in_comment);
    const auto [word, rest] = directive_in(code);
    conditions += word.starts_with("if") ? 1 : (word == "endif" ? -1 : 0);
    if (word == "define" && conditions == 0) names.emplace(rest.substr(0, rest.find_first_of(" \t(")));
  }
  return names;
}

}  // namespace tunefarm

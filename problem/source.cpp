#include "problem/source.h"

#include <fmt/format.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "common/backend_traits.h"
#include "common/hash.h"
#include "common/text.h"
#include "problem/c_reader.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxIncludeDepth = 64;
constexpr int kLastLine = 1 << 30;  // counting on from it cannot overflow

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

// Throws InputError for a directive that could make a compiler read a file outside the problem. Flattening
// handles only #include in its usual spelling; this also finds #import, #embed, and directives in digraphs,
// in trigraphs or over several lines.
void refuse_outside_files(std::string_view flattened, const ProblemFiles& files) {
  CReader reader(flattened);
  // These locate the line that is read next, as #line directives have numbered it.
  std::string file;
  int number = 0;
  int lines_before = 0;
  while (const std::optional<CodeLine> line = reader.next()) {
    const std::string_view operand = line->operand;
    if (line->directive == Directive::kInclude || line->directive == Directive::kImport) {
      if (const auto name = named_file(operand); !name || leads_outside(*name)) {
        throw InputError(Place{file, number > 0 ? std::optional(number) : std::nullopt},
                         fmt::format("this #{} could read a file of the worker's machine; write a plain "
                                     "#include on one line, for the file to travel with the problem",
                                     line->keyword));
      }
    }

    number += reader.lines_read() - std::exchange(lines_before, reader.lines_read());
    if (line->directive == Directive::kLine) {
      const size_t space = std::min(operand.find(' '), operand.size());
      number = std::min(parse_number<int>(operand.substr(0, space)).value_or(0), kLastLine);
      if (const auto path = named_file(trimmed(operand.substr(space))))
        file = files.shown(std::string(*path));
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
        read_text(*files_.get(path, named_at, kMaxTextFileBytes).contents, Place{files_.shown(path)});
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
    int number = 0;
    CommentFilter filter;
    bool once = false;
    bool renumbered = false;
    for (std::string_view line : split(contents, '\n')) {
      place.line = ++number;
      if (line.ends_with('\r')) line.remove_suffix(1);
      const bool began_in_comment = filter.in_comment();
      const CodeLine code = CodeLine::parse(filter.without_comments(line));

      const bool is_once = code.directive == Directive::kPragma && code.operand == "once" && !once;
      if (is_once || code.directive == Directive::kInclude) {
        if (began_in_comment) text_ += "*/\n";
        if (is_once) {
          text_ += fmt::format("#ifndef TUNEFARM_ONCE_{0}\n#define TUNEFARM_ONCE_{0}\n", hash_of(path));
        } else {
          append_include(path, code.operand, place);
        }
        once = once || is_once;
        renumbered = true;
        text_ += line_directive(number + 1, path) + (filter.in_comment() ? "/*" : "");
        continue;
      }

      text_.append(line).append("\n");
      conditions_ += code.nesting_change();
      // A branch that is not taken hides its #line directives too, so restate the line number after it.
      const bool ends_branch = code.is_conditional() && code.directive != Directive::kIf;
      if (renumbered && ends_branch && !filter.in_comment() && !line.ends_with('\\')) {
        text_ += line_directive(number + 1, path);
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
    text_ += line_directive(place.line.value(), includer);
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

std::set<std::string> macros_forced_by(const Source& source) {
  std::set<std::string> names;
  int conditions = 0;
  for (CReader reader(source.text); const std::optional<CodeLine> line = reader.next();) {
    conditions += line->nesting_change();
    if (line->directive == Directive::kDefine && conditions == 0)
      names.emplace(line->operand.substr(0, line->operand.find_first_of(" \t(")));
  }
  return names;
}

}  // namespace tunefarm

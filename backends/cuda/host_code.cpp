#include "backends/cuda/host_code.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "common/text.h"
#include "problem/c_reader.h"

namespace tunefarm::cuda {
namespace {

// These lists have a space before and after each name. A header that is in neither stays the compiler's
// error, since leaving out an unknown one could change what a kernel computes.
constexpr std::string_view kHostHeaders =
    " algorithm atomic bitset cctype cerrno chrono condition_variable csignal cstdarg ctime ctype.h deque "
    "dlfcn.h"
    " errno.h exception fcntl.h filesystem fstream functional future getopt.h iomanip ios iostream istream "
    "iterator"
    " list malloc.h map memory memory.h mpi.h mutex numeric omp.h optional ostream pthread.h queue random "
    "regex set"
    " signal.h sstream stack stdarg.h stdexcept string string_view strings.h thread time.h typeinfo unistd.h"
    " unordered_map unordered_set variant vector"
    " cublas.h cublas_v2.h cublasLt.h cuda_profiler_api.h cudnn.h cufft.h curand.h cusolverDn.h cusparse.h"
    " cusparse_v2.h nccl.h nvml.h nvToolsExt.h ";
constexpr std::string_view kHostFolders = " sys nvtx3 thrust ";

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

bool includes_host_header(const CodeLine& line) {
  if (line.directive != Directive::kInclude || line.operand.size() < 3) return false;
  const std::string_view name = std::string_view(line.operand).substr(1, line.operand.size() - 2);
  return is_listed(kHostHeaders, name) || is_listed(kHostFolders, name.substr(0, name.find('/')));
}

using LineRange = std::pair<int, int>;  // The first line counts from 0, and the second is past the last.

// A macro, or the whole lines of what is declared outside any function or class.
struct Declaration {
  std::vector<std::string> tokens;
  std::vector<std::string> outer_tokens;  // those outside its brackets, and each opening bracket
  std::vector<LineRange> lines;
  bool is_needed = false;
};

// Returns how many tokens a leading "template <...>" has.
size_t length_of_template_header(const std::vector<std::string>& tokens) {
  if (tokens.empty() || tokens[0] != "template") return 0;
  ptrdiff_t depth = 0;
  for (size_t at = 1; at < tokens.size(); ++at) {
    depth += std::ranges::count(tokens[at], '<') - std::ranges::count(tokens[at], '>');
    if (depth <= 0) return at + 1;
  }
  return tokens.size();
}

// Returns the names that it may declare, a function's with "(" after it. A name too many only keeps it for
// longer.
std::vector<std::string> names_declared_by(const Declaration& declaration) {
  const std::vector<std::string>& tokens = declaration.outer_tokens;
  const size_t start = length_of_template_header(tokens);
  // An operator that prints to a stream gets a name that nothing uses.
  if (std::ranges::count(tokens, "operator") > 0 && std::ranges::count(tokens, "ostream") > 0)
    return {"operator<<"};
  std::vector<std::string> names;
  for (size_t at = start; at + 1 < tokens.size(); ++at) {
    const bool names_a_type = at > 0 && is_listed(" struct class union ", tokens[at - 1]);
    const bool ends_a_name =
        is_listed(" ( [ { = , ; ", tokens[at + 1]) || (start > 0 && tokens[at + 1] == "<");
    if (!is_identifier(tokens[at]) || !(names_a_type || ends_a_name)) continue;
    const bool is_defined_function = tokens[at + 1] == "(" && tokens.back() == "{";
    names.push_back(is_defined_function ? tokens[at] + "(" : tokens[at]);
  }
  return names;
}

// Returns whether it is for the device, or has effects that no name of its own shows.
bool is_needed_unnamed(const Declaration& declaration) {
  const auto has_any = [](const std::vector<std::string>& tokens, std::string_view words) {
    return std::ranges::any_of(tokens, [&](const std::string& token) { return is_listed(words, token); });
  };
  return has_any(declaration.tokens, " __global__ __device__ __constant__ __shared__ __managed__ ") ||
         has_any(declaration.outer_tokens, " constexpr enum namespace static_assert ") ||
         (has_any(declaration.outer_tokens, " operator ") && !has_any(declaration.outer_tokens, " ostream "));
}

// Appends the names that the tokens use. In code, a variable may have the name of a function, so only a call
// or an address counts for that.
void add_uses(const std::vector<std::string>& tokens, bool is_code, std::vector<std::string>& uses) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    uses.push_back(tokens[at]);
    const bool is_called = at + 1 < tokens.size() && is_listed(" ( < > ", tokens[at + 1]);
    if (!is_code || is_called || (at > 0 && is_listed(" & < ", tokens[at - 1])))
      uses.push_back(tokens[at] + "(");
  }
}

// Splits a source into declarations. It evaluates no condition, and so reads all branches in turn.
class DeclarationReader {
 public:
  explicit DeclarationReader(const std::string& source) {
    int first = 0;
    for (CReader reader(source); const std::optional<CodeLine> line = reader.next();) {
      const LineRange range{first, std::max(first + 1, reader.lines_read())};
      first = range.second;
      line->directive ? read_directive(*line, range) : read_code(*line, range);
    }
    is_balanced = is_balanced && depth_ == 0 && current_.tokens.empty();
  }

  std::vector<Declaration> declarations;
  std::multimap<std::string, size_t> by_name;  // with indices in `declarations`
  std::vector<LineRange> host_includes;
  bool has_main_or_launch = false;
  bool is_balanced = true;

 private:
  void read_directive(const CodeLine& line, LineRange range) {
    Declaration directive{.tokens = tokens_of(without_literals(line.operand))};
    if (includes_host_header(line)) {
      host_includes.push_back(range);
    } else if (line.directive == Directive::kDefine && !directive.tokens.empty()) {
      macros_.insert(directive.tokens[0]);
      by_name.emplace(directive.tokens[0], declarations.size());
      declarations.push_back(std::move(directive));
    } else if (line.directive == Directive::kPragma && depth_ > 0) {
      current_.tokens.insert(current_.tokens.end(), directive.tokens.begin(), directive.tokens.end());
      current_.lines.push_back(range);
    }
  }

  void read_code(const CodeLine& line, LineRange range) {
    const std::string code = without_literals(line.text);
    has_main_or_launch = has_main_or_launch || code.find("<<<") != std::string::npos;
    for (const std::string& token : tokens_of(code)) read_token(token);
    if (current_.tokens.empty()) return;
    current_.lines.push_back(range);
    if (depth_ == 0 && is_listed(" ; { } ", current_.tokens.back())) finish_declaration();
  }

  // The braces of a namespace or of extern "C" do not nest what is declared between them.
  void read_token(const std::string& token) {
    const std::vector<std::string>& before = current_.outer_tokens;
    const bool opens_scope =
        token == "{" && depth_ == 0 && !before.empty() && (before.back() == "\"" || before[0] == "namespace");
    const bool closes_scope = token == "}" && depth_ == 0;
    current_.tokens.push_back(token);
    if (depth_ == 0) current_.outer_tokens.push_back(token);
    if (opens_scope || closes_scope) {
      current_.is_needed = true;
      current_.outer_tokens.clear();
    } else if (is_listed(" ( [ { ", token)) {
      ++depth_;
    } else if (is_listed(" ) ] } ", token)) {
      is_balanced = is_balanced && --depth_ >= 0;
    }
  }

  void finish_declaration() {
    const std::vector<std::string> names = names_declared_by(current_);
    const bool is_a_macro = std::ranges::any_of(
        names, [&](const auto& name) { return macros_.contains(name.substr(0, name.find('('))); });
    current_.is_needed = current_.is_needed || names.empty() || is_a_macro || is_needed_unnamed(current_);
    has_main_or_launch = has_main_or_launch || std::ranges::count(names, "main(") > 0;
    for (const std::string& name : names) by_name.emplace(name, declarations.size());
    declarations.push_back(std::exchange(current_, {}));
  }

  Declaration current_;
  std::set<std::string> macros_;
  int depth_ = 0;
};

// Marks all that the needed declarations and `wanted` name, directly or not.
void mark_needed(DeclarationReader& source, std::string_view wanted) {
  std::vector<std::string> pending;
  add_uses(tokens_of(wanted), false, pending);
  const auto need = [&](Declaration& declaration) {
    declaration.is_needed = true;
    add_uses(declaration.tokens, !declaration.lines.empty(), pending);
    declaration.tokens.clear();
  };
  for (Declaration& declaration : source.declarations) {
    if (declaration.is_needed) need(declaration);
  }
  while (!pending.empty()) {
    const auto [first, last] = source.by_name.equal_range(pending.back());
    pending.pop_back();
    for (auto named = first; named != last; ++named) need(source.declarations[named->second]);
    source.by_name.erase(first, last);
  }
}

}  // namespace

std::string without_host_code(const std::string& source, std::string_view wanted) {
  // A lone carriage return would end a line for the reader, and not for split().
  if (source.find('\r') != std::string::npos) return source;
  DeclarationReader read(source);
  if (read.host_includes.empty() && !read.has_main_or_launch) return source;

  std::vector<std::string_view> lines = split(source, '\n');
  const auto clear = [&](LineRange range) {
    std::fill(lines.begin() + range.first, lines.begin() + range.second, "");
  };
  for (const LineRange& range : read.host_includes) {
    clear(range);
    lines[static_cast<size_t>(range.first)] = kInPlaceOfHostHeader;
  }
  // A source that knows of NVRTC has set its host code apart itself.
  if (read.is_balanced && source.find("__CUDACC_RTC__") == std::string::npos) {
    mark_needed(read, wanted);
    for (const Declaration& declaration : read.declarations) {
      if (!declaration.is_needed) std::ranges::for_each(declaration.lines, clear);
    }
  }

  std::string text;
  for (const std::string_view line : lines) text.append(line).append("\n");
  text.pop_back();
  return text;
}

}  // namespace tunefarm::cuda

#include "tests/cuda/host_source.h"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>

#include "tests/cuda/folder.h"

namespace standin {
namespace {

constexpr size_t kNowhere = std::string::npos;

bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

void replace_all(std::string& source, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = source.find(old, at)) != kNowhere; at += with.size()) {
    source.replace(at, old.size(), with);
  }
}

// `extern __shared__ T name[];` becomes a reference to the launch's dynamic shared memory.
void bind_dynamic_shared(std::string& source) {
  for (size_t at = 0; (at = source.find("extern", at)) != kNowhere; ++at) {
    const size_t end = source.find_first_of(";{\"", at);
    if (end == kNowhere || source[end] != ';' || (at > 0 && is_in_word(source[at - 1]))) continue;
    const size_t line = source.rfind('\n', at) + 1;
    if (is_in_word(source[at + 6]) || source.substr(line, at - line).find("//") != kNowhere) continue;
    std::string declaration = source.substr(at, end - at);
    size_t name_end = declaration.find('[');
    if (declaration.find("__shared__") == kNowhere || name_end == kNowhere) continue;
    while (!is_in_word(declaration[name_end - 1])) --name_end;
    size_t name = name_end;
    while (name > 0 && is_in_word(declaration[name - 1])) --name;
    declaration.insert(name_end, ")").insert(name, "(&").replace(0, 6, "static");
    replace_all(declaration, "__shared__", "");
    replace_all(declaration, "alignas(", "__align__(");
    source.replace(at, end - at, declaration + " = standin::DynamicShared{}");
  }
}

std::string demangled(const std::string& name) {
  char* readable =
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr;
  std::string result = readable ? readable : name;
  std::free(readable);
  replace_all(result, "(anonymous namespace)::", "");
  return result;
}

// Empty if no expression was given for it.
std::string given_address(const std::string& lowered, const std::vector<NameExpression>& names) {
  for (const NameExpression& name : names) {
    if (name.lowered == lowered)
      return name.expression.starts_with('&') ? name.expression : "&" + name.expression;
  }
  return "";
}

std::string kernel_address(const std::string& lowered, const std::vector<NameExpression>& names) {
  if (std::string given = given_address(lowered, names); !given.empty()) return given;
  std::string name = demangled(lowered);
  if (name.starts_with("void ")) name.erase(0, 5);
  if (!name.ends_with(')')) return "&::" + name;
  size_t parameters = name.size() - 1;
  for (int depth = 1; depth > 0;) {
    --parameters;
    depth += (name[parameters] == ')') - (name[parameters] == '(');
  }
  return text("static_cast<void (*)", name.substr(parameters), ">(&::", name.substr(0, parameters), ")");
}

// Null for the compiler's own variables and those local to a function, which keep their values on the host.
std::string variable_address(const std::string& lowered, const std::vector<NameExpression>& names) {
  if (std::string given = given_address(lowered, names); !given.empty()) return given;
  const std::string name = demangled(lowered);
  const bool can_be_named = !name.starts_with('_') && name.find_first_of("$(<. ") == kNowhere;
  return can_be_named ? "&::" + name : "nullptr";
}

}  // namespace

std::string for_host(std::string source) {
  // The driver rewrites the statements of this spelling, which the host's own headers do not use.
  replace_all(source, "__asm__", "asm");
  bind_dynamic_shared(source);
  replace_all(source, "__shared__ alignas(", "__shared__ __align__(");
  // As a macro it would spoil the standard library's __attribute__((__noinline__)).
  replace_all(source, "__noinline__", "");
  return source;
}

std::string export_tables(const Cubin& cubin, const std::vector<NameExpression>& names) {
  std::string tables = "\nSTANDIN_EXPORT standin::KernelEntry standin_kernels[] = {\n";
  for (const KernelFacts& kernel : cubin.kernels) {
    tables += text("  standin::enter<", kernel_address(kernel.name, names), ">,\n");
  }
  tables += "  nullptr};\nSTANDIN_EXPORT void* standin_variables[] = {\n";
  for (const VariableFacts& variable : cubin.variables) {
    tables += text("  (void*)", variable_address(variable.name, names), ",\n");
  }
  return tables + "  nullptr};\n";
}

bool host_has_header(const std::string& name) {
  constexpr std::string_view kHeadersOfC =
      " assert.h ctype.h errno.h fenv.h float.h inttypes.h limits.h math.h stdalign.h stdarg.h stdbool.h "
      "stddef.h stdint.h stdio.h stdlib.h string.h time.h wchar.h ";
  return name.find('.') == kNowhere || kHeadersOfC.find(text(" ", name, " ")) != kNowhere ||
         exists(text(STANDIN_CUDA_INCLUDE "/", name));
}

}  // namespace standin

#include "backends/cuda/cubin.h"

#include <cxxabi.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "backends/accelerator.h"
#include "common/text.h"

namespace tunefarm::cuda {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Returns what follows the first `start`, up to the next `end`. It is empty if `start` does not occur.
std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
  const size_t at = text.find(start);
  if (at == kNowhere) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find(end));
}

// Returns the amount that the assembler's report gives right before the first `words`. A report leaves out
// what a kernel does not use, so that amount is zero.
int64_t amount_before(std::string_view text, std::string_view words) {
  const size_t end = text.find(words);
  if (end == kNowhere) return 0;
  const size_t start = text.find_last_not_of("0123456789", end - 1) + 1;
  return parse_number<int64_t>(text.substr(start, end - start)).value_or(0);
}

// Returns the comma-separated dimensions that follow a PTX directive.
std::vector<size_t> sides_after(std::string_view directives, std::string_view name) {
  std::vector<size_t> extents;
  for (const std::string_view extent : split(between(directives, name, "\n"), ',')) {
    if (const auto number = parse_number<size_t>(trimmed(extent))) extents.push_back(*number);
  }
  return extents;
}

// Returns the size of a PTX declaration, such as ".param .u64 .ptr .align 1 a" or ".const .align 4 .b8
// weights[36]", if it names a type.
std::optional<size_t> declared_bytes(std::string_view declaration) {
  const size_t count = parse_number<size_t>(between(declaration, "[", "]")).value_or(1);
  for (const std::string_view word : split(declaration, ' ')) {
    if (word.size() < 3 || word[0] != '.') continue;
    if (const auto bits = parse_number<size_t>(word.substr(2))) return count * *bits / 8;
  }
  return std::nullopt;
}

// Returns the parameter types in the mangled name of, for example, "tunefarm_signature<void (*)(float const*,
// Shape<2, 3>)>". The result is empty if the name is unreadable.
std::vector<std::string> parameter_types(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  std::vector<std::string> types(1);
  int depth = 0;
  for (const char c : between(name ? name.get() : "", "(*)(", "\n")) {
    depth += c == '(' || c == '<' ? 1 : (c == ')' || c == '>' ? -1 : 0);
    if (depth < 0) return types;
    if (depth == 0 && c == ',') {
      types.emplace_back();
    } else if (c != ' ' || !types.back().empty()) {
      types.back() += c;
    }
  }
  return {};
}

// Reads a kernel's parameters and launch bounds from the PTX, and its resources from the assembler's report.
Cubin::Kernel kernel_in(const Compilation& made, const std::string& symbol, const std::string& signature) {
  Cubin::Kernel kernel{symbol};
  const std::string_view head = between(made.ptx, ".entry " + symbol + "(", "{");
  for (const std::string_view declaration : split(head.substr(0, head.find(')')), ',')) {
    if (!trimmed(declaration).empty())
      kernel.parameters.push_back({.bytes = declared_bytes(declaration).value_or(0)});
  }
  if (const auto types = parameter_types(signature); types.size() == kernel.parameters.size()) {
    for (size_t i = 0; i < types.size(); ++i) kernel.parameters[i].type = types[i];
  }
  if (const std::vector<size_t> bounds = sides_after(head, ".maxntid "); !bounds.empty())
    kernel.launch_bound = std::reduce(bounds.begin(), bounds.end(), size_t{1}, std::multiplies());
  kernel.cluster = sides_after(head, ".reqnctapercluster ");

  const std::string_view report = between(made.log, "entry function '" + symbol + "'", "entry function");
  kernel.registers = amount_before(report, " registers");
  kernel.spill_bytes = amount_before(report, " bytes spill stores");
  kernel.stack_bytes = amount_before(report, " bytes stack frame");
  kernel.shared_bytes = amount_before(report, " bytes smem");
  return kernel;
}

// Returns the size of a __constant__ variable, if the PTX declares one of that name.
std::optional<size_t> constant_bytes(std::string_view ptx, const std::string& symbol) {
  for (const std::string_view line : split(ptx, '\n')) {
    const std::string_view declaration = trimmed(line.substr(0, line.find_first_of("=;")));
    if ((declaration.starts_with(".const ") || declaration.find(" .const ") != kNowhere) &&
        declaration.substr(0, declaration.find('[')).ends_with(" " + symbol)) {
      return declared_bytes(declaration);
    }
  }
  return std::nullopt;
}

// Returns whether the PTX declares a variable in global memory, other than those that reveal the kernels'
// types.
bool declares_global_variable(std::string_view ptx) {
  return std::ranges::any_of(split(ptx, '\n'), [](std::string_view line) {
    line = trimmed(line);
    const bool declares =
        line.starts_with(".global ") ||
        (line.starts_with('.') && line.find(" .global ") != kNowhere && !line.starts_with(".param"));
    return declares && line.find("tunefarm_signature") == kNowhere;
  });
}

// Throws the failure that a compiler's log stands for: a misfit, a resource limit or a compile error. NVRTC
// puts the names that it is asked for in a file of their own, and quotes each line that is at fault, so an
// error in that file means that the source lacks a kernel or a constant.
[[noreturn]] void explain_failure(const Unit& unit, const Compilation& made) {
  const std::string_view log = made.log;
  constexpr std::string_view kNamesFile = "__nv_name_map";
  const std::vector<std::string_view> lines = split(log, '\n');
  const auto is_error = [](std::string_view line) { return line.find("error") != kNowhere; };
  const auto first = std::ranges::find_if(lines, is_error);
  if (first != lines.end() && first->starts_with(kNamesFile) && first + 1 != lines.end()) {
    for (const auto& [kind, names] : {std::pair{"kernel", &unit.kernels}, {"constant", &unit.constants}}) {
      for (const auto& [name, launch] : *names) {
        if (trimmed(first[1]).ends_with("&" + name)) {
          throw VariantFailure(misfit(launch, fmt::format("the source has no {} '{}': {}", kind, name,
                                                          between(*first, "error: ", "\n"))));
        }
      }
    }
  }

  const bool is_too_large = log.find("uses too much") != kNowhere;
  // Tables show only the first line, so the first error is copied to the top.
  const bool is_buried = first != lines.end() && first != lines.begin();
  Outcome outcome = failure(is_too_large ? Status::kOverLimits : Status::kCompileError,
                            is_buried ? fmt::format("{}\n\n{}", *first, log) : std::string(log));
  outcome.compile_ms = made.milliseconds;
  // The assembler says, for example, "uses too much shared data (0x400000 bytes, 0xc000 max)".
  if (const std::string digits(between(log, "too much shared data (", " ")); !digits.empty())
    outcome.resources["shared_bytes"] = std::strtoll(digits.c_str(), nullptr, 0);
  throw VariantFailure(std::move(outcome));
}

}  // namespace

std::string Compilation::packed() const {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', milliseconds, log, ptx,
                     fmt::join(lowered_names, " "), image.value_or(""));
}

Compilation Compilation::unpack(std::string_view bytes) {
  const auto take = [&] {
    const std::string_view part = bytes.substr(0, bytes.find('\0'));
    bytes.remove_prefix(std::min(bytes.size(), part.size() + 1));
    return part;
  };
  Compilation made{.milliseconds = parse_number<double>(take()).value_or(0)};
  made.log = take();
  made.ptx = take();
  for (const std::string_view name : split(take(), ' ')) made.lowered_names.emplace_back(name);
  made.image = unless_empty(std::string(bytes));
  return made;
}

Cubin::Cubin(const Unit& unit, Compilation compilation) : compile_ms(compilation.milliseconds) {
  if (!compilation.image) explain_failure(unit, compilation);
  image = std::move(*compilation.image);
  has_variables = !unit.constants.empty() || declares_global_variable(compilation.ptx);
  const std::vector<std::string>& lowered = compilation.lowered_names;
  size_t next = 0;
  for (const auto& [name, launch] : unit.kernels) {
    if (compilation.ptx.find(".entry " + lowered.at(next) + "(") == kNowhere)
      throw VariantFailure(misfit(launch, fmt::format("'{}' is not a __global__ function", name)));
    kernels[name] = kernel_in(compilation, lowered.at(next), lowered.at(next + 1));
    next += 2;
  }
  for (const auto& [name, launch] : unit.constants) {
    const std::string& symbol = lowered.at(next++);
    const std::optional<size_t> bytes = constant_bytes(compilation.ptx, symbol);
    if (!bytes)
      throw VariantFailure(misfit(launch, fmt::format("'{}' is not a __constant__ variable", name)));
    constants[name] = {symbol, *bytes};
  }
}

}  // namespace tunefarm::cuda

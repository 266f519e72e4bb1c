#include "backends/cuda/unit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/cuda/host_code.h"
#include "common/names.h"
#include "common/text.h"

namespace tunefarm::cuda {
namespace {

// Returns the plan's macros and source, with the macros undefined around each remaining #include. A parameter
// called T or BLOCK_THREADS would otherwise break the toolkit's templates.
std::string with_macros_hidden_from_headers(const Plan& plan, const std::string& source) {
  std::string hide;
  std::string show;
  for (const std::string_view line : split(plan.macros, '\n')) {
    if (line.empty()) continue;
    const std::string undefine = fmt::format("#undef {}\n", split(line, ' ').at(1));
    if (source.find(undefine) != std::string::npos)
      continue;  // the source undefines this macro itself, so leave it alone
    hide += undefine;
    show.append(line).append("\n");
  }

  std::string text = plan.macros;
  std::string_view before;
  for (const std::string_view line : split(source, '\n')) {
    if (line.starts_with("#include ") && before.starts_with("#line ")) {
      text += fmt::format("{}{}\n{}\n{}", hide, before, line, show);
    } else {
      text.append(line).append("\n");
    }
    before = line;
  }
  return text;
}

// Splits options at white space, except inside double quotes, as a shell would.
std::vector<std::string> words_of_options(std::string_view options) {
  std::vector<std::string> words(1);
  bool in_quotes = false;
  for (const char c : options) {
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (in_quotes || static_cast<unsigned char>(c) > ' ') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

Unit unit_of(const Plan& plan) {
  Unit unit{.options = words_of_options(plan.options)};
  for (const BoundLaunch& launch : plan.launches) {
    unit.kernels.emplace(launch.spec->kernel, launch.index);
    for (const auto& constant : launch.spec->constants) unit.constants.emplace(constant.first, launch.index);
  }
  const std::string wanted =
      fmt::format("{} {} {} {}", plan.macros, plan.options, fmt::join(keys_of(unit.kernels), " "),
                  fmt::join(keys_of(unit.constants), " "));
  unit.text = with_macros_hidden_from_headers(plan, without_host_code(plan.source->text, wanted));
  return unit;
}

}  // namespace tunefarm::cuda

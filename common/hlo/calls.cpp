#include "common/hlo/calls.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/hlo/scanner.h"
#include "common/text.h"

namespace tunefarm::hlo {
namespace {

// As XLA has noted it, or else the constant below which the condition keeps a counter.
std::optional<int64_t> trips_of(const Instruction& loop, const Computation& condition) {
  if (const auto config = loop.attributes.find("backend_config"); config != loop.attributes.end()) {
    const std::string_view text = config->second;
    const size_t begin = text.find_first_of("0123456789", text.find("known_trip_count"));
    if (begin != std::string_view::npos)
      return parse_number<int64_t>(text.substr(begin, text.find_first_not_of("0123456789", begin) - begin));
  }
  const Instruction& test = condition.instructions[condition.root];
  const auto direction = test.attributes.find("direction");
  if (direction == test.attributes.end() || direction->second != "LT" || test.operands.size() != 2)
    return std::nullopt;
  const Instruction& bound = condition.instructions[test.operands[1].instruction];
  return bound.opcode == "constant" ? bound.number : std::nullopt;
}

}  // namespace

std::vector<size_t> callees_of(const Instruction& instruction, size_t caller, const Module& module) {
  std::vector<std::string> keys;
  if (instruction.opcode == "call") keys = {"to_apply"};
  if (instruction.opcode == "fusion") keys = {"calls"};
  if (instruction.opcode == "while") keys = {"condition", "body"};
  if (instruction.opcode == "conditional") {
    keys = {"branch_computations"};
    if (instruction.attributes.contains("true_computation")) keys = {"true_computation", "false_computation"};
  }
  std::vector<size_t> callees;
  for (const std::string& key : keys) {
    const Place place{module.file, instruction.line};
    const auto value = instruction.attributes.find(key);
    if (value == instruction.attributes.end())
      throw InputError(place, fmt::format("the {} '{}' lacks {}", instruction.opcode, instruction.name, key));
    Scanner in(value->second, place);
    const bool is_list = key == "branch_computations" && in.accept("{");
    do {
      const std::string name = in.name("a computation");
      const auto found = module.computation_named.find(name);
      if (found == module.computation_named.end() || found->second >= caller)
        throw InputError(place, fmt::format("no earlier computation is called '{}'", name));
      callees.push_back(found->second);
    } while (is_list && in.accept(","));
  }
  return callees;
}

Runs runs_of(const Module& module) {
  constexpr double kLeastRepeats = 1e-9;
  constexpr double kMostRepeats = 1e15;
  Runs runs{std::vector<double>(module.computations.size()), std::vector<bool>(module.computations.size())};
  runs.repeats[module.entry] = 1;
  for (size_t caller = module.entry + 1; caller-- > 0;) {
    if (runs.repeats[caller] == 0) continue;
    for (const Instruction& instruction : module.computations[caller].instructions) {
      const std::vector<size_t> callees = callees_of(instruction, caller, module);
      double each = instruction.opcode == "conditional" ? 1 / static_cast<double>(callees.size()) : 1;
      if (instruction.opcode == "while") {
        const std::optional<int64_t> trips = trips_of(instruction, module.computations[callees[0]]);
        if (!trips) runs.uncounted_loops.push_back(instruction.line);
        each = static_cast<double>(trips.value_or(1));
      }
      for (const size_t callee : callees) {
        runs.repeats[callee] =
            std::clamp(runs.repeats[callee] + each * runs.repeats[caller], kLeastRepeats, kMostRepeats);
        runs.is_fused[callee] = runs.is_fused[caller] || instruction.opcode == "fusion";
      }
    }
  }
  std::ranges::sort(runs.uncounted_loops);
  return runs;
}

}  // namespace tunefarm::hlo

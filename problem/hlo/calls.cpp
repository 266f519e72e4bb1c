#include "problem/hlo/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.h"
#include "problem/hlo/scanner.h"

namespace tunefarm::hlo {
namespace {

// Returns operand `index` of `user`, or null if `user` is null, has another opcode or lacks that operand.
const Instruction* operand_of(const Instruction* user, const char* opcode, size_t index,
                              const Computation& computation) {
  if (user == nullptr || user->opcode != opcode || index >= user->operands.size()) return nullptr;
  return &computation.instructions[user->operands[index].instruction];
}

// Returns the value of an integer constant, or nothing for any other instruction.
std::optional<int64_t> whole_constant(const Instruction* value) {
  const bool is_whole =
      value != nullptr && value->opcode == "constant" && value->shape.array.type.find_first_of("su") == 0;
  return is_whole ? value->number : std::nullopt;
}

// Returns the index of the element of the loop's state tuple that `value` reads, or kNowhere if it reads
// none.
size_t part_of_state(const Instruction* value, const Computation& computation) {
  const Instruction* state = operand_of(value, "get-tuple-element", 0, computation);
  if (state == nullptr || state->opcode != "parameter" || !value->attributes.contains("index"))
    return kNowhere;
  return parse_number<size_t>(value->attributes.at("index")).value_or(kNowhere);
}

// Returns the trip count of a loop of the form `for (i = start; i < bound; i += step)`, where all three are
// constants and the step is positive. Returns nothing for any other loop.
std::optional<double> counted_trips(const Instruction& loop, const Computation& caller,
                                    const Computation& condition, const Computation& body) {
  const Instruction* test = &condition.instructions[condition.root];
  const size_t counter = part_of_state(operand_of(test, "compare", 0, condition), condition);
  const Instruction* next = operand_of(&body.instructions[body.root], "tuple", counter, body);
  const auto start =
      whole_constant(operand_of(operand_of(&loop, "while", 0, caller), "tuple", counter, caller));
  const auto step = whole_constant(operand_of(next, "add", 1, body));
  const auto bound = whole_constant(operand_of(test, "compare", 1, condition));
  const auto direction = test->attributes.find("direction");
  if (!start || !step || !bound || *step <= 0 || direction == test->attributes.end() ||
      direction->second != "LT" || part_of_state(operand_of(next, "add", 0, body), body) != counter)
    return std::nullopt;
  return std::ceil((static_cast<double>(*bound) - static_cast<double>(*start)) / static_cast<double>(*step));
}

// Returns the known_trip_count in the loop's backend_config, if it has one.
std::optional<double> noted_trips(const Instruction& loop) {
  const auto config = loop.attributes.find("backend_config");
  if (config == loop.attributes.end()) return std::nullopt;
  const std::string_view text = config->second;
  const size_t begin = text.find_first_of("0123456789", text.find("known_trip_count"));
  if (begin == std::string_view::npos) return std::nullopt;
  return parse_number<double>(text.substr(begin, text.find_first_not_of("0123456789", begin) - begin));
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
  constexpr double kMinRepeats = 1e-9;
  constexpr double kMaxRepeats = 1e15;
  Runs runs{std::vector<double>(module.computations.size()), std::vector<bool>(module.computations.size())};
  runs.repeats[module.entry] = 1;

  // Callees come before their callers, so going backward completes each count before it is used.
  for (size_t caller = module.entry + 1; caller-- > 0;) {
    if (runs.repeats[caller] == 0) continue;
    for (const Instruction& instruction : module.computations[caller].instructions) {
      const std::vector<size_t> callees = callees_of(instruction, caller, module);
      double each = instruction.opcode == "conditional" ? 1 / static_cast<double>(callees.size()) : 1;
      if (instruction.opcode == "while") {
        std::optional<double> trips = noted_trips(instruction);
        if (!trips)
          trips = counted_trips(instruction, module.computations[caller], module.computations[callees[0]],
                                module.computations[callees[1]]);
        if (!trips) runs.uncounted_loops.push_back(instruction.line);
        each = std::max(trips.value_or(1), 0.0);
      }
      for (const size_t callee : callees) {
        runs.repeats[callee] =
            std::clamp(runs.repeats[callee] + each * runs.repeats[caller], kMinRepeats, kMaxRepeats);
        runs.is_fused[callee] = runs.is_fused[caller] || instruction.opcode == "fusion";
      }
    }
  }
  std::ranges::sort(runs.uncounted_loops);
  return runs;
}

}  // namespace tunefarm::hlo

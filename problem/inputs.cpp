#include "problem/inputs.h"

#include <algorithm>
#include <array>

namespace tunefarm {
namespace {

struct InputWords {
  const char* name;
  const char* evidence_prefix;
};
// These are in the order of Inputs.
constexpr std::array<InputWords, 6> kInputWords{{{"usual", ""},
                                                 {"redrawn", "with other random inputs: "},
                                                 {"larger", "with larger inputs: "},
                                                 {"smaller", "with smaller inputs: "},
                                                 {"zeros", "with zeros among its inputs: "},
                                                 {"fresh", "with fresh inputs: "}}};

bool has_expected_files(const Problem& problem) {
  return std::ranges::any_of(problem.arguments,
                             [](const Argument& each) { return each.expected_file.has_value(); });
}

// The user chose the tolerances for the usual inputs, so on others they would reject right variants.
void widen_tolerance(BoundArgument& output, const Problem& problem, Inputs inputs) {
  constexpr double kFactorForOtherData = 8;
  constexpr double kFarOff = 0.25;
  if (inputs == Inputs::kRedrawn && !varies_files(problem)) return;
  output.judged_on = inputs;
  if (!output.traits().is_floating_point) return;
  if (output.is_judged_roughly()) {
    output.rtol = std::max(output.rtol, kFarOff);
  } else {
    output.rtol *= kFactorForOtherData;
    if (output.atol) *output.atol *= kFactorForOtherData;
  }
}

}  // namespace

const char* to_string(Inputs inputs) { return kInputWords.at(static_cast<size_t>(inputs)).name; }

std::string evidence_prefix(Inputs inputs) {
  return kInputWords.at(static_cast<size_t>(inputs)).evidence_prefix;
}

Inputs inputs_named_in(const std::string& evidence) {
  for (const Inputs inputs : {Inputs::kRedrawn, Inputs::kLarger, Inputs::kSmaller, Inputs::kZeros}) {
    if (evidence.find(evidence_prefix(inputs)) != std::string::npos) return inputs;
  }
  return Inputs::kUsual;
}

bool is_varied(const Problem& problem, const Argument& buffer, Inputs inputs) {
  if (inputs == Inputs::kUsual) return false;
  if (inputs == Inputs::kFresh) return buffer.may_vary();
  // A callback knows only the usual inputs.
  if (problem.callbacks() != nullptr) return false;
  // No reference can say what a file would hold for other inputs.
  if (has_expected_files(problem)) return inputs == Inputs::kRedrawn && buffer.second_file;
  if (inputs == Inputs::kRedrawn) return buffer.may_vary() || buffer.second_file;
  return buffer.may_vary() && buffer.has_default_range && traits_of(buffer.type).is_floating_point;
}

bool has_inputs(const Problem& problem, Inputs inputs) {
  // A kernel cannot remember its results, so only a callable is timed on fresh inputs.
  if (const TensorProgram* program = problem.tensors())
    return inputs == Inputs::kFresh ? !program->is_kernel : inputs == Inputs::kRedrawn && problem.verified;
  const auto varies = [&](const Argument& buffer) { return is_varied(problem, buffer, inputs); };
  return (problem.verified || inputs == Inputs::kFresh) && std::ranges::any_of(problem.arguments, varies);
}

bool varies_files(const Problem& problem) {
  return std::ranges::any_of(problem.arguments, [](const Argument& buffer) {
    return buffer.file && (buffer.may_vary() || buffer.second_file);
  });
}

Plan with_inputs(Plan plan, const Problem& problem, const Sizes& sizes, Inputs inputs) {
  if (inputs == Inputs::kUsual) return plan;
  const Scope scope = scope_of(sizes);
  for (BoundArgument& buffer : plan.arguments) {
    const Argument& spec = *buffer.spec;
    if (is_varied(problem, spec, inputs)) {
      if (spec.second_file) {
        buffer.file = spec.second_file->expand(scope);
      } else {
        buffer.inputs = inputs;
      }
    }
    if (spec.second_expected_file) buffer.expected_file = spec.second_expected_file->expand(scope);
    if (spec.is_output()) widen_tolerance(buffer, problem, inputs);
  }
  return plan;
}

}  // namespace tunefarm

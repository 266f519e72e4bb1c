#include "worker/runner/measure/audit.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "problem/inputs.h"

namespace tunefarm {
namespace {

// Returns whether the question counts none of the output's elements.
bool counts_none(const data::Question& question, const Expectation& output) {
  return !data::find_first(question, output.operands(), {0, output.output.count});
}

// Returns whether a run that left `contents` in the output would pass.
bool would_pass(const Expectation& output, const data::Elements& contents) {
  data::Question question = output.question(data::kNotTolerated);
  question.has_poison = 0;
  return !data::find_first(question, {contents, output.expected}, {0, output.output.count});
}

bool would_pass_zeros(const Expectation& output) {
  return counts_none(output.question(data::kFarFromZero), output);
}

bool is_all_zeros(const Expectation& output) {
  data::Question question = output.question(data::kWritten);
  question.least = 1;
  return counts_none(question, output);
}

bool has_no_number(const Expectation& output) {
  data::Question question = output.question(data::kWritten);
  question.most = question.format.largest_number;
  return counts_none(question, output);
}

bool is_all_finite(const Expectation& output) {
  if (!output.output.traits().is_floating_point) return true;
  data::Question question = output.question(data::kMagnitudes);
  question.least = question.format.largest_finite + 1;
  return !data::find_first(question, {.expected = output.expected}, {0, output.output.count});
}

bool has_untouched_end(const Expectation& output) {
  const ElementTraits& type = output.output.traits();
  const size_t count = output.output.count;
  return count > 0 && output.expected.at(count - 1, type) == output.initial.at(count - 1, type);
}

[[noreturn]] void refuse(const Argument& output, const std::string& cause, const char* remedy) {
  throw InputError(output.place,
                   fmt::format("{}, so the check could not fail. {}; if it is meant to be so, add "
                               "constant = [\"{}\"] to [verify]",
                               cause, remedy, output.name));
}

// Returns the outputs whose check is worth auditing.
std::vector<Expectation> audited_among(const std::vector<Expectation>& outputs) {
  std::vector<Expectation> audited;
  std::ranges::copy_if(outputs, std::back_inserter(audited), [](const Expectation& each) {
    return !each.output.spec->is_constant && each.output.count > 0;
  });
  return audited;
}

void require_a_change(const std::vector<Expectation>& outputs) {
  const auto is_unchanged = [](const Expectation& each) {
    return each.output.spec->is_input() && would_pass(each, each.initial);
  };
  const std::vector<Expectation> audited = audited_among(outputs);
  if (audited.empty() || !std::ranges::all_of(outputs, is_unchanged)) return;
  const Argument& first = *audited[0].output.spec;
  refuse(first, fmt::format("the expected '{}' equals what it held before", first.name),
         "Choose inputs and scalars with which the reference changes it");
}

// A few elements, such as one sum, may be near zero by chance. Returns whether the output has only a few, and
// zeros would fail on other inputs or at another of the sizes.
bool is_near_zero_by_chance(size_t index, const std::vector<Sizes>& sizes,
                            const ExpectationSource& expectations) {
  constexpr size_t kFewElements = 16;
  for (const Inputs inputs : {Inputs::kUsual, Inputs::kRedrawn}) {
    for (const Sizes& each : sizes) {
      for (const Expectation& output : expectations(each, inputs).value_or(std::vector<Expectation>())) {
        if (output.index != index) continue;
        if (each == sizes[0] && output.output.count > kFewElements) return false;
        if (!would_pass_zeros(output)) return true;
      }
    }
  }
  return false;
}

// An output may depend only on an input that cannot be varied, such as a file of indices. A constant fill is
// no such excuse, as the user can change it.
bool can_vary_all_data(const Problem& problem) {
  return has_inputs(problem, Inputs::kRedrawn) &&
         std::ranges::all_of(problem.arguments, [&](const Argument& buffer) {
           return !buffer.is_input() || buffer.fill == Fill::kConstant ||
                  is_varied(problem, buffer, Inputs::kRedrawn);
         });
}

// Returns the indices of the outputs that stay within their tolerance when the inputs change, at every size,
// or nothing if the reference ran on no other inputs. The other sizes come before the tuned one, as they are
// mostly smaller.
std::optional<std::set<size_t>> independent_outputs(const Problem& problem, const std::vector<Sizes>& sizes,
                                                    std::set<size_t> outputs,
                                                    const ExpectationSource& expectations) {
  std::vector<std::pair<Sizes, Inputs>> cases;
  for (const Sizes& each : sizes) cases.emplace(cases.begin(), each, Inputs::kRedrawn);
  if (has_inputs(problem, Inputs::kLarger)) cases.emplace_back(sizes[0], Inputs::kLarger);

  bool has_compared = false;
  for (const auto& [at, inputs] : cases) {
    if (outputs.empty()) break;
    const auto usual = expectations(at, Inputs::kUsual);
    const auto other = expectations(at, inputs);
    if (!usual || !other) continue;
    has_compared = true;
    for (size_t place = 0; place < usual->size(); ++place) {
      // The usual outputs are what a variant that ignores its inputs would give for the others.
      if (!would_pass((*other)[place], (*usual)[place].expected)) outputs.erase((*usual)[place].index);
    }
  }
  return has_compared ? std::optional(outputs) : std::nullopt;
}

}  // namespace

void require_something_expected(const std::vector<Expectation>& outputs) {
  for (const Expectation& output : outputs) {
    if (output.output.count == 0 || !has_no_number(output)) continue;
    throw InputError(
        output.output.spec->place,
        fmt::format("the expected '{}' holds no number in its {} elements, so nothing could be verified. A "
                    "\"write\" buffer starts poisoned; one that kernels add to must be \"readwrite\"",
                    output.output.spec->name, output.output.count));
  }
}

void require_check_can_fail(const Problem& problem, const std::vector<Sizes>& sizes,
                            const ExpectationSource& expectations) {
  const std::optional<std::vector<Expectation>> outputs = expectations(sizes.at(0), Inputs::kUsual);
  if (!outputs) return;
  require_something_expected(*outputs);
  require_a_change(*outputs);

  std::set<size_t> audited;
  std::set<size_t> all_zeros;
  std::map<size_t, std::string> near_zero;  // with their tolerances
  for (const Expectation& each : audited_among(*outputs)) {
    audited.insert(each.index);
    if (is_all_zeros(each)) {
      all_zeros.insert(each.index);
    } else if (would_pass_zeros(each)) {
      near_zero[each.index] = fmt::format("rtol {:g}, atol {:g}", each.output.rtol, each.atol);
    }
  }
  for (const auto& [index, tolerance] : near_zero) {
    if (is_near_zero_by_chance(index, sizes, expectations)) continue;
    const Argument& output = problem.arguments[index];
    refuse(output, fmt::format("the tolerance of '{}' ({}) would pass zeros", output.name, tolerance),
           "Lower it");
  }

  // Where the inputs cannot be varied, only an output of zeros is plainly one that ignores them.
  if (std::ranges::none_of(problem.arguments, &Argument::is_input)) return;
  std::optional<std::set<size_t>> independent;
  if (can_vary_all_data(problem)) independent = independent_outputs(problem, sizes, audited, expectations);
  for (const size_t index : independent.value_or(all_zeros)) {
    const Argument& output = problem.arguments[index];
    // A user's array keeps its zeros in their places, so indices and counts may rightly stay as they were.
    if (varies_files(problem) && !traits_of(output.type).is_floating_point && !all_zeros.contains(index))
      continue;
    refuse(output,
           fmt::format("the expected '{}' {}", output.name,
                       independent ? "does not depend on the inputs" : "is all zeros"),
           "Look at the inputs' fills and at the tolerance");
  }
}

bool has_new_gaps(const std::vector<Expectation>& outputs, const std::vector<Expectation>& usual) {
  for (size_t place = 0; place < outputs.size(); ++place) {
    if (!is_all_finite(outputs[place]) && is_all_finite(usual.at(place))) return true;
    const bool has_other_size = outputs[place].output.count != usual.at(place).output.count;
    if (has_other_size && has_untouched_end(outputs[place]) && !has_untouched_end(usual.at(place)))
      return true;
  }
  return false;
}

}  // namespace tunefarm

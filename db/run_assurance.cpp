#include "db/run_assurance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "common/invariant.h"
#include "common/text.h"
#include "problem/array_file.h"
#include "problem/plan.h"

namespace tunefarm {
namespace {

// Where outputs are checked in different ways, the weakest is named.
Assurance::Reference kind_of_reference(const Problem& problem) {
  using enum Assurance::Reference;
  if (!problem.verified) return kNone;
  if (problem.callbacks() != nullptr && problem.callbacks()->verifies) return kIndependent;
  const auto is_of_reference = [](const Argument& each) { return each.is_checked() && !each.expected_file; };
  if (!problem.module() && !problem.tensors() && std::ranges::none_of(problem.arguments, is_of_reference))
    return kFiles;
  return problem.is_own_reference() ? kSameKernel : kIndependent;
}

std::string element_text(const BoundArgument& input, WideNumber number) {
  return input.traits().is_floating_point ? fmt::format("{:.6g}", static_cast<double>(number))
                                          : fmt::format("{:.0f}", number);
}

// Returns the least and the greatest of the elements, as `load` reads them. A NaN compares as neither less
// nor greater, and so is left out.
template <class Load>
std::pair<WideNumber, WideNumber> range_by(const Load& load, std::string_view elements,
                                           size_t element_bytes) {
  using Number = decltype(load(elements.data()));
  Number least = INFINITY;
  Number greatest = -INFINITY;
  for (size_t at = 0; at < elements.size(); at += element_bytes) {
    const Number number = load(elements.data() + at);
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  return {least, greatest};
}

template <class Real>
Real real_at(const char* bytes) {
  Real number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// The processor's own reals are read without widening, which is many times as fast. The coordinator does
// nothing else meanwhile.
std::pair<WideNumber, WideNumber> range_of(std::string_view elements, const ElementTraits& traits) {
  if (traits.type == ElementType::kFloat32) return range_by(real_at<float>, elements, traits.bytes);
  if (traits.type == ElementType::kFloat64) return range_by(real_at<double>, elements, traits.bytes);
  return range_by(traits.load, elements, traits.bytes);
}

// Returns the file's name with its least and greatest value, or the name alone where it has no numbers.
std::string file_contents_text(const Problem& problem, const BoundArgument& input) {
  const std::string& path = input.file.value();
  const auto file = problem.files.entries().find(path);
  if (!problem.overrides.reads_data || file == problem.files.entries().end()) return path;
  if (path.ends_with(kFormulaEnding))
    return printable(std::string(trimmed(*file->second.contents))) + " at each index i";
  const ElementTraits& traits = input.traits();
  const std::string elements =
      ArrayFile{*file->second.contents, path, traits.type, input.count, input.spec->place}.elements();
  const auto [least, greatest] = range_of(elements, traits);
  if (least > greatest) return path;
  return fmt::format("{}, from {} to {}", path, element_text(input, least), element_text(input, greatest));
}

std::string input_contents_text(const Problem& problem, const BoundArgument& input) {
  const Argument& spec = *input.spec;
  if (spec.fill == Fill::kFile) return file_contents_text(problem, input);
  if (spec.fill == Fill::kPermutation) return "a permutation";
  if (spec.fill == Fill::kConstant) return "all " + element_text(input, input.low);
  std::string text = fmt::format("[{}, {})", element_text(input, input.low), element_text(input, input.high));
  if (spec.step) text += " in steps of " + element_text(input, input.step);
  if (spec.has_either_sign) text += " with either sign";
  return text;
}

std::optional<Sanitizing> sanitizing_in(const Problem& problem, const Descriptor& device, const RunLog& log,
                                        size_t trial) {
  if (is_sent_to_sanitizer(problem, device)) {
    const Sanitizing* logged = log.sanitizing_of(trial);
    return logged != nullptr ? std::optional(*logged) : std::nullopt;
  }
  if (problem.commands()) return Sanitizing{false, "there is no sanitizer for programs"};
  if (problem.module()) return Sanitizing{false, "a module's layouts have no code to sanitize"};
  if (!device.is_simulated()) return Sanitizing{false, "the problem is not verified"};
  if (!log.was_interpreted(trial)) return Sanitizing{false, "the simulated device could not interpret it"};
  return Sanitizing{true, "Oclgrind, as the simulated device"};
}

}  // namespace

bool is_sent_to_sanitizer(const Problem& problem, const Descriptor& device) {
  return (problem.kernel() || problem.tensors()) && problem.verified && !device.is_simulated() &&
         !device.is_replay();
}

Assurance assurance_of(const Problem& problem, const Descriptor& device, const Sizes& sizes,
                       const RunLog& log, const Config& winner) {
  const std::vector<RunLog::Standing> standings = log.standings();
  ensure(!standings.empty(), "only a run with a winner has an assurance");
  if (device.is_replay()) return {.sanitizing = Sanitizing{false, "a replay runs no code"}};
  const size_t trial = standings[0].trial;
  const double time_ms = standings[0].timing.time_ms;

  Assurance assurance{.reference = kind_of_reference(problem),
                      .sanitizing = sanitizing_in(problem, device, log, trial)};
  if (const TensorProgram::Call* call = problem.tensors() ? problem.tensors()->find_call(sizes) : nullptr) {
    assurance.inputs = call->inputs;
  } else if (!problem.module()) {
    const Plan plan = plan_variant(problem, sizes, winner, device);
    for (const BoundArgument& argument : plan.arguments) {
      if (argument.spec->is_input())
        assurance.inputs[argument.spec->name] = input_contents_text(problem, argument);
    }
  }

  const CheckRecord* check = log.check_of(trial);
  if (check == nullptr) return assurance;
  assurance.check = *check;
  if (log.is_below_floor(trial, time_ms)) {
    assurance.doubt = fmt::format(
        "it takes {:.4g} ms, but the device needs at least {:.4g} ms for {}. Check that `flops` and `bytes` "
        "are right, and that the inputs make it do that work, as random indices or counts may not",
        time_ms, check->floor->time_ms, check->floor->limit);
  }
  return assurance;
}

}  // namespace tunefarm

#include "runtime/arguments.h"

#include <fmt/format.h>

#include "common/names.h"

namespace tunefarm::runtime {
namespace {

// Returns whether any of the problem's launches uses the argument. The launches of all variants count, so
// that a call which works on one device works on all.
bool is_taken(const Problem& problem, size_t index) {
  return std::ranges::any_of(
      problem.launches(), [&](const Launch& launch) { return std::ranges::count(launch.uses, index) > 0; });
}

// It tries `likely` first, as most callers give the arguments in the problem's order.
size_t index_of_argument(const Problem& problem, const char* name, size_t likely) {
  if (name == nullptr) refuse("an argument has no name");
  if (likely < problem.arguments.size() && problem.arguments[likely].name == name) return likely;
  const auto found = std::ranges::find(problem.arguments, std::string_view(name), &Argument::name);
  if (found != problem.arguments.end()) return static_cast<size_t>(found - problem.arguments.begin());
  refuse(unknown_name("argument", name, names_of(problem.arguments)));
}

// Returns the number that was given for a scalar. Throws Error unless the argument's type can hold it.
WideNumber scalar_from(const tunefarm_argument& given, const BoundArgument& bound) {
  WideNumber number = 0;
  switch (given.kind) {
    case TUNEFARM_SIGNED:
      number = static_cast<WideNumber>(given.value.as_signed);
      break;
    case TUNEFARM_UNSIGNED:
      number = static_cast<WideNumber>(given.value.as_unsigned);
      break;
    case TUNEFARM_REAL:
      number = given.value.as_real;
      break;
    default:
      refuse(fmt::format("'{}' is a scalar, but was not given a number", given.name));
  }
  if (!bound.traits().holds(number)) {
    refuse(fmt::format("'{}' is {}, which cannot hold {}", given.name, bound.traits().name, number));
  }
  return number;
}

}  // namespace

bool is_own_scratch(const Argument& spec) {
  return spec.access == Access::kScratch && (spec.fill == Fill::kPoison || spec.fill == Fill::kConstant);
}

void check_room(size_t bytes, const BoundArgument& bound, const Sizes& sizes) {
  if (bytes >= bound.bytes()) return;
  refuse(fmt::format("the buffer '{}' has {} bytes, but needs {} at {}: {} of {}", bound.spec->name, bytes,
                     bound.bytes(), to_string(sizes), bound.count, bound.traits().name));
}

std::vector<Setting> settings_from(std::span<const tunefarm_argument> given, const Problem& problem,
                                   const Decision& decision, const TakeBuffer& take_buffer) {
  const std::vector<BoundArgument>& arguments = decision.plan.arguments;
  std::vector<Setting> settings(arguments.size());
  size_t next = 0;
  for (const tunefarm_argument& each : given) {
    const size_t index = index_of_argument(problem, each.name, next);
    next = index + 1;
    const BoundArgument& bound = arguments[index];
    Setting& setting = settings[index];
    if (setting.is_given) refuse(fmt::format("'{}' is given twice", each.name));
    if (bound.spec->access == Access::kLocal || is_own_scratch(*bound.spec)) {
      refuse(fmt::format("'{}' is a variant's working memory, which the library supplies", each.name));
    }
    if (!bound.spec->parts.empty())
      refuse(fmt::format("'{}' is made of other arguments; give those", each.name));
    setting =
        bound.spec->is_buffer() ? take_buffer(each, bound) : Setting{.scalar = scalar_from(each, bound)};
    setting.is_given = true;
  }

  // An omitted scalar gets the problem's value, unless it is required. A buffer may be omitted only if the
  // library supplies it or no launch uses it.
  for (size_t index = 0; index < arguments.size(); ++index) {
    const BoundArgument& bound = arguments[index];
    if (settings[index].is_given) continue;
    if (bound.spec->is_required) refuse(fmt::format("the scalar '{}' is missing", bound.spec->name));
    settings[index].scalar = bound.low;
    if (bound.spec->is_buffer() && !is_own_scratch(*bound.spec) && is_taken(problem, index)) {
      refuse(fmt::format("the buffer '{}' is missing: {} of {} at {}", bound.spec->name, bound.count,
                         bound.traits().name, to_string(decision.sizes)));
    }
  }
  return settings;
}

}  // namespace tunefarm::runtime

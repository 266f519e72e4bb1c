#include "runtime/arguments.h"

#include <fmt/core.h>

namespace tunefarm::runtime {
namespace {

// By any variant, so that a call which works on one device works on all.
bool is_taken(const Problem& problem, size_t index) {
  return std::ranges::any_of(problem.launches, [&](const Launch& launch) {
    return std::ranges::count(launch.arguments, index) > 0;
  });
}

size_t index_of_argument(const Problem& problem, const char* name) {
  if (name == nullptr) refuse("an argument has no name");
  const auto found = std::ranges::find(problem.arguments, std::string_view(name), &Argument::name);
  if (found != problem.arguments.end()) return static_cast<size_t>(found - problem.arguments.begin());
  std::vector<std::string> names;
  for (const Argument& spec : problem.arguments) names.push_back(spec.name);
  refuse(unknown_name("argument", name, names));
}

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

cl_mem buffer_from(const tunefarm_argument& given, const BoundArgument& bound, const Sizes& sizes,
                   cl_context context) {
  if (given.kind != TUNEFARM_BUFFER)
    refuse(fmt::format("'{}' is a buffer, but was not given one", given.name));
  cl_mem buffer = given.value.buffer;
  if (buffer == nullptr && bound.count == 0) return nullptr;  // OpenCL has no empty buffers
  if (buffer == nullptr) refuse(fmt::format("the buffer '{}' is null", given.name));
  const auto query = [&]<class Result>(Result, cl_mem_info what) {
    return opencl::info<Result>(opencl::api().clGetMemObjectInfo, buffer, what);
  };
  if (query(cl_context{}, CL_MEM_CONTEXT) != context) {
    refuse(fmt::format("the buffer '{}' is not of the queue's context", given.name));
  }
  if (const size_t bytes = query(size_t{}, CL_MEM_SIZE); bytes < bound.bytes()) {
    refuse(fmt::format("the buffer '{}' has {} bytes, but needs {} at {}: {} of {}", given.name, bytes,
                       bound.bytes(), to_string(sizes), bound.count, bound.traits().name));
  }
  // A variant may read back what it has written, as gemm does with its partial sums.
  const cl_mem_flags flags = query(cl_mem_flags{}, CL_MEM_FLAGS);
  if ((flags & CL_MEM_WRITE_ONLY) != 0) {
    refuse(fmt::format("the buffer '{}' is CL_MEM_WRITE_ONLY, but a variant may read it", given.name));
  }
  if ((flags & CL_MEM_READ_ONLY) != 0 && bound.spec->access != Access::kRead) {
    refuse(fmt::format("the buffer '{}' is CL_MEM_READ_ONLY, but is written", given.name));
  }
  return buffer;
}

}  // namespace

bool is_own_scratch(const Argument& spec) {
  return spec.access == Access::kScratch && (spec.fill == Fill::kPoison || spec.fill == Fill::kConstant);
}

std::vector<Setting> settings_from(std::span<const tunefarm_argument> given, const Problem& problem,
                                   const Decision& decision, cl_context context) {
  const std::vector<BoundArgument>& arguments = decision.plan.arguments;
  std::vector<Setting> settings(arguments.size());
  for (const tunefarm_argument& each : given) {
    const size_t index = index_of_argument(problem, each.name);
    const BoundArgument& bound = arguments[index];
    Setting& setting = settings[index];
    if (std::exchange(setting.is_given, true)) refuse(fmt::format("'{}' is given twice", each.name));
    if (bound.spec->access == Access::kLocal || is_own_scratch(*bound.spec)) {
      refuse(fmt::format("'{}' is a variant's working memory, which the library supplies", each.name));
    }
    if (bound.spec->is_buffer()) {
      setting.buffer = buffer_from(each, bound, decision.sizes, context);
    } else {
      setting.scalar = scalar_from(each, bound);
    }
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    const BoundArgument& bound = arguments[index];
    if (settings[index].is_given) continue;
    settings[index].scalar = bound.low;
    if (bound.spec->is_buffer() && !is_own_scratch(*bound.spec) && is_taken(problem, index)) {
      refuse(fmt::format("the buffer '{}' is missing: {} of {} at {}", bound.spec->name, bound.count,
                         bound.traits().name, to_string(decision.sizes)));
    }
  }
  return settings;
}

}  // namespace tunefarm::runtime

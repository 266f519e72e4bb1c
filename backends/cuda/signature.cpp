#include "backends/cuda/signature.h"

#include <fmt/format.h>

#include "backends/accelerator.h"
#include "common/text.h"

namespace tunefarm::cuda {
namespace {

// Returns the element type of a name such as "float4 const*" or "unsigned int", or null for a struct.
const ElementTraits* cuda_element(std::string_view type) {
  using enum ElementType;
  static const std::map<std::string_view, ElementType> own{{"__half", kHalf},
                                                           {"__half2", kHalf},
                                                           {"__nv_bfloat16", kBfloat16},
                                                           {"__nv_bfloat162", kBfloat16},
                                                           {"__nv_fp8_e4m3", kFloat8E4m3},
                                                           {"__nv_fp8_e5m2", kFloat8E5m2},
                                                           {"bool", kUint8}};
  std::string name;
  for (const std::string_view word : split(type.substr(0, type.find('*')), ' ')) {
    if (word != "const" && word != "volatile" && word != "signed" && word != "unsigned") name = word;
  }
  if (const auto found = own.find(name); found != own.end()) return &traits_of(found->second);
  name.erase(name.find_last_not_of("1234") + 1);
  return find_opencl_type(name);
}

// Returns whether the parameter accepts the argument: by size, and also by type where that is known.
bool takes(const Cubin::Parameter& parameter, const BoundArgument& given) {
  const Argument& spec = *given.spec;
  if (parameter.bytes != (spec.is_buffer() ? sizeof(void*) : given.bytes())) return false;
  if (parameter.type.empty()) return true;
  const std::string_view outer = std::string_view(parameter.type).substr(parameter.type.rfind('>') + 1);
  const bool is_pointer = outer.find('*') != std::string_view::npos;
  const ElementTraits* element = cuda_element(parameter.type);
  if (spec.is_buffer()) return is_pointer && (element == nullptr || may_point_at(*element, spec));
  if (is_pointer || element == nullptr || spec.access != Access::kScalar) return !is_pointer;
  return may_pass_as(*element, spec);
}

std::string kind_of(const BoundArgument& argument) {
  const Argument& spec = *argument.spec;
  if (spec.access == Access::kTensorMap) return "tensor map";
  if (spec.access == Access::kStruct) return fmt::format("struct of {} bytes", argument.bytes());
  return fmt::format("{} of {}", spec.is_buffer() ? "buffer" : "scalar", argument.traits().name);
}

}  // namespace

std::vector<size_t> parameters_of(const Plan& plan, const BoundLaunch& launch) {
  std::vector<size_t> passed = launch.spec->arguments;
  std::erase_if(passed, [&](size_t index) { return plan.arguments[index].spec->access == Access::kLocal; });
  return passed;
}

std::optional<std::string> why_arguments_misfit(const Plan& plan, const BoundLaunch& launch,
                                                const Cubin& cubin) {
  const std::string& name = launch.spec->kernel;
  const std::vector<Cubin::Parameter>& taken = cubin.kernels.at(name).parameters;
  const std::vector<size_t> passed = parameters_of(plan, launch);
  if (taken.size() != passed.size())
    return fmt::format("the kernel '{}' takes {} argument(s), but the list has {}", name, taken.size(),
                       passed.size());

  for (size_t position = 0; position < taken.size(); ++position) {
    const BoundArgument& given = plan.arguments[passed[position]];
    if (takes(taken[position], given)) continue;
    return fmt::format("argument {} of the kernel '{}' is '{}' of {} bytes, but '{}' is a {}", position + 1,
                       name, taken[position].type, taken[position].bytes, given.spec->name, kind_of(given));
  }

  for (const auto& [symbol, index] : launch.spec->constants) {
    const BoundArgument& given = plan.arguments[index];
    const size_t room = cubin.constants.at(symbol).bytes;
    if (given.spec->is_buffer() ? given.bytes() > room : given.bytes() != room) {
      return fmt::format("the constant '{}' has {} bytes, but '{}' has {}", symbol, room, given.spec->name,
                         given.bytes());
    }
  }
  return std::nullopt;
}

}  // namespace tunefarm::cuda

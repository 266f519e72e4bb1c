#include "runtime/describing.h"

#include <fmt/format.h>

#include "choice/answer_json.h"
#include "common/backend_traits.h"
#include "common/hardware/host.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "runtime/arguments.h"
#include "runtime/cuda_context_state.h"

namespace tunefarm::runtime {
namespace {

// Returns this machine's device of a name such as "cuda" or "opencl:1". Of OpenCL's, a GPU goes first.
Descriptor device_called(const std::string& name, const Catalog& catalog) {
  const std::vector<std::string_view> parts = split(name, ':');
  const std::optional<size_t> number = parts.size() == 2 ? parse_number<size_t>(parts[1]) : 0;
  if (!number || parts.size() > 2 || (parts[0] != cuda::kBackend && parts[0] != "opencl"))
    refuse(fmt::format(
        "the device '{}' is none of cuda, cuda:N, opencl and opencl:N; name another by its model", name));

  std::vector<Descriptor> devices;
  if (parts[0] == cuda::kBackend) {
    for (const cuda::Gpu& gpu : cuda::Gpu::all()) devices.push_back(describe_for(gpu, catalog));
  } else {
    for (cl_device_id device : opencl::list_devices()) devices.push_back(opencl::describe(device));
  }
  if (parts.size() == 1)
    std::stable_partition(devices.begin(), devices.end(),
                          [](const Descriptor& each) { return each.type == "gpu"; });
  if (*number >= devices.size())
    throw Error(TUNEFARM_DEVICE_ERROR, fmt::format("this machine has no device '{}'", name));
  return devices[*number];
}

Question question_in(const Json& asked, const Catalog& catalog) {
  const auto text = [&](const char* key) { return asked.value(key, ""); };
  Question question{.is_described = true};
  for (const auto& [name, size] : member(asked, "sizes").items()) {
    if (!member(asked, "sizes").is_object() || !size.is_number_unsigned() || size.get<uint64_t>() > INT64_MAX)
      refuse(fmt::format("sizes are whole numbers from 0 on, by their names, not {}", dump(asked["sizes"])));
    question.size_changes[name] = size.get<int64_t>();
  }
  if (asked.contains("device") && (asked.contains("model") || asked.contains("vendor")))
    refuse("name a device of this machine, or describe one, but not both");
  const bool has_kernels = catalog.problem && catalog.problem->kernel() != nullptr;
  if (asked.contains("device") || (has_kernels && !asked.contains("vendor") && !asked.contains("model"))) {
    question.is_described = false;
    question.device = device_called(
        asked.contains("device") ? lower_case(text("device")) : catalog.problem->backend(), catalog);
  } else if (asked.contains("vendor")) {
    question.device = {vendor_called(text("vendor")), type_called(text("type")),
                       lower_case(text("generation")), text("model")};
  } else {
    question.device = asked.contains("model") ? identify_by_name(text("model")) : hardware::describe_host();
  }
  return question;
}

}  // namespace

Json interface_of(const Problem& problem, const Sizes& sizes) {
  if (problem.kernel() == nullptr)
    refuse(fmt::format("'{}' has no kernel that the library could launch", problem.name));
  const Scope scope = scope_of(sizes, {}, Scope());
  Json arguments = Json::array();
  for (const Argument& spec : problem.arguments) {
    const bool is_scalar = spec.access == Access::kScalar;
    if (!is_scalar && (!spec.is_buffer() || is_own_scratch(spec))) continue;
    // The generator begins the names of its own scalars with an underscore.
    if (is_scalar && !spec.is_required && spec.name.starts_with('_')) continue;
    const char* use = is_scalar ? "scalar" : spec.access == Access::kRead ? "read" : "written";
    Json& argument =
        arguments.emplace_back(Json{{"name", spec.name}, {"type", traits_of(spec.type).name}, {"use", use}});
    if (is_scalar) argument["required"] = spec.is_required;
    if (spec.is_shared()) argument["count"] = spec.count.whole_number(scope, 0);
  }
  return {{"name", problem.name},
          {"backend", problem.backend()},
          {"sizes", json_of(sizes)},
          {"arguments", arguments}};
}

Json best_in(const Catalog& catalog, const Json& question) {
  const Question asked = question_in(question, catalog);
  if (const std::optional<std::string> misfit = why_never_on(catalog, asked.device))
    throw Error(TUNEFARM_NO_VARIANT, *misfit);
  const Choice choice = choose(catalog, asked);
  if (!choice.answer) {
    throw Error(TUNEFARM_NO_VARIANT,
                fmt::format("no configuration of '{}' is known for {} at {}", catalog.name,
                            choice.device.label(), to_string(choice.sizes)));
  }
  return answer_json(catalog, choice, false);
}

}  // namespace tunefarm::runtime

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "backends/opencl/opencl.h"
#include "common/text.h"

namespace tunefarm::opencl {
namespace {

// Returns the kernel's parameter at a position, or nothing if the driver does not report it. Its type is
// named as in the user's source, without `name_suffix`.
std::optional<Parameter> parameter_of(cl_kernel kernel, cl_uint position, const std::string& name_suffix) {
  const auto query = [&]<class Result>(Result, cl_kernel_arg_info what) {
    return info<Result>(api().clGetKernelArgInfo, kernel, position, what);
  };
  const cl_uint space = query(cl_uint{}, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (space == 0) return std::nullopt;
  std::string type = query(std::string(), CL_KERNEL_ARG_TYPE_NAME);
  if (const size_t at = type.rfind(name_suffix); at != std::string::npos) type.erase(at, name_suffix.size());
  return Parameter{query(std::string(), CL_KERNEL_ARG_NAME), type, space == CL_KERNEL_ARG_ADDRESS_PRIVATE,
                   space == CL_KERNEL_ARG_ADDRESS_LOCAL};
}

uint64_t group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what) {
  return info<uint64_t>(api().clGetKernelWorkGroupInfo, kernel, device, what);
}

uint64_t group_size_of(const BoundLaunch& launch) {
  return std::accumulate(launch.local.begin(), launch.local.end(), uint64_t{1}, std::multiplies());
}

void check_group_size(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device,
                      const DeviceLimits& limits) {
  if (!exceeds_stated_group_size(kernel, launch, device)) return;
  const uint64_t group = group_size_of(launch);
  const bool fits_device = group <= static_cast<uint64_t>(limits.max_group_size);
  // NVIDIA's driver states 256 for every kernel, and launches as many work-items as have registers.
  if (fits_device && is_nvidia(device)) return;

  std::string evidence =
      fmt::format("'{}' has work-groups of {}; as compiled, it allows {}", launch.spec->kernel, group,
                  group_info(kernel, device, CL_KERNEL_WORK_GROUP_SIZE));
  if (fits_device && is_amd(device))
    evidence += ". On AMD, larger ones need the attribute reqd_work_group_size";
  throw VariantFailure(Status::kOverLimits, evidence);
}

[[noreturn]] void refuse_at(const BoundLaunch& launch, size_t position, const std::string& cause) {
  throw VariantFailure(misfit(launch.index, fmt::format("argument {} of the kernel '{}' {}", position + 1,
                                                        launch.spec->kernel, cause)));
}

}  // namespace

void check_count_of_arguments(const BoundLaunch& launch, size_t taken) {
  const Launch& spec = *launch.spec;
  if (taken == spec.arguments.size()) return;
  throw VariantFailure(
      misfit(launch.index, fmt::format("the kernel '{}' takes {} argument(s), but the list has {}",
                                       spec.kernel, taken, spec.arguments.size())));
}

void check_argument(const BoundLaunch& launch, size_t position, const Parameter& parameter,
                    const Argument& given, Typedefs* typedefs) {
  const ElementTraits* built_in = element_of(parameter.type);
  Typedefs::Elements taken;
  if (built_in != nullptr) {
    taken = {built_in};
  } else if (typedefs != nullptr) {
    taken = typedefs->elements_of(parameter.type);
  }
  const bool kind_fits = parameter.is_scalar == (given.access == Access::kScalar) &&
                         parameter.is_local == (given.access == Access::kLocal);
  const auto type_fits = [&](const ElementTraits* element) {
    return parameter.is_scalar ? may_pass_as(*element, given) : may_point_at(*element, given);
  };
  if (kind_fits && (taken.empty() || std::ranges::any_of(taken, type_fits))) return;

  const char* kind =
      given.is_buffer() ? "buffer" : (given.access == Access::kLocal ? "local array" : "scalar");
  const bool is_typedef = built_in == nullptr && taken.size() == 1;
  refuse_at(launch, position,
            fmt::format("is '{}{} {}'{}, but '{}' is a {} of {}", parameter.is_local ? "__local " : "",
                        parameter.type, parameter.name,
                        is_typedef ? fmt::format(" ({}, by a typedef)", taken[0]->opencl_name) : "",
                        given.name, kind, traits_of(given.type).name));
}

void refuse_argument(const BoundLaunch& launch, size_t position, const Argument& given) {
  refuse_at(launch, position,
            fmt::format("does not take '{}', which is {}", given.name, traits_of(given.type).name));
}

cl_int set_argument(cl_kernel kernel, cl_uint position, const BoundArgument& argument, cl_mem buffer,
                    WideNumber number) {
  if (argument.spec->is_buffer()) return api().clSetKernelArg(kernel, position, sizeof(cl_mem), &buffer);
  if (argument.spec->access == Access::kLocal) {
    return api().clSetKernelArg(kernel, position, std::max(argument.bytes(), argument.traits().bytes),
                                nullptr);
  }
  std::array<char, kMaxLanes * sizeof(int64_t)> scalar;
  argument.store_scalar(number, scalar.data());
  return api().clSetKernelArg(kernel, position, argument.bytes(), scalar.data());
}

Owned<cl_kernel> bind_kernel(cl_program program, const Plan& plan, const BoundLaunch& launch,
                             const std::vector<cl_mem>& buffers, const std::string& name_suffix,
                             Typedefs* typedefs) {
  const Launch& spec = *launch.spec;
  cl_int code = CL_SUCCESS;
  Owned<cl_kernel> kernel(api().clCreateKernel(program, (spec.kernel + name_suffix).c_str(), &code));
  // PoCL renames a kernel that is called like a built-in function, such as dot.
  if (code == CL_INVALID_KERNEL_NAME && name_suffix.empty()) {
    kernel.reset(api().clCreateKernel(program, ("_cl_" + spec.kernel).c_str(), &code));
  }
  if (code == CL_INVALID_KERNEL_NAME) {
    const auto names =
        info<std::string>(api().clGetProgramInfo, program, cl_program_info{CL_PROGRAM_KERNEL_NAMES});
    std::vector<std::string> known;
    for (const std::string_view name : split(names, ';')) {
      if (!name.empty()) known.emplace_back(name);
    }
    throw VariantFailure(misfit(launch.index, unknown_name("kernel", spec.kernel, known)));
  }
  check(code, "creating the kernel " + spec.kernel);

  const auto taken = info<cl_uint>(api().clGetKernelInfo, kernel.get(), cl_kernel_info{CL_KERNEL_NUM_ARGS});
  check_count_of_arguments(launch, taken);
  for (cl_uint position = 0; position < taken; ++position) {
    const size_t index = spec.arguments[position];
    const BoundArgument& argument = plan.arguments[index];
    if (const std::optional<Parameter> parameter = parameter_of(kernel.get(), position, name_suffix))
      check_argument(launch, position, *parameter, *argument.spec, typedefs);
    if (set_argument(kernel.get(), position, argument, buffers[index], argument.low) != CL_SUCCESS)
      refuse_argument(launch, position, *argument.spec);
  }
  return kernel;
}

Sizes resources_used_by(cl_kernel kernel, cl_device_id device) {
  return {{"shared_bytes", group_info(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE)},
          {"stack_bytes", group_info(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE)}};
}

bool exceeds_stated_group_size(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device) {
  return group_size_of(launch) > group_info(kernel, device, CL_KERNEL_WORK_GROUP_SIZE);
}

void check_limits(cl_kernel kernel, const BoundLaunch& launch, cl_device_id device,
                  const DeviceLimits& limits) {
  const uint64_t local_bytes = group_info(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE);
  if (local_bytes > static_cast<uint64_t>(limits.local_memory)) {
    throw VariantFailure(Status::kOverLimits,
                         fmt::format("'{}' needs {} bytes of local memory; the device has {}",
                                     launch.spec->kernel, local_bytes, limits.local_memory));
  }
  check_group_size(kernel, launch, device, limits);
}

}  // namespace tunefarm::opencl

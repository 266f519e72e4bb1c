#include <fmt/core.h>

#include "common/hash.h"
#include "common/launch/opencl.h"

namespace tunefarm::opencl {

std::string build_options(const Plan& plan) { return plan.options + " -cl-kernel-arg-info"; }

std::string program_key(const Plan& plan) {
  return Hasher().add(plan.source->hash).add(plan.macros).add(build_options(plan)).hex();
}

Owned<cl_program> build_program(cl_context context, cl_device_id device, const Plan& plan) {
  const std::string source = plan.macros + plan.source->text;
  const char* text = source.c_str();
  cl_int code = CL_SUCCESS;
  Owned<cl_program> program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &code));
  check(code, "creating a program");
  code = api().clBuildProgram(program.get(), 1, &device, build_options(plan).c_str(), nullptr, nullptr);
  if (code != CL_SUCCESS) {
    const auto log = info<std::string>(api().clGetProgramBuildInfo, program.get(), device,
                                       cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    if (code == CL_BUILD_PROGRAM_FAILURE && !log.empty()) throw VariantFailure(Status::kCompileError, log);
    check(code, fmt::format("{}building with the options \"{}\"", log, plan.options), Status::kCompileError);
  }
  return program;
}

}  // namespace tunefarm::opencl

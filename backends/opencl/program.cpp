#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backends/opencl/opencl.h"
#include "common/hash.h"

namespace tunefarm::opencl {
namespace {

std::string build_options(const Plan& plan) { return plan.options + " -cl-kernel-arg-info"; }

// Returns the failure that a build's log tells of. GPUs' compilers refuse a kernel with too much local
// memory, which is a limit of the device and no error in the source.
VariantFailure failure_of_build(const std::string& log) {
  const auto says = [&](const char* words) { return log.find(words) != std::string::npos; };
  const bool nvidia_refuses = says("uses too much shared data");
  const bool amd_refuses =
      (says("local memory (") && says(") exceeds limit")) || says("local memory limit exceeded");
  if (nvidia_refuses || amd_refuses)
    return {Status::kOverLimits, "it needs more local memory than the device has\n" + log};
  return {Status::kCompileError, log};
}

}  // namespace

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
    if (code == CL_BUILD_PROGRAM_FAILURE && !log.empty()) throw failure_of_build(log);
    check(code, fmt::format("{}building with the options \"{}\"", log, plan.options), Status::kCompileError);
  }
  return program;
}

std::string binary_key(cl_device_id device, const Plan& plan) {
  Hasher hasher;
  hasher.add("tunefarm binary 1").add(program_key(plan));
  const Descriptor descriptor = describe(device);
  hasher.add(descriptor.device_class()).add(descriptor.label());
  hasher.add(device_info<std::string>(device, CL_DEVICE_NAME));
  // PoCL reports its LLVM version only in the platform's version.
  hasher.add(platform_text(device, CL_PLATFORM_VERSION));
  for (const char* variable : {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    const char* options = std::getenv(variable);
    hasher.add(options == nullptr ? "" : options);
  }
  return hasher.hex();
}

Owned<cl_program> program_from(const std::string& binary, cl_context context, cl_device_id device,
                               const Plan& plan) {
  if (binary.empty()) return nullptr;
  const size_t bytes = binary.size();
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      api().clCreateProgramWithBinary(context, 1, &device, &bytes, &start, nullptr, nullptr));
  if (program && api().clBuildProgram(program.get(), 1, &device, build_options(plan).c_str(), nullptr,
                                      nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return program;
}

// The program has a slot for each device of its context, but was built for only one.
std::optional<std::string> binary_of(cl_program program) {
  size_t bytes = 0;
  if (api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, nullptr, &bytes) != CL_SUCCESS)
    return std::nullopt;
  std::vector<size_t> sizes(bytes / sizeof(size_t));
  if (api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, bytes, sizes.data(), nullptr) != CL_SUCCESS ||
      std::ranges::count(sizes, 0) + 1 != std::ssize(sizes)) {
    return std::nullopt;
  }
  const auto built = std::ranges::max_element(sizes);
  std::string binary(*built, '\0');
  std::vector<char*> places(sizes.size());
  places[static_cast<size_t>(built - sizes.begin())] = binary.data();
  const cl_int code = api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                                             places.data(), nullptr);
  return code == CL_SUCCESS ? std::optional(std::move(binary)) : std::nullopt;
}

}  // namespace tunefarm::opencl

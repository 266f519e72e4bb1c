#include "runtime/binary_cache.h"

#include <algorithm>
#include <cstdlib>

#include "common/hash.h"
#include "common/launch/binary_files.h"

namespace tunefarm::runtime {
namespace {

using opencl::api;
using opencl::info;
using opencl::Owned;

constexpr std::string_view kCacheFormat = "tunefarm binary 1";

std::string binary_key(cl_device_id device, const Plan& plan) {
  Hasher hasher;
  hasher.add(kCacheFormat).add(opencl::program_key(plan));
  const Descriptor descriptor = opencl::describe(device);
  hasher.add(descriptor.device_class()).add(descriptor.label());
  hasher.add(info<std::string>(api().clGetDeviceInfo, device, cl_device_info{CL_DEVICE_NAME}));
  // PoCL names its LLVM only here.
  auto* platform = info<cl_platform_id>(api().clGetDeviceInfo, device, cl_device_info{CL_DEVICE_PLATFORM});
  hasher.add(info<std::string>(api().clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_VERSION}));
  for (const char* variable : {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    const char* options = std::getenv(variable);
    hasher.add(options == nullptr ? "" : options);
  }
  return hasher.hex();
}

// Null where the driver refuses it.
Owned<cl_program> program_from(const std::string& binary, cl_context context, cl_device_id device,
                               const Plan& plan) {
  if (binary.empty()) return nullptr;
  const size_t bytes = binary.size();
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      api().clCreateProgramWithBinary(context, 1, &device, &bytes, &start, nullptr, nullptr));
  if (program && api().clBuildProgram(program.get(), 1, &device, opencl::build_options(plan).c_str(), nullptr,
                                      nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return program;
}

// The program has a place for each device of its context, but was built for one. Empty where the driver does
// not give that one alone.
std::string binary_of(cl_program program) {
  size_t bytes = 0;
  if (api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, nullptr, &bytes) != CL_SUCCESS) return "";
  std::vector<size_t> sizes(bytes / sizeof(size_t));
  if (api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, bytes, sizes.data(), nullptr) != CL_SUCCESS ||
      std::ranges::count(sizes, 0) + 1 != std::ssize(sizes)) {
    return "";
  }
  const auto built = std::ranges::max_element(sizes);
  std::string binary(*built, '\0');
  std::vector<char*> places(sizes.size());
  places[static_cast<size_t>(built - sizes.begin())] = binary.data();
  const cl_int code = api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                                             places.data(), nullptr);
  return code == CL_SUCCESS ? binary : "";
}

}  // namespace

std::filesystem::path cache_folder() {
  if (const char* named = secure_getenv("TUNEFARM_CACHE_DIR")) return named;
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "tunefarm/kernels"}, {"HOME", ".cache/tunefarm/kernels"}}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && *base == '/') return std::filesystem::path(base) / below;
  }
  return {};
}

Owned<cl_program> build_through_cache(cl_context context, cl_device_id device, const Plan& plan) {
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return opencl::build_program(context, device, plan);
  const std::filesystem::path file = folder / binary_key(device, plan);
  if (Owned<cl_program> cached = program_from(read_binary(file), context, device, plan)) return cached;
  Owned<cl_program> program = opencl::build_program(context, device, plan);
  write_binary(file, binary_of(program.get()));
  return program;
}

}  // namespace tunefarm::runtime

#include "runtime/binary_cache.h"

#include <cstdlib>

#include "backends/binary_files.h"

namespace tunefarm::runtime {

std::optional<std::filesystem::path> cache_folder() {
  if (const char* named = secure_getenv("TUNEFARM_CACHE_DIR")) {
    if (*named == '\0') return std::nullopt;
    return named;
  }
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "tunefarm/kernels"}, {"HOME", ".cache/tunefarm/kernels"}}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && *base == '/') return std::filesystem::path(base) / below;
  }
  return std::nullopt;
}

opencl::Owned<cl_program> build_through_cache(cl_context context, cl_device_id device, const Plan& plan) {
  const std::optional<std::filesystem::path> folder = cache_folder();
  if (!folder) return opencl::build_program(context, device, plan);
  const std::filesystem::path file = *folder / opencl::binary_key(device, plan);
  if (const std::optional<std::string> binary = read_binary(file)) {
    if (opencl::Owned<cl_program> cached = opencl::program_from(*binary, context, device, plan))
      return cached;
  }
  opencl::Owned<cl_program> program = opencl::build_program(context, device, plan);
  if (const std::optional<std::string> binary = opencl::binary_of(program.get())) write_binary(file, *binary);
  return program;
}

}  // namespace tunefarm::runtime

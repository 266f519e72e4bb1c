#include "backends/opencl/api.h"

#include <fmt/format.h>

#include <map>

#include "backends/accelerator.h"
#include "backends/library.h"

namespace tunefarm::opencl {

const Api& api() {
  static const Api loaded = [] {
    const Library library("libOpenCL.so.1");
    if (!library) throw std::runtime_error(library.trouble());
    Api calls{};
#define TUNEFARM_LOAD(name) library.require(calls.name, #name);
    TUNEFARM_OPENCL_CALLS(TUNEFARM_LOAD)
#undef TUNEFARM_LOAD
    return calls;
  }();
  return loaded;
}

void check(cl_int code, std::string_view action, Status status) {
  if (code == CL_SUCCESS) return;
    // clang-format off
#define TUNEFARM_NAMED(error) {error, #error}
  static const std::map<cl_int, const char*> names{
      TUNEFARM_NAMED(CL_DEVICE_NOT_AVAILABLE), TUNEFARM_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      TUNEFARM_NAMED(CL_OUT_OF_RESOURCES), TUNEFARM_NAMED(CL_OUT_OF_HOST_MEMORY),
      TUNEFARM_NAMED(CL_BUILD_PROGRAM_FAILURE), TUNEFARM_NAMED(CL_INVALID_VALUE),
      TUNEFARM_NAMED(CL_INVALID_COMMAND_QUEUE), TUNEFARM_NAMED(CL_INVALID_BUILD_OPTIONS),
      TUNEFARM_NAMED(CL_INVALID_ARG_VALUE), TUNEFARM_NAMED(CL_INVALID_ARG_SIZE),
      TUNEFARM_NAMED(CL_INVALID_KERNEL_ARGS), TUNEFARM_NAMED(CL_INVALID_WORK_GROUP_SIZE),
      TUNEFARM_NAMED(CL_INVALID_WORK_ITEM_SIZE), TUNEFARM_NAMED(CL_INVALID_BUFFER_SIZE),
      TUNEFARM_NAMED(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef TUNEFARM_NAMED
  // clang-format on
  const auto name = names.find(code);
  const bool lacks_memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  throw VariantFailure(
      failure(code == CL_MEM_OBJECT_ALLOCATION_FAILURE ? Status::kOverLimits : status,
              fmt::format("{}: {} ({})", action, name != names.end() ? name->second : "OpenCL error", code)),
      /*is_machine_bound=*/lacks_memory);
}

}  // namespace tunefarm::opencl

#include "common/backend_traits.h"

#include <algorithm>

#include "common/invariant.h"
#include "common/text.h"

namespace tunefarm {
namespace {

std::vector<BackendTraits>& table_of_traits() {
  using enum Capability;
  // It is never destroyed, as an application may ask for a kernel while its process ends.
  static auto& table = *new std::vector<BackendTraits>{
      {.name = "opencl",
       .title = "OpenCL",
       .source_ending = ".cl",
       .capabilities = {kSimulation, kCHeader},
       .variants_built_along = 3,
       .setup_advice =
           "install ocl-icd-libopencl1, and your GPU's OpenCL driver or pocl-opencl-icd; `clinfo` "
           "should list the device. For a GPU, be in the groups video and render; for PoCL, keep "
           "--data-dir off noexec mounts"},
      {.name = "cuda",
       .title = "CUDA",
       .source_ending = ".cu",
       .capabilities = {kCppKernels, kCompositeArguments, kFloat8, kLaunchAttributes, kSharedMemoryAtLaunch,
                        kInlinePtx},
       .metrics = {"watts"},
       .vendor = "nvidia",
       .its_gpus = "an NVIDIA GPU",
       .uuid_prefix = "GPU-",
       .visible_devices_variable = "CUDA_VISIBLE_DEVICES",
       .default_architecture = "sm_90",
       .toolkit_headers = {"cuda", "cub/", "cooperative_groups", "mma.h", "device_launch_parameters.h",
                           "vector_types.h", "cublas", "cudnn", "cufft", "curand", "cusparse", "math.h",
                           "stdio.h", "stdlib.h"},
       .setup_advice =
           "for an NVIDIA GPU, install its driver, so that `nvidia-smi` works, and NVRTC of a CUDA "
           "toolkit; TUNEFARM_NVRTC names a libnvrtc.so elsewhere"},
      {.name = "hip",
       .title = "HIP",
       .vendor = "amd",
       .its_gpus = "an AMD GPU",
       .uuid_prefix = "GPU-",
       .visible_devices_variable = "HIP_VISIBLE_DEVICES",
       .setup_advice =
           "for programs on an AMD GPU, install ROCm 6 or later or PyTorch's build for it, and be in the "
           "groups video and render; TUNEFARM_HIP names a libamdhip64.so elsewhere"}};
  return table;
}

template <class Predicate>
const BackendTraits* first_backend(const Predicate& predicate) {
  const auto found = std::ranges::find_if(backend_traits(), predicate);
  return found == backend_traits().end() ? nullptr : &*found;
}

}  // namespace

const std::vector<BackendTraits>& backend_traits() { return table_of_traits(); }

const BackendTraits& default_backend() { return backend_traits().front(); }

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const BackendTraits& traits : backend_traits()) names.push_back(traits.name);
  return names;
}

const BackendTraits* find_backend_traits(std::string_view name) {
  return first_backend([&](const BackendTraits& traits) { return traits.name == name; });
}

bool backend_has(std::string_view name, Capability capability) {
  const BackendTraits* traits = find_backend_traits(name);
  return traits != nullptr && traits->has(capability);
}

const BackendTraits& backend_with(Capability capability) {
  const BackendTraits* found =
      first_backend([&](const BackendTraits& traits) { return traits.has(capability); });
  ensure(found != nullptr, "some back end has each capability");
  return *found;
}

const BackendTraits& backend_of_source(const std::string& path) {
  const std::string name = lower_case(path);
  const BackendTraits* found = first_backend([&](const BackendTraits& traits) {
    // A header has an "h" more, as in .cuh.
    const std::string& ending = traits.source_ending;
    return !ending.empty() && (name.ends_with(ending) || name.ends_with(ending + "h"));
  });
  return found != nullptr ? *found : default_backend();
}

std::vector<std::string> kernel_languages() {
  std::vector<std::string> names;
  for (const BackendTraits& traits : backend_traits()) {
    if (!traits.source_ending.empty()) names.push_back(traits.name);
  }
  return names;
}

void add_backend_traits(BackendTraits traits) {
  ensure(find_backend_traits(traits.name) == nullptr, "back ends have different names");
  table_of_traits().push_back(std::move(traits));
}

}  // namespace tunefarm

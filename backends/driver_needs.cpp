#include "backends/driver_needs.h"

#include <dlfcn.h>

#include <cstdlib>
#include <span>

#include "backends/cuda/toolkit.h"
#include "common/text.h"

namespace tunefarm {
namespace {

// Returns the folders in which the loader looks for this program's libraries. The program names some itself,
// such as those of NVIDIA's wheels beside our own.
std::vector<std::filesystem::path> library_folders() {
  std::vector<std::filesystem::path> folders = paths_in_variable("LD_LIBRARY_PATH");
  void* program = dlopen(nullptr, RTLD_NOW);
  Dl_serinfo sizes{};
  dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes);
  // The first element has the sizes, and the others are room for the list that follows them.
  std::vector<Dl_serinfo> search(sizes.dls_size / sizeof sizes + 1, sizes);
  dlinfo(program, RTLD_DI_SERINFO, search.data());
  for (const Dl_serpath& folder : std::span(&search[0].dls_serpath[0], sizes.dls_cnt)) {
    if (*folder.dls_name == '/') folders.emplace_back(folder.dls_name);
  }
  return folders;
}

// Returns the folders of each NVRTC that a runner may load, and of its headers. Those lie beside the file
// itself, and not beside a link to it.
std::vector<std::filesystem::path> nvrtc_folders() {
  std::vector<std::filesystem::path> libraries;
  for (const std::filesystem::path name : cuda::nvrtc_libraries()) {
    if (name.has_parent_path()) {
      libraries.push_back(name);
      continue;
    }
    for (const std::filesystem::path& folder : library_folders()) libraries.push_back(folder / name);
  }

  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::path& library : libraries) {
    std::error_code absent;
    const std::filesystem::path folder = std::filesystem::canonical(library, absent).parent_path();
    if (absent) continue;
    folders.push_back(folder);
    std::ranges::move(cuda::include_folders_beside(folder), std::back_inserter(folders));
  }
  return folders;
}

}  // namespace

std::vector<std::filesystem::path> paths_in_variable(const char* variable) {
  std::vector<std::filesystem::path> paths;
  const char* value = std::getenv(variable);
  for (const std::string_view each : split(value != nullptr ? value : "", ':')) {
    if (each.starts_with('/')) paths.emplace_back(each);
  }
  return paths;
}

std::vector<std::string> driver_variables() {
  return {"CUDA_*",
          "NVIDIA_*",
          "__NV_*",
          "CONDA_PREFIX",
          "VIRTUAL_ENV",
          "TUNEFARM_NVRTC",
          "TUNEFARM_COMPUTE_SANITIZER",
          "OCL_ICD_*",
          "OPENCL_*",
          "POCL_*",
          "RUSTICL_*",
          "OCLGRIND_*",
          "AMD_*",
          "GPU_*",
          "HIP_*",
          "HSA_*",
          "ROCM_*",
          "ROCR_*",
          "ZE_*",
          "ONEAPI_*"};
}

std::vector<std::filesystem::path> driver_files() {
  std::vector<std::filesystem::path> files{"/run/opengl-driver", "/run/nvidia/driver", "/proc/driver"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "ROCM_PATH", "HIP_PATH",
                               "ONEAPI_ROOT", "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"})
    std::ranges::move(paths_in_variable(variable), std::back_inserter(files));
  // A library or a tool needs the files beside it.
  for (const char* variable :
       {"OCL_ICD_FILENAMES", "OPENCL_LAYERS", "TUNEFARM_COMPUTE_SANITIZER", "TUNEFARM_NVRTC"}) {
    for (const std::filesystem::path& file : paths_in_variable(variable)) files.push_back(file.parent_path());
  }
  // conda's drivers need the rest of their environment.
  for (const std::filesystem::path& folder : library_folders()) {
    std::error_code unreadable;
    files.push_back(exists(folder / "../conda-meta", unreadable) ? folder / ".." : folder);
  }
  std::ranges::move(nvrtc_folders(), std::back_inserter(files));
  return files;
}

bool keeps_kernels_off_the_host(const std::string& backend) { return backend == "cuda"; }

}  // namespace tunefarm

#include "backends/cuda/nvrtc.h"

#include <fmt/format.h>

#include <cstdlib>

#include "backends/library.h"

namespace tunefarm::cuda {

using Path = std::filesystem::path;

std::vector<Path> toolkit_folders() {
  std::vector<Path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const char* folder = secure_getenv(variable);
    if (folder != nullptr && *folder == '/') folders.emplace_back(folder);
  }
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

namespace {

std::vector<std::string> candidate_libraries() {
  if (const char* named = secure_getenv("TUNEFARM_NVRTC"); named != nullptr && *named != '\0') return {named};
  return toolkit_libraries("libnvrtc.so");
}

// Returns the toolkit's include folder, if it has one. It tries the layouts of NVIDIA, conda, Debian and pip.
std::optional<std::string> headers_beside(const Path& libraries) {
  std::vector<Path> folders{libraries / "../include", libraries / "../../include",
                            libraries / "../../cuda_runtime/include"};
  for (const Path& toolkit : toolkit_folders()) folders.push_back(toolkit / "include");
  std::error_code unreadable;
  for (const Path& folder : folders) {
    if (std::filesystem::exists(folder / "cuda_fp16.h", unreadable))
      return folder.lexically_normal().string();
  }
  return std::nullopt;
}

// Returns the newest architecture that this NVRTC can compile for and the GPU can run, or nothing. A
// cubin runs on the later GPUs of its major version, but only one made for the exact GPU, with the suffix
// "a", has all its instructions, such as wgmma.
std::optional<std::string> best_architecture(const Library& library, int capability) {
  constexpr int kFirstWithOwnFeatures = 90;
  Nvrtc::Result (*count_all)(int*) = nullptr;
  Nvrtc::Result (*list_all)(int*) = nullptr;
  library.require(count_all, "nvrtcGetNumSupportedArchs");
  library.require(list_all, "nvrtcGetSupportedArchs");
  int count = 0;
  count_all(&count);
  std::vector<int> known(static_cast<size_t>(count));
  list_all(known.data());

  int best = 0;
  for (const int each : known) {
    if (each / 10 == capability / 10 && each <= capability) best = std::max(best, each);
  }
  if (best == 0) return std::nullopt;
  return fmt::format("sm_{}{}", best, best == capability && best >= kFirstWithOwnFeatures ? "a" : "");
}

void load_calls(const Library& library, Nvrtc& nvrtc) {
  library.require(nvrtc.GetErrorString, "nvrtcGetErrorString");
  library.require(nvrtc.CreateProgram, "nvrtcCreateProgram");
  library.require(nvrtc.DestroyProgram, "nvrtcDestroyProgram");
  library.require(nvrtc.AddNameExpression, "nvrtcAddNameExpression");
  library.require(nvrtc.GetLoweredName, "nvrtcGetLoweredName");
  library.require(nvrtc.CompileProgram, "nvrtcCompileProgram");
  library.require(nvrtc.log.size, "nvrtcGetProgramLogSize");
  library.require(nvrtc.log.get, "nvrtcGetProgramLog");
  library.require(nvrtc.ptx.size, "nvrtcGetPTXSize");
  library.require(nvrtc.ptx.get, "nvrtcGetPTX");
  library.require(nvrtc.cubin.size, "nvrtcGetCUBINSize");
  library.require(nvrtc.cubin.get, "nvrtcGetCUBIN");
}

}  // namespace

std::vector<std::string> toolkit_libraries(const std::string& stem) {
  std::vector<std::string> names;
  for (const std::string& file : {stem + ".13", stem + ".12"}) {
    names.push_back(file);
    for (const Path& toolkit : toolkit_folders()) {
      for (const char* below : {"lib64", "lib"}) names.push_back(toolkit / below / file);
    }
  }
  return names;
}

Nvrtc Nvrtc::find(const Target& target) {
  std::string unfit;
  std::string missing;
  for (const std::string& name : candidate_libraries()) {
    const Library library(name);
    if (missing.empty()) missing = library.trouble();
    if (!library) continue;

    Nvrtc nvrtc{};
    Result (*version)(int*, int*) = nullptr;
    library.require(version, "nvrtcVersion");
    version(&nvrtc.major, &nvrtc.minor);
    const std::optional<std::string> architecture = best_architecture(library, target.capability);
    const bool is_too_new = target.release != 0 && nvrtc.major > target.release;
    if (is_too_new || !architecture) {
      unfit = fmt::format("NVRTC {}.{} ({}) {}", nvrtc.major, nvrtc.minor, library.file().string(),
                          is_too_new ? fmt::format("is too new for a driver of CUDA {}", target.release)
                                     : fmt::format("cannot compile for sm_{}", target.capability));
      continue;
    }

    nvrtc.architecture = *architecture;
    load_calls(library, nvrtc);
    // Preload the builtins library: NVRTC asks for it by its bare name, and does not look in its own folder.
    const Path folder = library.file().parent_path();
    const Library builtins(folder / fmt::format("libnvrtc-builtins.so.{}.{}", nvrtc.major, nvrtc.minor));
    nvrtc.headers = headers_beside(folder);
    return nvrtc;
  }
  throw std::runtime_error((unfit.empty() ? fmt::format("NVRTC is not installed ({})", missing) : unfit) +
                           "; name a toolkit in CUDA_HOME, or its libnvrtc.so in TUNEFARM_NVRTC");
}

}  // namespace tunefarm::cuda

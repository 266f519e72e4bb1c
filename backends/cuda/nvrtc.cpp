#include "backends/cuda/nvrtc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/library.h"

namespace tunefarm::cuda {
namespace {

// Returns which NVRTC can compile for a GPU that an installed one cannot, for a message.
const char* release_needed_for(int capability) {
  if (capability < 75) return "12";
  if (capability == 88 || capability == 110 || capability > 121) return "13 or later";
  return capability == 101 ? "12.8 or 12.9" : "12.8 or later";
}

// Returns the newest architecture that this NVRTC can compile for and the GPU can run, or nothing. A
// cubin runs on the later GPUs of its major version, but only one made for the exact GPU, with the suffix
// "a", has all its instructions, such as wgmma. A Tegra's cubin runs only there, and it runs no other.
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
    const bool is_forerunner =
        each / 10 == capability / 10 && each < capability && !is_tegra(each) && !is_tegra(capability);
    if (each == capability || is_forerunner) best = std::max(best, each);
  }
  if (best == 0) return std::nullopt;
  return fmt::format("sm_{}{}", best, best == capability && best >= kFirstWithOwnFeatures ? "a" : "");
}

ToolkitRelease release_of(const Library& library) {
  Nvrtc::Result (*version)(int*, int*) = nullptr;
  library.require(version, "nvrtcVersion");
  ToolkitRelease release;
  version(&release.major, &release.minor);
  return release;
}

// NVRTC asks for its builtins library by the bare name, and does not look in its own folder.
void preload_builtins(const Nvrtc& nvrtc) {
  const Library builtins(nvrtc.file.parent_path() /
                         fmt::format("libnvrtc-builtins.so.{}.{}", nvrtc.release.major, nvrtc.release.minor));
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

Nvrtc Nvrtc::find(const Target& target) {
  std::optional<Nvrtc> chosen;
  std::string unfit;
  std::string missing;
  for (const std::string& name : nvrtc_libraries()) {
    const Library library(name);
    if (missing.empty()) missing = library.trouble();
    if (!library) continue;

    Nvrtc nvrtc{};
    nvrtc.file = library.file();
    nvrtc.release = release_of(library);
    const std::optional<std::string> architecture = best_architecture(library, target.capability);
    const bool is_too_new = target.release && nvrtc.release.major > *target.release;
    if (is_too_new || !architecture) {
      unfit =
          fmt::format("NVRTC {}.{} ({}) {}", nvrtc.release.major, nvrtc.release.minor, nvrtc.file.string(),
                      is_too_new ? fmt::format("is too new for a driver of CUDA {}", *target.release)
                                 : fmt::format("cannot compile for sm_{}, which needs NVRTC {}",
                                               target.capability, release_needed_for(target.capability)));
      continue;
    }

    nvrtc.architecture = *architecture;
    nvrtc.headers = ToolkitHeaders::find(nvrtc.file.parent_path(), nvrtc.release);
    load_calls(library, nvrtc);
    // PyTorch loads an NVRTC with only some of its headers, so a later one that has all is better.
    const bool is_whole = nvrtc.headers.missing_wheels.empty();
    if (is_whole || !chosen) chosen = std::move(nvrtc);
    if (is_whole) break;
  }
  if (!chosen) {
    throw std::runtime_error((unfit.empty() ? fmt::format("NVRTC is not installed ({})", missing) : unfit) +
                             "; name a toolkit in CUDA_HOME, or its libnvrtc.so in TUNEFARM_NVRTC");
  }
  preload_builtins(*chosen);
  return *chosen;
}

}  // namespace tunefarm::cuda

#include "backends/hip/runtime.h"

#include <fmt/format.h>
#include <glob.h>

#include <cstdlib>

#include "backends/library.h"
#include "common/text.h"

namespace tunefarm::hip {
namespace {

std::string value_of(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

void add_matching_files(const std::string& pattern, std::vector<std::string>& files) {
  glob_t matches{};
  if (glob(pattern.c_str(), 0, nullptr, &matches) == 0)
    files.insert(files.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
}

// Returns the runtimes that pip has installed with PyTorch, for the Pythons on PATH.
std::vector<std::string> runtimes_of_pytorch() {
  std::vector<std::string> files;
  const std::string path = value_of("PATH");
  for (const std::string_view programs : split(path, ':')) {
    if (!programs.starts_with('/')) continue;
    for (const char* package : {"torch", "_rocm_sdk_core"})
      add_matching_files(
          fmt::format("{}/../lib/python3*/*-packages/{}/lib/libamdhip64.so*", programs, package), files);
  }
  return files;
}

// Returns the libraries to try. PyTorch's come first, as releases differ in what they call a GPU, and a
// kernel is served by the name that PyTorch gives.
std::vector<std::string> candidate_libraries() {
  if (const std::string named = value_of("TUNEFARM_HIP"); !named.empty()) return {named};
  std::vector<std::string> names = runtimes_of_pytorch();
  const std::string rocm = value_of("ROCM_PATH");
  for (const char* file : {"libamdhip64.so.7", "libamdhip64.so.6"}) {
    names.emplace_back(file);
    names.push_back(fmt::format("{}/lib/{}", rocm.starts_with('/') ? rocm : "/opt/rocm", file));
  }
  return names;
}

Library load_runtime() {
  std::string first_trouble;
  for (const std::string& name : candidate_libraries()) {
    Library library(name);
    if (library) return library;
    if (first_trouble.empty()) first_trouble = library.trouble();
  }
  throw std::runtime_error(fmt::format(
      "the HIP runtime is not installed ({}); for an AMD GPU, name its libamdhip64.so in TUNEFARM_HIP",
      first_trouble));
}

// HIP packs its version as major * 10'000'000 + minor * 100'000 + patch.
std::string version_text(int version) {
  return fmt::format("{}.{}.{}", version / 10'000'000, version / 100'000 % 100, version % 100'000);
}

}  // namespace

Report ask_runtime() {
  const Library library = load_runtime();
  const char* (*name_of_error)(int) = nullptr;
  int (*get_version)(int*) = nullptr;
  int (*count_devices)(int*) = nullptr;
  int (*get_properties)(Properties*, int) = nullptr;
  library.require(name_of_error, "hipGetErrorName");
  library.require(get_version, "hipRuntimeGetVersion");
  library.require(count_devices, "hipGetDeviceCount");
  library.require(get_properties, "hipGetDevicePropertiesR0600");
  const auto check = [&](int error, const char* doing) {
    if (error != 0) throw std::runtime_error(fmt::format("{} failed with {}", doing, name_of_error(error)));
  };

  int count = 0;
  check(count_devices(&count), "counting the devices");
  int version = 0;
  check(get_version(&version), "asking for the runtime's version");
  Report report{.version = version_text(version)};
  for (int ordinal = 0; ordinal < count; ++ordinal)
    check(get_properties(&report.gpus.emplace_back(), ordinal), "asking about a device");
  return report;
}

}  // namespace tunefarm::hip

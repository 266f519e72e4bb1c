#include "backends/cuda/toolkit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "common/text.h"

namespace tunefarm::cuda {

using Path = std::filesystem::path;

namespace {

// A part of the headers that is packaged apart: a file that shows it, and its wheels for CUDA 12 and 13.
struct HeaderPart {
  const char* file;
  const char* wheel_of_12;
  const char* wheel_of_13;
};
constexpr HeaderPart kRuntimePart{"cuda_fp16.h", "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime"};
constexpr std::array<HeaderPart, 3> kHeaderParts{
    {kRuntimePart,
     {"crt/mma.h", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-crt"},
     {"cuda/std/limits", "nvidia-cuda-cccl-cu12", "nvidia-cuda-cccl"}}};

bool is_present(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

std::vector<Path> folders_named_in(std::initializer_list<const char*> variables) {
  std::vector<Path> folders;
  for (const char* variable : variables) {
    const char* folder = secure_getenv(variable);
    if (folder != nullptr && *folder == '/') folders.emplace_back(folder);
  }
  return folders;
}

// Returns the folders of NVIDIA's wheels in the active Python environments. Python's versions are tried in
// turn, because a sandbox may not let an environment be listed.
std::vector<Path> wheel_folders() {
  constexpr int kOldestPython = 8;
  constexpr int kNewestPython = 20;
  std::vector<Path> folders;
  for (const Path& environment : folders_named_in({"VIRTUAL_ENV", "CONDA_PREFIX"})) {
    for (int minor = kNewestPython; minor >= kOldestPython; --minor) {
      Path folder = environment / fmt::format("lib/python3.{}/site-packages/nvidia", minor);
      if (is_present(folder)) folders.push_back(std::move(folder));
    }
  }
  return folders;
}

// Returns the release of the runtime's headers in a folder, if they say it.
std::optional<ToolkitRelease> release_of_headers(const Path& folder) {
  constexpr std::string_view kDefinition = "#define CUDART_VERSION";
  std::ifstream header(folder / "cuda_runtime_api.h");
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with(kDefinition)) continue;
    if (const auto number = parse_number<int>(trimmed(std::string_view(line).substr(kDefinition.size()))))
      return ToolkitRelease{*number / 1000, *number % 1000 / 10};
  }
  return std::nullopt;
}

bool has_part(const std::vector<Path>& folders, const HeaderPart& part) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return is_present(folder / part.file); });
}

// Adds each candidate that has a part which the folders lack. CUDA 13 keeps CCCL in a folder of its own.
void add_missing_parts(std::vector<Path>& folders, const std::vector<Path>& candidates) {
  for (const Path& candidate : candidates) {
    for (const Path& folder : {candidate, candidate / "cccl"}) {
      const auto is_new = [&](const HeaderPart& part) {
        return is_present(folder / part.file) && !has_part(folders, part);
      };
      if (std::ranges::any_of(kHeaderParts, is_new)) folders.push_back(folder);
    }
  }
}

// Returns the toolkits' include folders whose release is a fit one.
template <class IsFit>
std::vector<Path> include_folders_of_toolkits(const IsFit& is_fit) {
  std::vector<Path> folders;
  for (const Path& toolkit : toolkit_folders()) {
    for (const char* below : {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
      const std::optional<ToolkitRelease> release = release_of_headers(toolkit / below);
      if (release && is_fit(*release)) folders.push_back(toolkit / below);
    }
  }
  return folders;
}

}  // namespace

std::vector<Path> toolkit_folders() {
  std::vector<Path> folders = folders_named_in({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"});
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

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

std::vector<std::string> nvrtc_libraries() {
  if (const char* named = secure_getenv("TUNEFARM_NVRTC"); named != nullptr && *named != '\0') return {named};
  std::vector<std::string> names = toolkit_libraries("libnvrtc.so");
  for (const Path& wheels : wheel_folders()) {
    for (const char* file : {"cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12"})
      names.push_back(wheels / file);
  }
  return names;
}

std::vector<Path> include_folders_beside(const Path& libraries) {
  const Path package = libraries.parent_path();
  const Path above = package.parent_path();
  // The wheels of CUDA 12 each have a folder.
  if (package.filename() == "cuda_nvrtc")
    return {above / "cuda_runtime/include", above / "cuda_nvcc/include", above / "cuda_cccl/include"};
  // Debian's libraries lie one folder deeper than all others.
  return {package / "include", above / "include"};
}

ToolkitHeaders ToolkitHeaders::find(const Path& libraries, ToolkitRelease release) {
  ToolkitHeaders headers;
  std::vector<Path> own = include_folders_beside(libraries);
  std::erase_if(own, [&](const Path& folder) {
    return release_of_headers(folder).value_or(release).major != release.major;
  });
  add_missing_parts(headers.folders, own);
  add_missing_parts(headers.folders,
                    include_folders_of_toolkits([&](ToolkitRelease other) { return other == release; }));
  // Parts of unlike minor releases do not fit together, but a whole set serves an NVRTC that has none.
  if (!has_part(headers.folders, kRuntimePart)) {
    const std::vector<Path> near =
        include_folders_of_toolkits([&](ToolkitRelease other) { return other.major == release.major; });
    if (!near.empty()) {
      headers.folders.clear();
      add_missing_parts(headers.folders, {near.front()});
    }
  }

  for (const HeaderPart& part : kHeaderParts) {
    if (!has_part(headers.folders, part))
      headers.missing_wheels.emplace_back(release.major == 12 ? part.wheel_of_12 : part.wheel_of_13);
  }
  return headers;
}

}  // namespace tunefarm::cuda

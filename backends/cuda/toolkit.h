#pragma once

#include <compare>
#include <filesystem>
#include <string>
#include <vector>

// Where the parts of CUDA lie: in NVIDIA's toolkits, in Debian's and conda's packages, and in pip's wheels.
namespace tunefarm::cuda {

// A release of CUDA, such as 12.4.
struct ToolkitRelease {
  int major = 0;
  int minor = 0;

  auto operator<=>(const ToolkitRelease&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Returns the folders in which a CUDA toolkit may be installed.
std::vector<std::filesystem::path> toolkit_folders();
// Returns the names under which to try loading a library of the toolkit, such as "libnvrtc.so", with the
// newest release first.
std::vector<std::string> toolkit_libraries(const std::string& stem);
// Returns the names under which to try loading NVRTC, in the order that docs/cuda.md gives.
std::vector<std::string> nvrtc_libraries();
// Returns the folders that may hold the headers which came with the libraries in a folder. They need not
// exist.
std::vector<std::filesystem::path> include_folders_beside(const std::filesystem::path& libraries);

// The headers that one NVRTC compiles with.
struct ToolkitHeaders {
  // Finds those beside the libraries, and fills gaps from a toolkit of the same release.
  static ToolkitHeaders find(const std::filesystem::path& libraries, ToolkitRelease release);

  std::vector<std::filesystem::path> folders;  // in the order of search
  std::vector<std::string> missing_wheels;     // pip's names for the parts that none of them has
};

}  // namespace tunefarm::cuda

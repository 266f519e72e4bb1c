#pragma once

#include <filesystem>
#include <string>
#include <vector>

// What drivers need of a machine beyond its system's folders, for a runner in a sandbox. A user's program may
// load any driver, so this is for all of them together.
namespace tunefarm {

// Returns the absolute paths that an environment variable lists.
std::vector<std::filesystem::path> paths_in_variable(const char* variable);

// Returns the variables that drivers read, as shell patterns.
std::vector<std::string> driver_variables();
// Returns the folders and files that those variables name.
std::vector<std::filesystem::path> driver_files();
// Returns whether a back end's kernels run only on a GPU, from where they can make no system call.
bool keeps_kernels_off_the_host(const std::string& backend);

}  // namespace tunefarm

#pragma once

#include <filesystem>
#include <string>

namespace tunefarm {

// Returns a folder under `parent` that the sandboxed programs of one problem share, such as for Triton's
// cache. Removes the folders of problems that have not run for long.
std::filesystem::path folder_for_problem(const std::filesystem::path& parent,
                                         const std::string& problem_hash);

}  // namespace tunefarm

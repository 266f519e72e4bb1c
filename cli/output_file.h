#pragma once

#include <filesystem>
#include <string>

namespace tunefarm::cli {

// An application may be reading the file, so it is replaced whole. Only a pipe or a device is written into.
void write_output(const std::filesystem::path& path, const std::string& bytes);

}  // namespace tunefarm::cli

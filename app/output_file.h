#pragma once

#include <filesystem>
#include <string>

namespace tunefarm::app {

// Writes a command's output. A regular file is replaced atomically, because an application may be reading it;
// a pipe or a device is written directly. Throws InputError rather than overwrite a backup.
void write_output(const std::filesystem::path& path, const std::string& bytes);

}  // namespace tunefarm::app

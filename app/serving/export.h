#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/export.h"
#include "app/serving/winners.h"

namespace tunefarm::app {

// One file for vLLM or SGLang.
struct ServingFile {
  std::filesystem::path path;  // begins with the export's folder
  std::string problem;
  std::optional<std::string> triton_version;  // only where the file may name it
  std::map<int64_t, ServedWinner> winners;    // by batch size; there is at least one
};

// Deals the named problems' winners to their files, and writes nothing. Throws InputError if a problem lacks
// a size or a parameter of the format, or if two different things would share a file.
std::vector<ServingFile> plan_serving_files(const ExportOptions& options, ServingFormat format,
                                            const Reporter& reporter);

// Writes a file, and makes its folder if that is missing.
void write_serving_file(const ServingFile& file, const std::string& text);

}  // namespace tunefarm::app

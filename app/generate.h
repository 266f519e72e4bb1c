#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/problem_argument.h"

namespace tunefarm::app {

struct GenerateOptions {
  ProblemArgument problem;
  std::vector<std::string> sizes;
  std::optional<std::string> device;
  std::optional<std::string> output;
};

struct Generated {
  std::string problem;
  std::filesystem::path main_file;
  std::vector<std::filesystem::path> files;
};

// Writes the files of a statement's or a built-in problem to a folder. Throws InputError rather than replace
// a file.
Generated generate_files(const GenerateOptions& options);

}  // namespace tunefarm::app

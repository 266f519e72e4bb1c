#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

// Reads vLLM's and SGLang's files of configurations. All functions throw InputError for bad input.
namespace tunefarm::app {

struct ServingConfigs {
  struct Entry {
    Sizes sizes;  // the batch size, and those of the file's name
    Config config;
  };

  std::string path;
  std::string name;  // the file's own, behind SGLang's folder of a Triton version if it lies in one
  std::optional<std::string> model;
  std::vector<Entry> entries;  // by rising batch size
};

// Returns whether a file is one of these, by its name or, where it was renamed, by its first key.
bool is_serving_file(const std::string& path, std::string_view bytes);
ServingConfigs read_serving_file(const std::string& path, std::string_view bytes);
// Reads the files with such names in a folder and all below it, of which there must be one.
std::vector<ServingConfigs> read_serving_folder(const std::string& folder);

}  // namespace tunefarm::app

#pragma once

#include <string>
#include <vector>

#include "app/serving/export.h"
#include "common/json_value.h"

namespace tunefarm {

// Returns the contents of a file for vLLM or SGLang.
std::string serving_file_contents(const app::ServingFile& file);

// Returns a Markdown table for each file, of the default's time against the tuned one at each batch size.
std::string serving_files_text(const std::vector<app::ServingFile>& files);
Json serving_files_json(const std::vector<app::ServingFile>& files);

}  // namespace tunefarm

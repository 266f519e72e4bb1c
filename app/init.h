#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"

namespace tunefarm::app {

struct InitOptions {
  std::string source;
  std::optional<std::string> kernel;
  std::optional<std::string> output;
};

// A problem file to start from.
struct ProblemDraft {
  std::filesystem::path file;  // where it belongs; it names the source relative to this
  std::string text;
  std::string kernel;
  std::vector<std::string> parameters;
  size_t kernels_in_source;
};

// Reads a kernel's source, and drafts a problem file for it. It writes nothing.
ProblemDraft draft_problem(const InitOptions& options);
// Writes the draft to its file. Throws InputError if that exists.
void write_draft(const InitOptions& options, const ProblemDraft& draft, const Reporter& reporter);

}  // namespace tunefarm::app

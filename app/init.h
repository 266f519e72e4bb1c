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
  std::vector<std::string> integer_buffers;  // these need real contents from the user
};

// Reads a kernel's source, and drafts a problem file for it. It writes nothing.
ProblemDraft draft_problem(const InitOptions& options);
// Warns of what the user must give before the draft is worth tuning.
void warn_of_gaps(const ProblemDraft& draft, const Reporter& reporter);
// Writes the draft to its file. Throws InputError if that exists.
void write_draft(const InitOptions& options, const ProblemDraft& draft, const Reporter& reporter);

}  // namespace tunefarm::app

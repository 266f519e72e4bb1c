#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/init_trial.h"
#include "app/reporter.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

namespace tunefarm::app {

struct InitOptions {
  std::string source;
  std::optional<std::string> kernel;
  std::optional<std::string> output;
  bool prints = false;  // the draft goes to no file
  std::optional<std::string> device;
  bool skips_trial = false;
  LocalSandboxOptions sandbox;
  StoreOptions store;
};

// A problem file to start from.
struct ProblemDraft {
  std::filesystem::path file;  // where it belongs; it names the source relative to this
  std::string text;
  std::string kernel;
  std::vector<std::string> parameters;
  size_t kernels_in_source;
  DraftTrial trial;
  std::vector<std::string> corrected_counts;  // the buffers that the kernel overran at first
  std::vector<std::string> unsure_counts;     // those, and the buffers whose indices could not be followed
  std::vector<std::string> integer_buffers;   // these need real contents from the user
};

// Reads a kernel's source, drafts a problem file for it, and tries that on a device. It writes no file, but
// throws InputError if the draft's file exists.
ProblemDraft draft_problem(const InitOptions& options);
// Says what the device has shown, and warns of what the user must give before the draft is worth tuning.
void report_on(const ProblemDraft& draft, const Reporter& reporter);
void write_draft(const InitOptions& options, const ProblemDraft& draft, const Reporter& reporter);

}  // namespace tunefarm::app

#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/output.h"

namespace tunefarm::cli {

constexpr int kExitOk = 0;
constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

// Parses the arguments, and runs the command that they name. Each command returns its exit code or throws.
// InputError gives kExitBadInput, and any other error gives kExitFailed.
class CommandLine {
 public:
  CommandLine();

  // Runs the command that the arguments name, and returns its exit code. The command's exceptions propagate.
  int run(int argc, char** argv);

  // Registers a command. One without an example is an internal helper, and is not listed in the help.
  CLI::App& command(const std::string& name, const std::string& summary, const std::string& example,
                    std::function<int()> action);

  // Returns the action that calls `run_command` with a command's options, once the arguments have been parsed
  // into them.
  template <class Options>
  std::function<int()> action(int (*run_command)(const Options&, const Output&), const Options& options) {
    return [this, run_command, &options] { return run_command(options, output_); };
  }

  // These add --json and --json-progress to a command.
  void add_json(CLI::App& to);
  void add_json_progress(CLI::App& to);

  [[nodiscard]] const Output& output() const { return output_; }
  [[nodiscard]] const CLI::App& app() const { return app_; }

  // Creates storage for a command's options, which lives as long as this object.
  template <class Options>
  Options& options() {
    auto made = std::make_shared<Options>();
    options_.push_back(made);
    return *made;
  }

 private:
  CLI::App app_{"Finds the fastest correct variant of a kernel, and remembers it by device.", "tunefarm"};
  std::vector<std::string> listed_commands_;
  std::function<int()> chosen_;
  std::vector<std::shared_ptr<void>> options_;
  Output output_;
};

void add_first_steps(CommandLine& line);
void add_completion(CommandLine& line);
void add_sharing_commands(CommandLine& line);
void add_hardware_commands(CommandLine& line);
void add_tuning_commands(CommandLine& line);
void add_profile_commands(CommandLine& line);
void add_lab_commands(CommandLine& line);
void add_store_commands(CommandLine& line);

}  // namespace tunefarm::cli

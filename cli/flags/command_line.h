#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace tunefarm::cli {

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

class CommandLine {
 public:
  CommandLine();

  // Runs the command that the arguments name, and returns its exit code. The command's exceptions propagate.
  int run(int argc, char** argv);

  // Registers a command. One without an example is an internal helper, and is not listed in the help.
  CLI::App& command(const std::string& name, const std::string& summary, const std::string& example,
                    std::function<int()> action);

  [[nodiscard]] const CLI::App& app() const { return app_; }

  // Creates storage for a command's flags, which lives as long as this object.
  template <class Flags>
  Flags& flags() {
    auto made = std::make_shared<Flags>();
    flags_.push_back(made);
    return *made;
  }

 private:
  CLI::App app_{"Finds the fastest correct variant of a kernel, and remembers it by device.", "tunefarm"};
  std::vector<std::string> listed_commands_;
  std::function<int()> chosen_;
  std::vector<std::shared_ptr<void>> flags_;
};

void add_first_steps(CommandLine& line);
void add_sharing_commands(CommandLine& line);
void add_hardware_commands(CommandLine& line);
void add_tuning_commands(CommandLine& line);
void add_profile_commands(CommandLine& line);
void add_lab_commands(CommandLine& line);
void add_store_commands(CommandLine& line);

// Helpers for the flags that several commands share.
CLI::Validator whole_number(uint64_t least, uint64_t most);
void add_json(CLI::App& to, bool& json);
void add_sizes(CLI::App& to, std::vector<std::string>& sizes, const std::string& help);
void add_store(CLI::App& to, StoreFlags& store);
// Adds the flags of add_store(), and --invitation.
void add_lab(CLI::App& to, StoreFlags& store);
CLI::Option* add_list(CLI::App& to, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help);
void add_method(CLI::App& to, MethodFlags& method);
void add_allow_commands(CLI::App& to, bool& allows);
CLI::Option* add_compilers(CLI::App& to, std::optional<uint32_t>& compilers);
// Adds the flags that set how a device is run, and returns them.
std::vector<CLI::Option*> add_running(CLI::App& to, double& replay_delay, std::string& replay_noise,
                                      uint64_t& memory_limit, uint32_t& workers);

// Returns how a help text names real devices: "NAME[:N]" for each back end.
std::string hardware_id_forms();

}  // namespace tunefarm::cli

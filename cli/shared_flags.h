#pragma once

#include <CLI/CLI.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/device_settings.h"
#include "app/option_values.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

// Helpers for the flags that several commands share.
namespace tunefarm::cli {

// Adds a flag whose text may be absent. An empty text counts as absent, so that a script can pass an unset
// variable.
CLI::Option* add_optional(CLI::App& to, const std::string& flag, std::optional<std::string>& value,
                          const std::string& help = "");
CLI::Validator whole_number(uint64_t minimum, uint64_t maximum);

void add_sizes(CLI::App& to, std::vector<std::string>& sizes, const std::string& help);
void add_store(CLI::App& to, app::StoreOptions& store);
// Adds the flags of add_store(), and --invitation.
void add_lab(CLI::App& to, app::StoreOptions& store);
CLI::Option* add_list(CLI::App& to, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help);
void add_method(CLI::App& to, app::MethodOptions& method);
CLI::Option* add_allow_mps(CLI::App& to, bool& allows);
void add_sandbox_flags(CLI::App& to, app::SandboxOptions& options);
void add_sandbox_flags(CLI::App& to, app::LocalSandboxOptions& options);
void add_allow_commands(CLI::App& to, bool& allows);
CLI::Option* add_compilers(CLI::App& to, std::optional<uint32_t>& compilers);
// Adds the flags that set how a device is run, and returns them.
std::vector<CLI::Option*> add_device_settings(CLI::App& to, app::DeviceSettings& settings);

// Returns how a help text names real devices: "NAME[:N]" for each back end.
std::string hardware_id_forms();

}  // namespace tunefarm::cli

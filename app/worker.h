#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/device_settings.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

namespace tunefarm::app {

struct WorkerCommandOptions {
  std::vector<std::string> devices;
  std::optional<std::string> model;
  DeviceSettings settings;
  std::optional<uint32_t> compilers;
  std::optional<std::string> name;
  std::string drain_timeout = "60s";
  std::optional<std::string> exit_when_idle;
  std::optional<std::string> health_file;
  bool allows_commands = false;
  SandboxOptions sandbox;
  // A `tune` sets these five for the workers that it starts.
  std::optional<std::string> team;
  std::optional<std::string> device_class;
  std::optional<std::string> shared_folder;
  std::optional<std::string> stable_name;
  std::optional<std::string> card;
  bool is_card_exclusive = false;
  StoreOptions store;
};

// Performs a coordinator's trials on this machine's devices, until a stop signal or the idle limit.
void serve_as_worker(const WorkerCommandOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app

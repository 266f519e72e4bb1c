#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tunefarm {

// What a sandboxed process must be given to use a GPU.
struct GpuAccess {
  std::vector<std::filesystem::path> device_files;
  // NAME=VALUE. Where other cards are hidden, this replaces any choice of cards by number that the user made.
  std::optional<std::string> setting;
};

// `root` is the folder that holds dev and proc, so that a test can give a made-up machine.
GpuAccess access_to_all_gpus(const std::filesystem::path& root = "/");

// Returns the access to the card with this lock name. It leaves other cards out only where NVIDIA's driver
// lists the card, which it does not for a MIG instance. AMD's ROCm takes a denied card's file for an error.
GpuAccess access_to_card(const std::string& lock_name, const std::filesystem::path& root = "/");

}  // namespace tunefarm

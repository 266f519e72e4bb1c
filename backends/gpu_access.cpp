#include "backends/gpu_access.h"

#include <unistd.h>

#include "common/system.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr std::string_view kNvidiaPrefix = "nvidia";

// A card as NVIDIA's driver lists it in /proc.
struct NvidiaCard {
  std::string uuid;                   // such as "GPU-c057a0d1-..."
  std::filesystem::path device_file;  // such as /dev/nvidia3
};

// Returns what follows the label on its line, or no text if no line begins with the label.
std::string value_after(std::string_view label, const std::string& text) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return std::string(trimmed(line.substr(label.size())));
  }
  return "";
}

// An NVIDIA card's lock is named by the digits of its UUID.
std::optional<NvidiaCard> find_nvidia_card(const std::string& lock_name, const std::filesystem::path& root) {
  std::error_code absent;
  for (const auto& folder : std::filesystem::directory_iterator(root / "proc/driver/nvidia/gpus", absent)) {
    const std::filesystem::path file = folder.path() / "information";
    if (access(file.c_str(), R_OK) != 0) continue;
    const std::string text = read_file(file, 1 << 16);
    const std::string uuid = value_after("GPU UUID:", text);
    std::string without_dashes = uuid;
    std::erase(without_dashes, '-');
    if (without_dashes == "GPU" + lock_name)
      return NvidiaCard{uuid,
                        root / "dev" / (std::string(kNvidiaPrefix) + value_after("Device Minor:", text))};
  }
  return std::nullopt;
}

// Returns whether NVIDIA's driver needs the file for any card, as it does /dev/nvidiactl.
bool is_common_to_nvidia_cards(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.starts_with(kNvidiaPrefix) && !parse_number<unsigned>(name.substr(kNvidiaPrefix.size()));
}

}  // namespace

GpuAccess access_to_all_gpus(const std::filesystem::path& root) {
  GpuAccess all;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(root / "dev", unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kNvidiaPrefix) || name == "dri" || name == "kfd" || name == "dxg" || name == "accel")
      all.device_files.push_back(entry.path());
  }
  return all;
}

GpuAccess access_to_card(const std::string& lock_name, const std::filesystem::path& root) {
  GpuAccess granted = access_to_all_gpus(root);
  const std::optional<NvidiaCard> card = find_nvidia_card(lock_name, root);
  // A container may have given the card's file another number than the driver lists.
  if (!card || std::ranges::count(granted.device_files, card->device_file) == 0) return granted;

  std::erase_if(granted.device_files, [&](const std::filesystem::path& file) {
    return file != card->device_file && !is_common_to_nvidia_cards(file);
  });
  granted.setting = "CUDA_VISIBLE_DEVICES=" + card->uuid;
  return granted;
}

}  // namespace tunefarm

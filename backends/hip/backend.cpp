#include "backends/hip/backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backends/hip/runtime.h"
#include "common/text.h"

namespace tunefarm::hip {
namespace {

constexpr std::string_view kIdPrefix = "hip:";

// Returns a field's text, which ends without a zero where it fills the field.
template <size_t kSize>
std::string text_in(const std::array<char, kSize>& field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

std::string architecture_of(const Properties& gpu) {
  const std::string target = text_in(gpu.target);
  return target.substr(0, target.find(':'));
}

// Returns the UUID as rocminfo shows it, if it tells the GPU from the others. Many GPUs have none, and the
// partitions of one may share it.
std::optional<std::string> uuid_of(const Properties& gpu, const Report& report) {
  const std::string digits = text_in(gpu.uuid);
  const bool is_valid =
      digits.size() == gpu.uuid.size() && digits.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!is_valid || std::ranges::count(report.gpus, gpu.uuid, &Properties::uuid) > 1) return std::nullopt;
  return "GPU-" + digits;
}

Descriptor describe(const Properties& gpu, const Report& report) {
  Descriptor device = identify({.vendor = "AMD",
                                .name = architecture_of(gpu),
                                .type = "gpu",
                                .board = unless_empty(text_in(gpu.name))});
  device.backend = kCommandBackend;
  device.driver = fmt::format("HIP {} on {}", report.version, text_in(gpu.target));

  // The memory size is rounded down, since cards of one model differ by a few pages and must share a device
  // class.
  constexpr size_t kStepBytes = size_t{256} << 20;
  const size_t bytes = gpu.memory_bytes;
  device.limits = {
      .max_group_size = gpu.max_threads,
      .max_group_size_x = gpu.max_threads_by_axis[0],
      .max_group_size_y = gpu.max_threads_by_axis[1],
      .max_group_size_z = gpu.max_threads_by_axis[2],
      .local_memory = static_cast<int64_t>(gpu.shared_bytes_of_a_block),
      .max_buffer = static_cast<int64_t>(bytes < kStepBytes ? bytes : bytes - bytes % kStepBytes),
      .compute_units = gpu.compute_units,
      .vector_width = 1,
      .has_float64 = 1,
      .has_half = 1};
  return device;
}

// The lock is named as for the same card under AMD's OpenCL, so that both back ends take turns on it.
std::string lock_name_of(const Properties& gpu) {
  return fmt::format("pci {}:{}:{}:0", gpu.pci_domain, gpu.pci_bus, gpu.pci_device);
}

// Returns the entries by which this process's environment selects GPUs, in the runtime's order. The runtime
// reads CUDA's variable where its own is empty, and skips an entry that is repeated.
std::vector<std::string> selected_gpus() {
  std::vector<std::string> entries;
  for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const char* list = std::getenv(variable);
    if (list == nullptr || *list == '\0') continue;
    for (const std::string_view entry : split(list, ',')) {
      if (std::ranges::count(entries, entry) == 0) entries.emplace_back(entry);
    }
    break;
  }
  return entries;
}

class HipBackend final : public Backend {
 public:
  [[nodiscard]] Inventory list_devices() const override {
    const Report report = ask_runtime();
    Inventory inventory;
    for (const Properties& gpu : report.gpus) {
      inventory.devices.push_back({.id = fmt::format("{}{}", kIdPrefix, inventory.devices.size()),
                                   .descriptor = describe(gpu, report),
                                   .uuid = uuid_of(gpu, report),
                                   .lock_name = lock_name_of(gpu),
                                   .architecture = architecture_of(gpu)});
    }
    if (report.gpus.empty()) inventory.trouble = "the runtime reports no device";
    return inventory;
  }

  [[nodiscard]] OpenDevice open(const std::string& /*name*/,
                                const std::shared_ptr<BinaryCache>& /*cache*/) const override {
    throw std::runtime_error("it runs only programs, such as Triton's");
  }

  [[nodiscard]] std::optional<FoundDevice> find_architecture(const std::string& name) const override {
    if (!name.starts_with("gfx")) return std::nullopt;
    Descriptor device = identify({.vendor = "AMD", .name = name, .type = "gpu"});
    if (device.generation == "unknown") return std::nullopt;
    device.backend = kCommandBackend;
    device.limits = assumed_limits(device);
    return FoundDevice{.id = "hip", .descriptor = std::move(device), .architecture = name};
  }

  // A UUID would not do, as not every GPU has one. The number counts among the GPUs that ROCR_VISIBLE_DEVICES
  // shows, which the program inherits.
  [[nodiscard]] std::optional<std::string> visible_name_of(const FoundDevice& device) const override {
    const size_t ordinal = parse_number<size_t>(device.id.substr(kIdPrefix.size())).value();
    const std::vector<std::string> selected = selected_gpus();
    return selected.empty() ? std::to_string(ordinal) : selected.at(ordinal);
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<HipBackend>(); }

}  // namespace tunefarm::hip

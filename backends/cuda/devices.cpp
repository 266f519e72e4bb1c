#include "backends/cuda/devices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tunefarm::cuda {

std::vector<Gpu> Gpu::all() {
  int count = 0;
  check(driver().DeviceGetCount(&count), "counting the devices");
  std::vector<Gpu> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int handle = 0;
    check(driver().DeviceGet(&handle, ordinal), "finding a device");
    found.emplace_back(handle);
  }
  return found;
}

int Gpu::fact(DeviceFact which) const {
  int value = 0;
  check(driver().DeviceGetAttribute(&value, which, handle_), "asking about the device");
  return value;
}

std::string Gpu::name() const {
  std::array<char, 256> text{};
  check(driver().DeviceGetName(text.data(), text.size() - 1, handle_), "asking for the device's name");
  return text.data();
}

// The driver has no attribute for MIG, but ends an instance's name with its profile, as in "MIG 1g.5gb".
std::string Gpu::uuid() const {
  const bool is_mig_instance = name().find(" MIG ") != std::string::npos;
  Uuid id{};
  check(driver().DeviceGetUuid(&id, handle_), "asking for the device's UUID");
  std::string text = fmt::format("{:02x}", fmt::join(id.bytes, ""));
  for (const size_t at : {20U, 16U, 12U, 8U}) text.insert(at, "-");
  return (is_mig_instance ? kMigPrefix : "GPU-") + text;
}

Target Gpu::target() const {
  return {10 * fact(DeviceFact::kMajor) + fact(DeviceFact::kMinor), driver().release};
}

Descriptor Gpu::describe(const std::string& compiler_label) const {
  Descriptor device = describe_for_programs();
  device.backend = kBackend;
  device.driver += ", " + compiler_label;
  return device;
}

Descriptor Gpu::describe_for_programs() const {
  using enum DeviceFact;
  size_t bytes = 0;
  check(driver().DeviceTotalMem(&bytes, handle_), "asking for the device's memory");

  Descriptor device = identify({.vendor = "NVIDIA",
                                .name = name(),
                                .type = "gpu",
                                .compute_capability = {{fact(kMajor), fact(kMinor)}}});
  device.backend = kCommandBackend;
  device.driver = driver().version;

  // The memory size is rounded down, since cards of one model differ by a few pages and must share a device
  // class.
  constexpr size_t kStepBytes = size_t{256} << 20;
  device.limits = {
      .max_group_size = fact(kMaxThreads),
      .max_group_size_x = fact(kMaxThreadsX),
      .max_group_size_y = fact(kMaxThreadsY),
      .max_group_size_z = fact(kMaxThreadsZ),
      .local_memory = fact(kMaxSharedBytes),
      .max_buffer = static_cast<int64_t>(bytes < kStepBytes ? bytes : bytes - bytes % kStepBytes),
      .compute_units = fact(kMultiprocessors),
      .vector_width = 1,
      .has_float64 = 1,
      .has_half = 1};
  return device;
}

}  // namespace tunefarm::cuda

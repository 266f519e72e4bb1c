#include <array>
#include <optional>

#include "common/descriptor.h"
#include "common/text.h"

namespace tunefarm {
namespace {

// The words that a row accepts, separated by spaces.
using Choices = std::optional<std::string_view>;
constexpr Choices kAny = std::nullopt;

struct KindLimits {
  Choices vendor;
  Choices type;
  Choices generations;
  int64_t group_size;
  int64_t group_size_z;
  int64_t local_kib;
  int64_t vector_width;
  bool has_float64;
  bool has_half;
};

// The limits to assume for each kind of device. The first matching row wins, and the last matches any device.
// NVIDIA's local memory is what a kernel gets without opting in to more.
constexpr auto kKindLimits = std::to_array<KindLimits>({
    {"nvidia", "gpu", "tesla", 512, 64, 16, 1, true, false},
    {"nvidia", "gpu", "fermi kepler", 1024, 64, 48, 1, true, false},
    {"nvidia", "gpu", kAny, 1024, 64, 48, 1, true, true},
    {"amd", "gpu", "terascale1", 256, 256, 16, 4, true, false},
    {"amd", "gpu", "terascale2 terascale3", 256, 256, 32, 4, true, false},
    {"amd", "gpu", "gcn1", 256, 256, 32, 1, true, false},
    {"amd", "gpu", "gcn2", 1024, 1024, 64, 1, true, false},
    {"amd", "gpu", "cdna4", 1024, 1024, 160, 1, true, true},
    {"amd", "gpu", kAny, 1024, 1024, 64, 1, true, true},
    {"intel", "gpu", "gen7 gen7.5", 512, 512, 64, 1, false, false},
    {"intel", "gpu", "gen8 gen9", 256, 256, 64, 1, true, true},
    {"intel", "gpu", "gen11", 256, 256, 64, 1, false, true},
    {"intel", "gpu", "xe-lp", 512, 512, 64, 1, false, true},
    {"intel", "gpu", "xe-hpg", 1024, 1024, 64, 1, false, true},
    {"intel", "gpu", "xe-lpg", 1024, 1024, 64, 1, true, true},
    {"intel", "gpu", kAny, 1024, 1024, 128, 1, true, true},
    {"intel", "accelerator", "knightscorner", 8192, 8192, 32, 16, true, false},
    {"apple", "gpu", kAny, 1024, 1024, 32, 1, false, true},
    {"arm", "gpu", "midgard", 256, 256, 32, 4, true, true},
    {"arm", "gpu", "bifrost", 768, 768, 32, 4, false, true},
    {"arm", "gpu", kAny, 1024, 1024, 32, 4, false, true},
    {"qualcomm", "gpu", kAny, 1024, 1024, 32, 1, false, true},
    {"arm", "cpu", kAny, 4096, 4096, 2048, 4, true, true},
    {"apple", "cpu", kAny, 4096, 4096, 2048, 4, true, true},
    {kAny, "cpu", kAny, 8192, 8192, 2048, 8, true, true},
    {kAny, kAny, kAny, 1024, 1024, 64, 1, true, true},
});

}  // namespace

DeviceLimits assumed_limits(const Descriptor& device) {
  if (device.has_limits()) return device.limits;
  const auto fits = [](const Choices& choices, const std::string& found) {
    return !choices || std::ranges::count(split(*choices, ' '), found) > 0;
  };
  const KindLimits& kind = *std::ranges::find_if(kKindLimits, [&](const KindLimits& row) {
    return fits(row.vendor, device.vendor) && fits(row.type, device.type) &&
           fits(row.generations, device.generation);
  });
  // Memory size and compute units vary within a generation, so they get fixed placeholder values.
  return {.max_group_size = kind.group_size,
          .max_group_size_x = kind.group_size,
          .max_group_size_y = kind.group_size,
          .max_group_size_z = kind.group_size_z,
          .local_memory = kind.local_kib << 10,
          .max_buffer = int64_t{1} << 40,
          .compute_units = 16,
          .vector_width = kind.vector_width,
          .has_float64 = kind.has_float64 ? 1 : 0,
          .has_half = kind.has_half ? 1 : 0};
}

}  // namespace tunefarm

#include "backends/cuda/architecture.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.h"

namespace tunefarm::cuda {
namespace {

struct Architecture {
  int capability;
  int64_t shared_kib;  // the maximum shared memory of a block whose kernel opts in
  int64_t multiprocessors;
};

// clang-format off
constexpr auto kArchitectures = std::to_array<Architecture>({
    {50, 48, 5},     {52, 48, 24},    {53, 48, 2},    {60, 48, 56},   {61, 48, 30},  {62, 48, 2},
    {70, 96, 80},    {72, 96, 8},     {75, 64, 72},   {80, 163, 108}, {86, 99, 84},  {87, 163, 16},
    {88, 99, 12},    {89, 99, 142},   {90, 227, 132}, {100, 227, 148}, {101, 227, 20}, {103, 227, 160},
    {110, 227, 20},  {120, 99, 188},  {121, 99, 48}});
// clang-format on

}  // namespace

std::optional<int> parse_capability(std::string_view text) {
  std::string digits = lower_case(std::string(text));
  if (digits.starts_with("sm")) digits.erase(0, digits.starts_with("sm_") ? 3 : 2);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  std::erase(digits, '.');
  return parse_number<int>(digits);
}

bool is_tegra(int capability) {
  return std::ranges::count(std::array{53, 62, 72, 87, 88, 101, 110}, capability) > 0;
}

Descriptor describe_architecture(int capability) {
  const std::string name = fmt::format("sm_{}", capability);
  const auto* found = std::ranges::find(kArchitectures, capability, &Architecture::capability);
  if (found == kArchitectures.end()) {
    std::vector<std::string> known;
    known.reserve(kArchitectures.size());
    for (const Architecture& each : kArchitectures) known.push_back(fmt::format("sm_{}", each.capability));
    throw InputError(Place{"--arch"}, unknown_name("architecture", name, known));
  }
  Descriptor device = identify({.vendor = "NVIDIA",
                                .name = name,
                                .type = "gpu",
                                .compute_capability = {{capability / 10, capability % 10}}});
  device.backend = kBackend;
  device.limits = assumed_limits(device);
  device.limits.local_memory = found->shared_kib << 10;
  device.limits.compute_units = found->multiprocessors;
  return device;
}

}  // namespace tunefarm::cuda

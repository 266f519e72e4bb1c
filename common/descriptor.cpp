#include "common/descriptor.h"

#include <fmt/format.h>

#include <array>

#include "common/backend_traits.h"
#include "common/hash.h"

namespace tunefarm {

std::span<const NamedLimit> named_limits() {
  static constexpr std::array<NamedLimit, 10> kLimits{{{"max_group_size", &DeviceLimits::max_group_size},
                                                       {"max_group_size_x", &DeviceLimits::max_group_size_x},
                                                       {"max_group_size_y", &DeviceLimits::max_group_size_y},
                                                       {"max_group_size_z", &DeviceLimits::max_group_size_z},
                                                       {"local_memory", &DeviceLimits::local_memory},
                                                       {"max_buffer", &DeviceLimits::max_buffer},
                                                       {"compute_units", &DeviceLimits::compute_units},
                                                       {"vector_width", &DeviceLimits::vector_width},
                                                       {"has_float64", &DeviceLimits::has_float64},
                                                       {"has_half", &DeviceLimits::has_half}}};
  return kLimits;
}

bool Descriptor::runs(const std::string& language) const {
  if (!is_simulated()) return language == backend;
  if (language == kHloBackend) return !figures.empty();
  return backend_has(language, Capability::kSimulation) && has_limits();
}

std::string Descriptor::why_not_for(const std::string& language) const {
  if (language == kHloBackend) {
    return fmt::format(
        "layouts are tuned on sim:tpu-v4, sim:tpu-v5e, sim:ipu-mk2 and simulated GPUs with tensor cores, "
        "such as sim:a100; not on {}",
        label());
  }
  if (language == kCommandBackend) return fmt::format("its commands need a real device, not {}", label());
  std::string runs_what = backend;
  if (is_simulated()) {
    const std::string& simulated = backend_with(Capability::kSimulation).name;
    runs_what = runs(simulated) ? simulated : "HLO modules";
  }
  return fmt::format("its source is for {}, and the device is for {}: {}", language, runs_what, model);
}

// Stored results are found by this hash. Its fields are listed explicitly, so that it does not change with a
// new limit, or with better detection of vendors and generations.
std::string Descriptor::device_class() const {
  Hasher hasher;
  hasher.add(model).add(backend).add(driver);
  for (const int64_t limit :
       {limits.max_group_size, limits.max_group_size_x, limits.max_group_size_y, limits.max_group_size_z,
        limits.local_memory, limits.max_buffer, limits.compute_units, limits.vector_width}) {
    hasher.add_integer(limit);
  }
  return hasher.hex();
}

std::string Descriptor::label() const {
  return fmt::format("{} ({} {} {}{})", model, vendor, type, generation, is_simulated() ? ", simulated" : "");
}

Scope Descriptor::scope() const {
  Scope names{{"device.vendor", Value(vendor)},
              {"device.type", Value(type)},
              {"device.generation", Value(generation)}};
  for (const auto& [name, member] : named_limits()) {
    names[std::string("device.") + name] = Value(limits.*member);
  }
  return names;
}

}  // namespace tunefarm

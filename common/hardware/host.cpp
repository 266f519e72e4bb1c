#include "common/hardware/host.h"

#include <sched.h>

#include <array>
#include <fstream>

#include "common/hardware/rules.h"
#include "common/text.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tunefarm::hardware {

std::optional<HostProcessor> host_processor() {
#if defined(__x86_64__)
  unsigned signature = 0;
  std::array<unsigned, 3> vendor{};
  std::array<unsigned, 3> unused{};
  if (__get_cpuid(0, unused.data(), vendor.data(), &vendor[2], &vendor[1]) != 0 &&
      __get_cpuid(1, &signature, unused.data(), &unused[1], &unused[2]) != 0) {
    const auto bits = [&](int shift, unsigned mask) { return static_cast<int>((signature >> shift) & mask); };
    // The family and the model each combine a base field and an extended field of the signature.
    return HostProcessor{std::string(reinterpret_cast<const char*>(vendor.data()), sizeof(vendor)),
                         {bits(8, 0xf) + bits(20, 0xff), bits(16, 0xf) * 16 + bits(4, 0xf)}};
  }
#endif
  return std::nullopt;
}

Descriptor describe_host() {
  DeviceReport report{.name = "processor", .type = "cpu"};
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    if (line.starts_with("model name")) report.name = trimmed(line.substr(line.find(':') + 1));
  }
  const std::optional<HostProcessor> host = host_processor();
  if (host) std::tie(report.vendor, report.processor) = std::tie(host->vendor, host->cpuid);
  Descriptor device = identify(report);
  if (host) device.driver = "CPUID " + cpuid_text(host->cpuid);
  device.limits = assumed_limits(device);
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  device.limits.compute_units = CPU_COUNT(&allowed);
  return device;
}

}  // namespace tunefarm::hardware

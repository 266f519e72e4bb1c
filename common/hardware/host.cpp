#include "common/hardware/host.h"

#include <array>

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
    return HostProcessor{std::string(reinterpret_cast<const char*>(vendor.data()), sizeof(vendor)),
                         {bits(8, 0xf) + bits(20, 0xff), bits(16, 0xf) * 16 + bits(4, 0xf)}};
  }
#endif
  return std::nullopt;
}

}  // namespace tunefarm::hardware

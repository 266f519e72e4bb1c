#include "worker/sandbox/sandbox.h"

#include <seccomp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.h"
#include "worker/sandbox/landlock.h"

namespace tunefarm {

unsigned landlock_version() {
  const auto version = static_cast<unsigned>(
      std::max(syscall(landlock::kCreateRuleset, nullptr, 0, landlock::kAskForVersion), 0L));
  const char* limit = std::getenv("TUNEFARM_LANDLOCK_VERSION");
  return std::min(version, parse_number<unsigned>(limit != nullptr ? limit : "").value_or(version));
}

std::optional<std::string> why_no_sandbox() {
  if (landlock_version() == 0)
    return "Landlock is missing. It needs Linux 5.19 or later, with landlock among the modules of lsm=, and "
           "a container must let its system calls through";
  // Drivers and Triton move files between folders, which the first version always denies.
  if (landlock_version() == 1) return "this kernel's Landlock is too old; it needs Linux 5.19 or later";
  constexpr unsigned kLevelWithFilters = 2;
  if (seccomp_api_get() < kLevelWithFilters) return "this kernel has no seccomp filters";
  return std::nullopt;
}

}  // namespace tunefarm

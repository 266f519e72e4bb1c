#include "worker/sandbox/sandbox.h"

#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.h"

namespace tunefarm {

unsigned landlock_version() {
  const auto version = static_cast<unsigned>(
      std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), 0L));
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

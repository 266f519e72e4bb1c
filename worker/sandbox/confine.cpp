#include "worker/sandbox/confine.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "common/invariant.h"
#include "common/system.h"
#include "worker/sandbox/denials.h"
#include "worker/sandbox/file_rules.h"
#include "worker/sandbox/system_call_filter.h"

namespace tunefarm {
namespace {

// Root could otherwise read any process's environment, or load a module. No program gives them back.
void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || syscall(SYS_capset, &header, none.data()) != 0)
    throw_errno("cannot drop the runner's privileges");
}

}  // namespace

void confine_to(const Confinement& confinement) {
  ensure(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1,
         "a runner enters its sandbox before it starts a thread");
  drop_capabilities();
  restrict_files(confinement);
  restrict_system_calls(confinement);
  if (confinement.reports_denials()) report_denials(confinement);
}

}  // namespace tunefarm

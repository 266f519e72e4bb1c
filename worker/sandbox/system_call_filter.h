#pragma once

#include <seccomp.h>

#include <initializer_list>
#include <memory>

#include "worker/sandbox/confine.h"

namespace tunefarm {

// A seccomp filter that allows whatever it is not told of. Its methods throw std::system_error.
class SystemCallFilter {
 public:
  SystemCallFilter();

  // Takes the action where all of the conditions on the call's arguments hold. A call that this architecture
  // lacks is passed over.
  void add(uint32_t action, const char* call, std::initializer_list<scmp_arg_cmp> conditions = {});
  // Does the same for a call that is newer than the library, by its number.
  void add(uint32_t action, int number, std::initializer_list<scmp_arg_cmp> conditions = {});
  // Applies it to this thread, and to all that this starts from now on.
  void load();
  // Returns the descriptor on which a loaded filter reports the calls with SCMP_ACT_NOTIFY.
  [[nodiscard]] int notifications() const { return seccomp_notify_fd(context_.get()); }

 private:
  std::unique_ptr<void, void (*)(void*)> context_;
};

// Denies what Landlock does not: the network, the user's keyrings, and on older kernels the rest.
void restrict_system_calls(const Confinement& confinement);

}  // namespace tunefarm

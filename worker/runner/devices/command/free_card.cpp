#include "worker/runner/devices/command/free_card.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "backends/registry.h"
#include "common/system.h"
#include "worker/device_id.h"

namespace tunefarm::command {
namespace {

[[noreturn]] void try_context_and_exit(const DeviceId& card, const File& refusal) noexcept {
  try {
    backend_called(card.backend).try_context(card.name.value());
  } catch (const std::exception& error) {
    if (write(refusal.fd(), error.what(), std::strlen(error.what())) < 0) _exit(1);
  }
  _exit(0);
}

}  // namespace

void require_free_card(const FoundDevice& card) {
  const DeviceId id = DeviceId::parse(card.lasting_id());
  const File refusal(memfd_create("refusal", MFD_CLOEXEC));
  const pid_t child = refusal.fd() >= 0 ? fork() : -1;
  if (child < 0) throw_errno("cannot try the card");
  if (child == 0) try_context_and_exit(id, refusal);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (const uint64_t bytes = size_of(refusal); bytes > 0)
    throw std::runtime_error(read_part(refusal, 0, bytes));
}

}  // namespace tunefarm::command

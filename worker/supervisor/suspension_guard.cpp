#include "worker/supervisor/suspension_guard.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

namespace tunefarm {
namespace {

std::atomic<int> live_guards = 0;
std::atomic<bool> is_stop_wanted = false;

void stop_if_unguarded() {
  if (live_guards == 0 && is_stop_wanted.exchange(false)) kill(getpid(), SIGSTOP);
}

void on_terminal_stop(int /*signal*/) {
  is_stop_wanted = true;
  stop_if_unguarded();
}

}  // namespace

SuspensionGuard::SuspensionGuard() {
  static std::once_flag is_handled;
  std::call_once(is_handled, [] { std::signal(SIGTSTP, on_terminal_stop); });
  while (is_stop_wanted && live_guards > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  ++live_guards;
}

SuspensionGuard::~SuspensionGuard() {
  --live_guards;
  stop_if_unguarded();
}

}  // namespace tunefarm

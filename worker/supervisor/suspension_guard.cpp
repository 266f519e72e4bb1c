#include "worker/supervisor/suspension_guard.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

namespace tunefarm {
namespace {

std::atomic<int> live_guards = 0;
std::atomic<int> guards_of_one_use = 0;
std::atomic<bool> is_stop_wanted = false;

void stop_if_unguarded() {
  if (live_guards == 0 && is_stop_wanted.exchange(false)) kill(getpid(), SIGSTOP);
}

void on_terminal_stop(int /*signal*/) {
  is_stop_wanted = true;
  stop_if_unguarded();
}

}  // namespace

bool SuspensionGuard::is_awaited() { return is_stop_wanted; }

SuspensionGuard::SuspensionGuard(Span span) : span_(span) {
  static std::once_flag is_handled;
  std::call_once(is_handled, [] { std::signal(SIGTSTP, on_terminal_stop); });
  const std::atomic<int>& guards_ahead = span_ == Span::kOneUse ? guards_of_one_use : live_guards;
  while (is_stop_wanted && guards_ahead > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  ++live_guards;
  if (span_ == Span::kOneUse) ++guards_of_one_use;
}

SuspensionGuard::~SuspensionGuard() {
  if (span_ == Span::kOneUse) --guards_of_one_use;
  --live_guards;
  stop_if_unguarded();
}

}  // namespace tunefarm

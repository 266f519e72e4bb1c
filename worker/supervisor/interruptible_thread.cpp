#include "worker/supervisor/interruptible_thread.h"

#include <pthread.h>

#include <csignal>

namespace tunefarm {
namespace {

// A process ignores this signal by default, so a handler that does nothing takes nothing away.
constexpr int kInterruptSignal = SIGURG;

// Installs a handler without SA_RESTART, so that the signal makes a waiting call fail with EINTR.
void catch_interrupt_signal() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(kInterruptSignal, &action, nullptr);
}

// Leaves the process's other signals to its other threads.
void accept_only_interrupt_signal() {
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, kInterruptSignal);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace

InterruptibleThread::InterruptibleThread(std::function<void(const std::stop_token&)> work) {
  catch_interrupt_signal();
  thread_ = std::jthread([this, work = std::move(work)](const std::stop_token& stop) {
    accept_only_interrupt_signal();
    work(stop);
    ended_.set_value();
  });
}

// The signal is repeated, as one that arrives just before a call begins does not interrupt it.
InterruptibleThread::~InterruptibleThread() {
  constexpr std::chrono::milliseconds kInterval(1);
  thread_.request_stop();
  const std::future<void> end = ended_.get_future();
  while (end.wait_for(kInterval) != std::future_status::ready)
    pthread_kill(thread_.native_handle(), kInterruptSignal);
}

}  // namespace tunefarm

#include "backends/driver_threads.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

#include "common/linux_calls.h"

namespace tunefarm {

DriverThreads::DriverThreads(size_t count) {
  if (count == 0) return;
  // Threads are listed in the order in which they started. Their allowed cores are dealt out round-robin.
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    Thread thread{.id = std::stoi(entry.path().filename())};
    if (thread.id == thread_id() || sched_getaffinity(thread.id, sizeof thread.allowed, &thread.allowed) != 0)
      continue;
    const size_t shares = std::min(count, static_cast<size_t>(CPU_COUNT(&thread.allowed)));
    for (size_t core = 0, place = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &thread.allowed) && place++ % shares == threads_.size() % shares)
        CPU_SET(core, &thread.share);
    }
    threads_.push_back(thread);
  }
}

void DriverThreads::keep_apart(bool apart) {
  if (std::exchange(are_apart_, apart) == apart) return;
  for (const Thread& thread : threads_)
    sched_setaffinity(thread.id, sizeof(cpu_set_t), apart ? &thread.share : &thread.allowed);
}

}  // namespace tunefarm

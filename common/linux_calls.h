#pragma once

// System calls that glibc 2.28, the oldest that we build with, has no functions for.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace tunefarm {

inline pid_t thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

enum class Closing { kNow, kOnExec };

// Closes every descriptor from `first` on. It may be called between fork and exec.
inline void close_descriptors_from(int first, Closing when) {
  constexpr long kCloseRange = 436;
  constexpr unsigned kCloseRangeOnExec = 1U << 2;
  if (syscall(kCloseRange, first, ~0U, when == Closing::kOnExec ? kCloseRangeOnExec : 0U) == 0) return;

  // Linux before 5.11 needs a call for each, and a container's limit may be a billion.
  constexpr long kMostTried = 1L << 16;
  const long end = std::min(sysconf(_SC_OPEN_MAX), kMostTried);
  for (int descriptor = first; descriptor < end; ++descriptor) {
    if (when == Closing::kOnExec) {
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    } else {
      close(descriptor);
    }
  }
}

}  // namespace tunefarm

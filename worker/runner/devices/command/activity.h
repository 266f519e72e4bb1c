#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

// What the processes below a given one are doing, as /proc tells.
namespace tunefarm::command {

std::vector<pid_t> children_of(pid_t parent);

// Watches the threads of all processes that descend from one.
class ActivityWatch {
 public:
  // Waits until none of them is at work. Returns false if that takes longer than the idle threads of a pool
  // spin.
  bool comes_to_rest(pid_t ancestor);

 private:
  std::set<pid_t> resting_threads_;  // those that have been seen to rest for a while
};

}  // namespace tunefarm::command

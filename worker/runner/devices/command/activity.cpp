#include "worker/runner/devices/command/activity.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "common/system.h"
#include "common/text.h"

namespace tunefarm::command {
namespace {

// Returns the ids of the processes or threads in a folder of /proc. They may end while it is read.
std::vector<pid_t> ids_in(const std::filesystem::path& folder) {
  std::vector<pid_t> ids;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone), end; !gone && entry != end;
       entry.increment(gone)) {
    if (const auto id = parse_number<pid_t>(entry->path().filename().native())) ids.push_back(*id);
  }
  return ids;
}

std::filesystem::path proc_folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

std::filesystem::path proc_folder_of(pid_t process, pid_t thread) {
  return proc_folder_of(process) / "task" / std::to_string(thread);
}

struct ProcStat {
  char state;
  std::optional<pid_t> parent;
};

std::optional<ProcStat> stat_in(const std::filesystem::path& folder) {
  std::string line;
  if (!std::getline(std::ifstream(folder / "stat"), line, '\0')) return std::nullopt;
  const std::vector<std::string_view> after_name = split(std::string_view(line).substr(line.rfind(')')), ' ');
  return ProcStat{after_name.at(1).at(0), parse_number<pid_t>(after_name.at(2))};
}

// Returns the same as children_of(), but without reading every process where Linux lists the children. Such a
// list may miss one while another ends.
std::vector<pid_t> listed_children_of(pid_t parent) {
  static const bool has_lists = std::filesystem::exists("/proc/thread-self/children");
  if (!has_lists) return children_of(parent);
  std::vector<pid_t> children;
  for (const pid_t thread : ids_in(proc_folder_of(parent) / "task")) {
    std::ifstream list(proc_folder_of(parent, thread) / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

struct Activity {
  std::set<pid_t> threads;
  bool is_at_work = false;  // whether one of them runs, or waits for a core or a disk
  double cpu_seconds = 0;
};

Activity activity_below(pid_t ancestor) {
  Activity activity;
  for (std::vector<pid_t> pending = listed_children_of(ancestor); !pending.empty();) {
    const pid_t process = pending.back();
    pending.pop_back();
    for (const pid_t thread : ids_in(proc_folder_of(process) / "task")) {
      const std::optional<ProcStat> stat = stat_in(proc_folder_of(process, thread));
      if (!stat) continue;
      uint64_t cpu_nanoseconds = 0;
      std::ifstream(proc_folder_of(process, thread) / "schedstat") >> cpu_nanoseconds;
      activity.threads.insert(thread);
      activity.is_at_work |= stat->state == 'R' || stat->state == 'D';
      activity.cpu_seconds += 1e-9 * static_cast<double>(cpu_nanoseconds);
    }
    std::ranges::copy(listed_children_of(process), std::back_inserter(pending));
  }
  return activity;
}

// Returns whether threads that are not at work now stay so for a while. A thread may work in bursts, or be
// waiting for its interpreter's lock.
bool stays_at_rest(pid_t ancestor, const Activity& before) {
  constexpr std::chrono::duration<double> kWindow(0.1);
  constexpr double kMaxLoad = 0.02;
  std::this_thread::sleep_for(kWindow);
  const Activity after = activity_below(ancestor);
  return !after.is_at_work && after.threads == before.threads &&
         after.cpu_seconds - before.cpu_seconds < kMaxLoad * kWindow.count();
}

}  // namespace

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> processes = ids_in("/proc");
  std::erase_if(processes, [&](pid_t process) {
    const std::optional<ProcStat> stat = stat_in(proc_folder_of(process));
    return !stat || stat->parent != parent;
  });
  return processes;
}

bool ActivityWatch::comes_to_rest(pid_t ancestor) {
  constexpr double kPatienceSeconds = 0.5;  // LLVM's and Intel's OpenMP spin for 0.2 s
  constexpr std::chrono::microseconds kPause(500);
  const double deadline = steady_seconds() + kPatienceSeconds;
  for (;; std::this_thread::sleep_for(kPause)) {
    const Activity now = activity_below(ancestor);
    if (!now.is_at_work) {
      if (now.threads.size() <= 1 || std::ranges::includes(resting_threads_, now.threads)) return true;
      if (stays_at_rest(ancestor, now)) {
        resting_threads_ = now.threads;
        return true;
      }
    }
    if (steady_seconds() >= deadline) return false;
  }
}

}  // namespace tunefarm::command

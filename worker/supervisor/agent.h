#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/wire/connection.h"
#include "worker/device.h"
#include "worker/supervisor/crew.h"

namespace tunefarm {

// The `tune` that started a worker. Such a worker does not drain, and exits if its device fails.
struct OwningTune {
  std::string team;                         // identifies the `tune` to the coordinator
  std::optional<std::string> device_class;  // the class that it saw, and waits for
};

struct ServedDevice {
  DeviceSpec spec;
  std::optional<Crew::Rule> crew_rule;  // where more workers may join the first
};

struct WorkerOptions {
  std::vector<ServedDevice> devices;  // one crew for each entry
  Connection::Source coordinator;     // called from several threads
  std::filesystem::path data_dir;
  std::filesystem::path shared_folder;  // of its executors; it lives as long as the `tune` or `worker`
  std::string name;
  std::optional<OwningTune> tune;    // a lab's worker has none
  uint32_t compilers = 0;            // the maximum number of runners that compile ahead
  double drain_s = 0;                // the time allowed to finish a lease after SIGTERM
  std::optional<double> max_idle_s;  // a device leaves after this long without a lease
  std::optional<std::filesystem::path>
      health_path;  // of a file that is touched whenever a coordinator answers
};

// The main function of a worker: takes leases from the coordinator and has runners perform them, until a
// signal stops it. After a first SIGTERM it finishes the leases that it holds. Throws where the coordinator
// turns it away.
void run_worker(const WorkerOptions& options);

}  // namespace tunefarm

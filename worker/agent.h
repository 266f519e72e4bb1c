#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/wire/connection.h"
#include "worker/device.h"

namespace tunefarm {

struct WorkerOptions {
  std::vector<DeviceSpec> devices;  // one worker for each entry
  Connection::Source coordinator;   // called from several threads
  std::filesystem::path data_dir;
  std::string name;
  // Identifies the `tune` that started the worker, if one did. Such a worker does not drain, and exits if its
  // device fails.
  std::string team;
  std::string device_class;           // the class that its `tune` saw and waits for
  uint32_t compilers = 0;             // the maximum number of runners that compile ahead
  double drain_s = 0;                 // the time allowed to finish a lease after SIGTERM
  std::optional<double> max_idle_s;   // a device leaves after this long without a lease
  std::filesystem::path health_file;  // if set, it is touched whenever a coordinator answers
};

// The main function of a worker: takes leases from the coordinator and has runners perform them, until a
// signal stops it. After a first SIGTERM it finishes the leases that it holds. Throws where the coordinator
// turns it away.
void run_worker(const WorkerOptions& options);

}  // namespace tunefarm

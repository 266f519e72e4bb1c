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
  // Of the `tune` that started it. Such a worker does not drain, and ends where its device fails.
  std::string team;
  std::string device_class;  // that its `tune` saw, and waits for
  uint32_t compilers = 0;    // that work ahead of its GPUs
  double drain_s = 0;
  std::optional<double> max_idle_s;   // a device that has had no lease for so long leaves
  std::filesystem::path health_file;  // if set, it is touched whenever a coordinator answers
};

// The main function of a worker: takes leases from the coordinator and has runners perform them, until a
// signal stops it. After a first SIGTERM it finishes the leases that it holds. Throws where the coordinator
// turns it away.
void run_worker(const WorkerOptions& options);

}  // namespace tunefarm

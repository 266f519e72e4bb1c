#pragma once

#include <filesystem>
#include <string>

#include "worker/device.h"

namespace tunefarm {

struct WorkerOptions {
  DeviceSpec device;
  // Read again whenever it changes, so that the worker follows a new coordinator.
  std::filesystem::path invitation;
  std::filesystem::path data_dir;
  std::string team;
};

// The main function of a worker: takes leases from the coordinator and has a runner perform them, until a
// signal stops it. Throws where the coordinator turns it away or the device fails.
void run_worker(const WorkerOptions& options);

}  // namespace tunefarm

#pragma once

#include "worker/channel.h"
#include "worker/device_id.h"
#include "worker/supervisor/device_lock.h"
#include "worker/supervisor/interruptible_thread.h"
#include "worker/supervisor/shared_cache.h"

namespace tunefarm {

// Serves one runner's requests for what it shares with other processes. It holds the device's lock and the
// caches' claims on the runner's behalf, and they end with this object. A request may wait for other
// processes, so it is served on a thread, which also sends the reply. The methods are for one calling thread.
class Broker {
 public:
  struct Folders {
    std::optional<std::filesystem::path> binaries;
    std::optional<std::filesystem::path> reference_outputs;
  };

  // `channel` is the supervisor's end of the runner's socket, and must outlive this object.
  Broker(int channel, DeviceId device, const Folders& folders);

  // Sets the lock of the device that the runner has opened. Until then, it holds only the host's CPU.
  void set_lock(DeviceLock lock);
  // From now on, the runner shares cached entries only with runners of the same files, at any sizes. The
  // files' hashes must be the coordinator's own, and not a submitter's.
  void keep_to_files_of(const wire::Problem& problem);
  // Begins to serve a request. One that is still waiting is given up, as a runner asks for one thing at a
  // time.
  void serve(RunnerRequest request, Attachment attachment);
  // Takes the device and all claims away from the runner.
  void revoke_all();

 private:
  struct Reply {
    wire::ToRunner::Reply message;
    Attachment attachment;
  };

  Reply reply_to(const RunnerRequest& request, const Attachment& attachment, const std::stop_token& stop);
  void hold_device(uint32_t use, const std::stop_token& stop);
  SharedCache& cache_called(RunnerRequest::Cache cache);

  int channel_;
  DeviceId device_;
  DeviceLock lock_;
  std::optional<DeviceLock::Hold> hold_;
  SharedCache binaries_;
  SharedCache reference_outputs_;
  Attachment attachment_;  // of the request that is being served
  // While this thread exists, only it may touch the members above.
  std::optional<InterruptibleThread> serving_;
};

}  // namespace tunefarm

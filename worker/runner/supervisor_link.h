#pragma once

#include <functional>
#include <memory>

#include "backends/binary_cache.h"
#include "worker/channel.h"
#include "worker/device.h"
#include "worker/device_use.h"
#include "worker/phases.h"

// A runner's end of its channel, through which it gets all that it shares with other processes. These are for
// the runner's main thread. They end the process if the supervisor is gone, and throw std::runtime_error with
// its reason if it cannot do what is asked.
namespace tunefarm {

void send_to_supervisor(const wire::FromRunner& message, const Attachment& attachment = {});
// Blocks for the supervisor's next message.
Received<wire::ToRunner> receive_from_supervisor();

// The supervisor holds the device for the runner while this object lives. A runner has one hold at a time.
class DeviceHold {
 public:
  // Waits until the device is free for this use, which counts against no time limit, and enters the phase
  // `then`.
  DeviceHold(DeviceUse use, PhaseReporter& phases, Phase::Kind then = Phase::PREPARING);
  DeviceHold(const DeviceHold&) = delete;
  DeviceHold& operator=(const DeviceHold&) = delete;
  ~DeviceHold();

  [[nodiscard]] DeviceUse use() const { return use_; }

 private:
  DeviceUse use_;
};

// Returns the cache of binaries that the supervisor keeps for this runner's back end.
std::shared_ptr<BinaryCache> supervisors_binary_cache();

constexpr size_t kMaxSharedReferenceBytes = size_t{128} << 20;

// Passes a reference's outputs to `use`. The runners of a device share them under `key`, a hash, so that only
// one calls `run_reference`. Where the problem's buffers take too many `buffer_bytes`, each runs it for
// itself, as it does where `run_reference` returns no bytes to share.
void with_reference_outputs(const std::string& key, size_t buffer_bytes,
                            const std::function<std::string()>& run_reference,
                            const std::function<void(std::string_view)>& use);

// Returns the device on which this runner, that of a command device, runs its programs.
FoundDevice ask_for_host_device();

}  // namespace tunefarm

#include "worker/supervisor/broker.h"

#include "common/hash.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm {

Broker::Broker(int channel, DeviceId device, const Folders& folders)
    : channel_(channel),
      device_(std::move(device)),
      binaries_(folders.binaries),
      reference_outputs_(folders.reference_outputs) {}

void Broker::set_lock(DeviceLock lock) {
  serving_.reset();
  lock_ = std::move(lock);
}

void Broker::keep_to_files_of(const wire::Problem& problem) {
  Hasher hasher;
  hasher.add(problem.main());
  for (const wire::Problem::File& file : problem.files()) hasher.add(file.path()).add(file.hash());
  serving_.reset();
  binaries_.set_scope(hasher.hex());
  reference_outputs_.set_scope(hasher.hex());
}

void Broker::serve(RunnerRequest request, Attachment attachment) {
  serving_.reset();
  if (request.has_release_device()) return hold_.reset();
  attachment_ = std::move(attachment);
  serving_.emplace([this, request = std::move(request)](const std::stop_token& stop) {
    Reply reply = reply_to(request, std::exchange(attachment_, std::nullopt), stop);
    wire::ToRunner message;
    *message.mutable_reply() = std::move(reply.message);
    write_message(channel_, message, reply.attachment);  // A dead runner shows where its channel is read.
  });
}

void Broker::revoke_all() {
  serving_.reset();
  hold_.reset();
  binaries_.end_claim(std::nullopt);
  reference_outputs_.end_claim(std::nullopt);
}

// Does what the runner asks for, and may block. An error becomes the reply's failure.
Broker::Reply Broker::reply_to(const RunnerRequest& request, const Attachment& attachment,
                               const std::stop_token& stop) {
  Reply reply;
  try {
    switch (request.kind_case()) {
      case RunnerRequest::kHoldDevice:
        hold_device(request.hold_device(), stop);
        break;
      case RunnerRequest::kFetch:
        reply.attachment = cache_called(request.fetch().cache()).fetch(request.fetch(), stop);
        break;
      case RunnerRequest::kEndClaim:
        cache_called(request.end_claim()).end_claim(attachment);
        break;
      case RunnerRequest::kFindHostDevice:
        *reply.message.mutable_host_device() = to_wire(find_host_of_commands(device_));
        break;
      default:
        reply.message.set_failure("the runner's request is of no known kind");
    }
  } catch (const std::exception& error) {
    reply.message.set_failure(error.what());
  }
  return reply;
}

// The earlier hold ends first, or the runner would wait for itself.
void Broker::hold_device(uint32_t use, const std::stop_token& stop) {
  if (use > static_cast<uint32_t>(DeviceUse::kTimeWithHost))
    throw std::runtime_error("a device has no such use");
  hold_.reset();
  hold_ = lock_.acquire(static_cast<DeviceUse>(use), stop);
}

SharedCache& Broker::cache_called(RunnerRequest::Cache cache) {
  return cache == RunnerRequest::BINARIES ? binaries_ : reference_outputs_;
}

}  // namespace tunefarm

#include "worker/runner/supervisor_link.h"

#include <unistd.h>

#include "common/invariant.h"

namespace tunefarm {
namespace {

// Sends a request, and waits for its reply.
Received<wire::ToRunner> ask(const RunnerRequest& request, const Attachment& attachment = {}) {
  wire::FromRunner message;
  *message.mutable_request() = request;
  send_to_supervisor(message, attachment);
  Received<wire::ToRunner> received = receive_from_supervisor();
  ensure(received.message.has_reply(), "a supervisor answers a request with a reply");
  if (received.message.reply().has_failure()) throw std::runtime_error(received.message.reply().failure());
  return received;
}

Attachment fetch_entry(RunnerRequest::Cache cache, const std::string& key, bool claims) {
  RunnerRequest request;
  request.mutable_fetch()->set_cache(cache);
  request.mutable_fetch()->set_key(key);
  request.mutable_fetch()->set_claims(claims);
  return ask(request).attachment;
}

void end_claim(RunnerRequest::Cache cache, const Attachment& contents) {
  RunnerRequest request;
  request.set_end_claim(cache);
  ask(request, contents);
}

// Makes the entry that this runner has claimed, and gives the supervisor a copy. If `make` throws, the claim
// passes to the next process that waits for it.
std::string make_claimed_entry(RunnerRequest::Cache cache, const std::function<std::string()>& make) {
  std::string contents;
  try {
    contents = make();
  } catch (...) {
    end_claim(cache, std::nullopt);
    throw;
  }
  end_claim(cache, SealedBytes::copy_of(contents));
  return contents;
}

class SupervisorsBinaryCache final : public BinaryCache {
 public:
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const override {
    const Attachment cached = fetch_entry(RunnerRequest::BINARIES, key, /*claims=*/false);
    return cached ? std::optional<std::string>(cached->view()) : std::nullopt;
  }

  std::string find_or_make(const std::string& key, const std::function<std::string()>& make) override {
    const Attachment cached = fetch_entry(RunnerRequest::BINARIES, key, /*claims=*/true);
    return cached ? std::string(cached->view()) : make_claimed_entry(RunnerRequest::BINARIES, make);
  }
};

}  // namespace

void send_to_supervisor(const wire::FromRunner& message, const Attachment& attachment) {
  if (!write_message(kChannelFd, message, attachment)) _exit(0);
}

Received<wire::ToRunner> receive_from_supervisor() {
  std::optional<Received<wire::ToRunner>> received = read_from_supervisor(kChannelFd);
  if (!received) _exit(0);
  return std::move(*received);
}

DeviceHold::DeviceHold(DeviceUse use, PhaseReporter& phases, Phase::Kind then) : use_(use) {
  phases.enter(Phase::WAITING);
  RunnerRequest request;
  request.set_hold_device(static_cast<uint32_t>(use));
  ask(request);
  phases.enter(then);
}

DeviceHold::~DeviceHold() {
  wire::FromRunner message;
  message.mutable_request()->set_release_device(true);
  send_to_supervisor(message);
}

std::shared_ptr<BinaryCache> supervisors_binary_cache() { return std::make_shared<SupervisorsBinaryCache>(); }

void with_reference_outputs(const std::string& key, size_t buffer_bytes,
                            const std::function<std::string()>& run_reference,
                            const std::function<void(std::string_view)>& use) {
  if (buffer_bytes > kMaxSharedReferenceBytes) return use(run_reference());
  if (const Attachment shared = fetch_entry(RunnerRequest::REFERENCE_OUTPUTS, key, /*claims=*/true))
    return use(shared->view());
  use(make_claimed_entry(RunnerRequest::REFERENCE_OUTPUTS, run_reference));
}

FoundDevice ask_for_host_device() {
  RunnerRequest request;
  request.set_find_host_device(true);
  return from_wire(ask(request).message.reply().host_device());
}

}  // namespace tunefarm

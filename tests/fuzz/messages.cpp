// Feeds a coordinator's core with messages of every role. It must answer each without an exception, serve an
// honest peer afterwards, and leave a store from which another core resumes.
//
// An input is a list of steps: a byte for the sender and what follows, a byte for a sound message to start
// from, two for a length, and so many bytes. These are appended, which protobuf reads as a merge, or are
// patches to the message's bytes.
#include <array>
#include <cstdlib>

#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "coordinator/core.h"
#include "tests/support/memory_store.h"

namespace tunefarm::test {
namespace {

using wire::Member;
using wire::ToCoordinator;

constexpr const char* kProblem = R"toml(source = "k.cl"
constraints = ["A * B < 7"]
sizes = { n = 64 }
parameters = { A = [1, 2, 4], B = "range(3)" }
arguments = { out = { type = "float32", count = "n", access = "write" } }
launch = [{ kernel = "k", arguments = ["out"], local = ["A"], groups = ["n // A"] }]
verify = { sizes = [{ n = 8 }], reference = { kernel = "r", arguments = ["out"], global = ["n"] } }
)toml";

wire::Device a_device() {
  return to_wire(Descriptor{
      "amd", "gpu", "rdna2", "GPU", "opencl", "1", {256, 256, 256, 64, 16384, 1 << 28, 8, 1, 1, 0}});
}

ToCoordinator::Submit a_submission() {
  ProblemFiles files("", "k.toml");
  files.add("k.toml", kProblem);
  files.add("k.cl", "");
  ToCoordinator::Submit submit;
  *submit.mutable_problem() = to_wire(load_problem(files, {}));
  *submit.mutable_search()->add_devices() = a_device();
  submit.mutable_search()->set_strategy("local");
  submit.mutable_search()->set_window(2);
  submit.mutable_search()->set_warm_start(true);
  submit.mutable_budget()->set_trials(4);
  submit.mutable_budget()->set_compile_limit_s(1);
  submit.mutable_budget()->set_launch_limit_s(1);
  return submit;
}

class Conversation {
 public:
  void play(std::string_view input) {
    send("submitter", Member::SUBMITTER, sound_message(0, "").SerializeAsString());
    for (const char* worker : {"worker 1", "worker 2"})
      send(worker, Member::WORKER, sound_message(2, worker).SerializeAsString());
    step(1);
    while (input.size() >= 4) {
      const auto byte = [&](size_t at) { return static_cast<uint8_t>(input[at]); };
      const std::string_view noise = input.substr(4, byte(2) + 256U * (byte(3) % 4U));
      act(byte(0), byte(1), noise);
      input.remove_prefix(4 + noise.size());
    }
    for (int cores = 0; cores < 2; ++cores, restart()) {
      ToCoordinator status;
      status.set_protocol(kProtocolVersion);
      status.mutable_status();
      send("honest", Member::READER, status.SerializeAsString());
      step(0.1);
      if (!replies_["honest"].has_status()) std::abort();
      replies_.clear();
    }
  }

 private:
  void act(unsigned flags, unsigned kind, std::string_view noise) {
    constexpr std::array<std::pair<const char*, Member::Role>, 4> kPeers{{{"worker 1", Member::WORKER},
                                                                          {"worker 2", Member::WORKER},
                                                                          {"submitter", Member::SUBMITTER},
                                                                          {"reader", Member::READER}}};
    const auto& [peer, role] = kPeers.at(flags % 4);
    std::string bytes = sound_message(kind, peer).SerializeAsString();
    if ((flags & 4U) == 0) bytes += noise;
    for (; (flags & 4U) != 0 && noise.size() >= 3; noise.remove_prefix(3))
      bytes[(256U * static_cast<uint8_t>(noise[0]) + static_cast<uint8_t>(noise[1])) % bytes.size()] =
          noise[2];
    send(peer, role, bytes);
    if ((flags & 8U) == 0) step(1);
    for (int seconds = 0; flags >> 4 == 13 && seconds < 12; ++seconds) step(1);
    if (flags >> 4 == 14) core_->revoke(peer);
    if (flags >> 4 == 15) restart();
  }

  ToCoordinator sound_message(unsigned kind, const std::string& peer) {
    static const ToCoordinator::Submit submission = a_submission();
    const wire::FromCoordinator::Lease& lease = leases_[peer];
    const unsigned variety = kind / 12;
    ToCoordinator message;
    message.set_protocol(kProtocolVersion);
    switch (kind % 12) {
      case 0:
        *message.mutable_submit() = submission;
        message.mutable_submit()->mutable_order()->set_priority(static_cast<int>(variety));
        break;
      case 1:
        *message.mutable_submit() = submission;
        break;
      case 2:
        *message.mutable_heartbeat()->mutable_device() = a_device();
        message.mutable_heartbeat()->set_lease(lease.id());
        break;
      case 3:
      case 4:
        message.mutable_result()->set_lease(lease.id());
        for (int i = 0; i < lease.task().configs_size(); ++i) {
          *message.mutable_result()->mutable_answer()->add_outcomes() =
              to_wire(Outcome{Status::kOk, summarize({1.0 + variety})});
        }
        break;
      case 5:
        message.mutable_result()->set_lease(lease.id());
        *message.mutable_result()->mutable_answer()->add_outcomes() =
            to_wire(failure(static_cast<Status>(2 + variety % 6), "why"));
        break;
      case 6:
        message.set_want_problem(lease.task().problem_hash());
        break;
      case 7:
        message.mutable_status()->set_campaign("k");
        break;
      case 8:
        message.mutable_control()->set_campaign("k");
        message.mutable_control()->set_action(static_cast<ToCoordinator::Control::Action>(variety % 4));
        break;
      case 9:
        message.mutable_query()->set_collection(static_cast<wire::Query::Collection>(variety));
        message.mutable_query()->set_id("k");
        break;
      case 10:
        message.set_watch(true);
        break;
      default:
        break;
    }
    return message;
  }

  void send(const std::string& peer, Member::Role role, const std::string& bytes) {
    Member member;
    member.set_role(role);
    core_->receive(peer, member, bytes, now_);
  }

  void step(double seconds) {
    now_ += seconds;
    for (int steps = 0; steps < 2; ++steps) {
      for (const auto& [peer, message] : core_->step(now_).messages) {
        replies_[peer] = message;
        if (message.has_lease()) leases_[peer] = message.lease();
      }
    }
  }

  void restart() { core_.emplace(store_, ++cores_ << 32, true); }

  MemoryStore store_;
  std::optional<Core> core_{std::in_place, store_, 1, true};
  uint64_t cores_ = 0;
  double now_ = 1000;
  std::map<std::string, wire::FromCoordinator::Lease> leases_;
  std::map<std::string, wire::FromCoordinator> replies_;
};

}  // namespace
}  // namespace tunefarm::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tunefarm::test::Conversation().play({reinterpret_cast<const char*>(data), size});
  return 0;
}

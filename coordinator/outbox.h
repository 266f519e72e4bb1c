#pragma once

#include <string>
#include <vector>

#include "common/wire/messages.pb.h"

namespace tunefarm {

// A heartbeat that does not name a lease or a build may have crossed it in transit. After this long, it
// counts as lost and is sent again.
constexpr double kResendSeconds = 0.5;

// The messages and log events of one step of the core. They may be sent once its writes are on disk.
struct Outbox {
  struct Envelope {
    std::string peer;
    wire::FromCoordinator message;
  };
  struct Event {
    bool is_warning;
    std::string text;
  };

  std::vector<Envelope> messages;
  std::vector<Event> events;  // for the log
  // The workers that have missed heartbeats. Call Core::hang_up() for those whose connection is closed.
  std::vector<std::string> quiet;
  bool more_work = false;  // call step() again without waiting

  wire::FromCoordinator& to(const std::string& peer) {
    return messages.emplace_back(Envelope{peer, {}}).message;
  }
};

}  // namespace tunefarm

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/campaign.h"

namespace tunefarm {

// The coordinator as a state machine: messages and the time go in, messages come out. It has no socket, clock
// or thread. After a StoreError it must be thrown away; a new one resumes from the store.
class Core {
 public:
  // A worker or client that is silent for so long is gone, and its lease goes to another.
  static constexpr double kSilenceSeconds = 10;

  struct Envelope {
    std::string peer;
    wire::FromCoordinator message;
  };
  struct Actions {
    std::vector<Envelope> messages;
    bool more_work = false;  // call step() again without waiting
  };

  // No two cores of a store may have the same epoch.
  Core(Store& store, uint64_t epoch) : store_(store), last_lease_(epoch << 32) {}

  // `now` is in seconds of Unix time, and never goes back.
  void receive(const std::string& peer, wire::Member::Role role, const wire::ToCoordinator& message,
               double now);
  // Moves the campaigns on and commits. What it returns may be sent: all that it acknowledges is on disk.
  Actions step(double now);

 private:
  struct Lease {
    uint64_t id;
    Campaign* campaign;
    Campaign::Assignment assignment;
    double sent_at;
  };
  struct Worker {
    std::string device_class;
    std::string team;
    double heard_at = 0;
    std::optional<Lease> lease;
  };
  struct Client {
    Campaign* campaign;
    double heard_at;
    bool wants_progress = true;
    bool told_of_end = false;
  };

  void pass_time(double now);
  void from_worker(const std::string& peer, const wire::ToCoordinator& message);
  void from_client(const std::string& peer, const wire::ToCoordinator& message);
  void on_heartbeat(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat);
  void on_result(const std::string& peer, const wire::ToCoordinator::Result& result);
  void on_submit(const std::string& peer, const wire::ToCoordinator::Submit& submit);
  void forget(const std::string& peer);
  void forget_the_silent();
  void close_unwatched_campaigns();
  void lease_to(const std::string& peer, Worker& worker);
  void send_lease(const std::string& peer, Lease& lease);
  wire::FromCoordinator& message_to(const std::string& peer);

  Store& store_;
  Batch batch_;
  std::vector<Envelope> outbox_;
  std::map<std::string, Campaign> campaigns_;
  std::map<std::string, Worker> workers_;
  std::map<std::string, Client> clients_;
  std::string last_served_;  // campaigns take turns
  uint64_t last_lease_;
  double now_ = 0;
};

}  // namespace tunefarm

#pragma once

#include <map>
#include <set>
#include <string>

#include "coordinator/lease_manager.h"

namespace tunefarm {

// The coordinator as a state machine: messages and the time go in, messages come out. It has no socket, clock
// or thread. After a StoreError it must be thrown away; a new one resumes from the store.
class Core {
 public:
  // A worker or client that is silent for this long counts as gone, and a worker's lease goes to another.
  static constexpr double kSilenceSeconds = 10;

  // Lease numbers count up from `first_lease`, which must lie far from that of any other core of the store.
  // Only a service accepts orders; the coordinator of a `tune` does not.
  Core(Store& store, uint64_t first_lease, bool is_service);

  // Handles one message; the next step() returns any reply. `now` is in seconds of Unix time, and never
  // decreases. No content of `bytes` can harm another peer.
  void receive(const std::string& peer, const wire::Member& member, const std::string& bytes, double now);
  // Drops the peers whose names begin with this public key, and tells them that it was revoked.
  void revoke(const std::string& key);
  void hang_up(const std::string& peer) { forget(peer, "hung up"); }
  // Advances the campaigns, hands out leases and builds, and commits; the core commits nowhere else. The
  // result is safe to send, as all that it acknowledges is on disk.
  Outbox step(double now);

 private:
  struct Client {
    Campaign* campaign;
    Team team;
    double heard_at;
    bool wants_progress = true;
    bool told_of_end = false;
  };

  void pass_time(double now);
  void from_worker(const std::string& peer, const wire::ToCoordinator& message);
  wire::FromCoordinator from_client(const wire::Member& member, const wire::ToCoordinator& message);
  void on_watch(const std::string& peer, const wire::ToCoordinator& message);
  wire::FromCoordinator on_status(const wire::ToCoordinator::StatusRequest& request);
  void forget(const std::string& peer, const std::string& why);
  void forget_client(const std::string& peer);
  void forget_the_silent();
  void tell_watchers();

  bool is_service_;
  Context context_;
  Outbox outbox_;
  Fleet fleet_;
  CampaignScheduler scheduler_{context_, fleet_};
  BuildManager build_manager_;
  LeaseManager lease_manager_;
  std::map<std::string, Client> clients_;  // by peer; each watches a campaign without an order
  std::set<std::string> answered_;         // the peers that have had a reply in this step
  // How long the core has been listening, which is the clock for silence. A long pause of our own adds at
  // most a second, so that it makes no peer seem silent.
  double listened_s_ = 0;
  bool has_seen_time_ = false;
  double swept_at_ = 0;
};

}  // namespace tunefarm

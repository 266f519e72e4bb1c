#pragma once

#include <map>
#include <string>

#include "coordinator/campaign_scheduler.h"
#include "coordinator/outbox.h"

namespace tunefarm {

// Keeps the workers' compilers supplied with the campaigns' builds. Each side sends its whole list of a
// worker's builds, so a message that is lost or repeated is mended by the next.
class BuildManager {
 public:
  // Ids count up from `last_id`, which must lie far from that of any other core of the store.
  BuildManager(const Context& context, Fleet& fleet, CampaignScheduler& scheduler, Outbox& outbox,
               uint64_t last_id)
      : context_(context), fleet_(fleet), scheduler_(scheduler), outbox_(outbox), last_id_(last_id) {}

  // Takes in what a worker of the fleet says of its builds. Throws MalformedRecord.
  void on_heartbeat(const Fleet::Worker& worker, const wire::ToCoordinator::Heartbeat& heartbeat);
  // Gives up the builds of the workers that have left, are draining or are in quarantine.
  void drop_lost_builds();
  // Fills the free compilers, and sends each worker whose builds have changed its list.
  void hand_out_builds();

  // Returns the problem with this hash if one of the worker's builds needs it, and otherwise null.
  [[nodiscard]] std::shared_ptr<const Problem> problem_of(const std::string& peer,
                                                          const std::string& hash) const;

 private:
  struct Entry {
    BuildOrder order;
    bool is_known = false;  // the worker's last heartbeat has named it
  };
  // The unfinished builds of one worker.
  struct List {
    std::map<uint64_t, Entry> entries;  // by id
    bool must_send = false;
    double sent_at = 0;
  };

  void fill(List& list, const Fleet::Worker& worker, std::vector<Campaign*>& campaigns);
  void send(List& list, const std::string& peer);

  const Context& context_;
  Fleet& fleet_;
  CampaignScheduler& scheduler_;
  Outbox& outbox_;
  uint64_t last_id_;
  std::map<std::string, List> lists_;  // by peer, for each worker that has compilers
};

}  // namespace tunefarm

#pragma once

#include <string>

#include "coordinator/build_manager.h"

namespace tunefarm {

// Handles the core's workers: it grants and takes back leases, drops silent workers, and quarantines those
// that fail a health check.
class LeaseManager {
 public:
  LeaseManager(Context& context, Fleet& fleet, CampaignScheduler& scheduler, BuildManager& builds,
               Outbox& outbox, uint64_t last_lease)
      : context_(context),
        fleet_(fleet),
        scheduler_(scheduler),
        builds_(builds),
        outbox_(outbox),
        last_lease_(last_lease) {}

  // These handle a worker's messages, and throw MalformedRecord for an invalid one. `heard_at` is on the same
  // clock as the arguments of dismiss_silent().
  void on_heartbeat(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat,
                    double heard_at);
  void on_result(const std::string& peer, const wire::ToCoordinator::Result& result, double heard_at);
  void on_want_problem(const std::string& peer, const wire::ToCoordinator& request);

  // Removes the worker, and returns its job to the run. An unknown peer is ignored.
  void dismiss(const std::string& peer, const std::string& why);
  // Dismisses the workers last heard before `heard_before`, and lists in the outbox those last heard before
  // `quiet_before`.
  void dismiss_silent(double heard_before, double quiet_before);
  // Leases the probation jobs that are due, and then the campaigns' jobs to idle workers.
  void hand_out_leases();
  // Returns why a `tune` should stop waiting for its own workers of this class, if it should.
  [[nodiscard]] std::optional<std::string> why_hopeless(const std::string& device_class,
                                                        const Team& team) const;

 private:
  using Worker = Fleet::Worker;

  void lease(Worker& worker, Assignment assignment);
  void send_lease(Worker& worker);
  void take_back(Worker& worker);
  void renew_probations(const Assignment& confirmed);
  void judge(Worker& worker, const JobResult& result);
  struct TimeVerdict {
    std::optional<std::string> fault;  // set if the time is held against the worker
    bool must_wait = false;            // no verdict until other workers have reconnected to a new coordinator
  };
  TimeVerdict judge_time(const Worker& worker, const Assignment& assignment, double took_ms);
  void quarantine(Worker& worker, const Fleet::Quarantine& terms, const Assignment* failed);
  void schedule_probation(Worker& worker);
  void log(const Worker& worker, bool is_warning, const std::string& what);

  Context& context_;
  Fleet& fleet_;
  CampaignScheduler& scheduler_;
  BuildManager& builds_;
  Outbox& outbox_;
  uint64_t last_lease_;
};

}  // namespace tunefarm

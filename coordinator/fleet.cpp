#include "coordinator/fleet.h"

#include <fmt/core.h>

#include "common/hash.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

std::string activity_in(const Job& job) {
  constexpr size_t kMaxBytes = 200;
  if (job.tests_worker()) return "is checked with a known good configuration";
  if (job.is_race()) return fmt::format("races {} configurations", job.trials.size());
  const char* verb = job.kind == JobKind::kSanitize ? "sanitizes the finalist " : "measures ";
  return (job.kind == JobKind::kCheck ? "checks the finalist " : verb) +
         in_brief(config_from(job.task.configs(0))).substr(0, kMaxBytes);
}

}  // namespace

Fleet::Worker& Fleet::join(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat) {
  constexpr size_t kMaxNameBytes = 100;
  constexpr uint32_t kMaxLookahead = 128;
  constexpr size_t kMaxDescriptionBytes = 4096;
  if (!heartbeat.has_device() ||
      heartbeat.device().ByteSizeLong() + heartbeat.team().size() > kMaxDescriptionBytes ||
      heartbeat.replayable().ByteSizeLong() > 4 * kMaxDescriptionBytes) {
    throw MalformedRecord("a worker must describe its device, in at most 4 KiB");
  }
  const Descriptor device = from_wire(heartbeat.device());
  const std::string device_class = device.device_class();
  if (workers_.size() == kMaxWorkers ||
      (classes_.size() == kMaxClasses && !classes_.contains(device_class))) {
    throw MalformedRecord(fmt::format("the fleet is at its limit of {} workers or {} device classes",
                                      kMaxWorkers, kMaxClasses));
  }

  // Anyone who knew the peer's name could take over its connection, so only a hash of it is shown.
  const std::string name = heartbeat.name().substr(0, kMaxNameBytes) + "#" + hash_of(peer).substr(0, 8);
  if (by_name_.contains(name)) throw MalformedRecord("another worker has this name; start again");

  Worker& worker = workers_[peer] = {peer, name, device_class, team_from(heartbeat.team()),
                                     std::min(heartbeat.lookahead(), kMaxLookahead)};
  by_name_[name] = &worker;
  ++classes_.try_emplace(device_class, DeviceClass{device, heartbeat.replayable()})
        .first->second.pools[worker.team]
        .size;
  return worker;
}

void Fleet::refile(Worker& worker) {
  Pool& pool = classes_.at(worker.device_class).pools.at(worker.team);
  if (worker.is_able() != worker.counts_as_able) {
    worker.counts_as_able = worker.is_able();
    pool.able = worker.is_able() ? pool.able + 1 : pool.able - 1;
    size_t& at_host_device = pool.able_by_host_device[host_device_of(worker.name)];
    at_host_device = worker.is_able() ? at_host_device + 1 : at_host_device - 1;
    if (at_host_device == 0) pool.able_by_host_device.erase(host_device_of(worker.name));
    version_ += worker.is_able() ? 1 : 0;
  }

  if (!worker.is_able() || worker.lease) {
    if (worker.place_in_line) pool.idle.erase(*worker.place_in_line);
    worker.place_in_line.reset();
  } else if (!worker.place_in_line) {
    worker.place_in_line = ++last_in_line_;
    pool.idle[last_in_line_] = &worker;
  }

  if (worker.quarantine) {
    quarantined_[worker.name] = &worker;
  } else {
    quarantined_.erase(worker.name);
  }
}

void Fleet::remove(Worker& worker) {
  // This makes refile() take the worker out of the counts, the idle queue and the quarantine list.
  worker.draining = true;
  worker.quarantine.reset();
  refile(worker);
  std::map<Team, Pool>& pools = classes_.at(worker.device_class).pools;
  if (--pools.at(worker.team).size == 0) pools.erase(worker.team);
  if (pools.empty()) classes_.erase(worker.device_class);
  by_name_.erase(worker.name);
  workers_.erase(workers_.find(worker.peer));
}

const Fleet::Worker* Fleet::named(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

const Fleet::Pool& Fleet::pool(const std::string& device_class, const Team& team) const {
  static const Pool empty;
  const auto found = classes_.find(device_class);
  if (found == classes_.end()) return empty;
  const auto of_team = found->second.pools.find(team);
  return of_team != found->second.pools.end() ? of_team->second : empty;
}

wire::WorkerStatus Fleet::status_of(const Worker& worker) const {
  wire::WorkerStatus status;
  status.set_name(worker.name);
  *status.mutable_device() = to_wire(classes_.at(worker.device_class).device);
  status.set_results(worker.results);
  status.set_quarantines(worker.times_quarantined);
  status.set_state(worker.lease ? wire::WorkerStatus::BUSY : wire::WorkerStatus::IDLE);
  if (worker.draining) status.set_state(wire::WorkerStatus::DRAINING);
  if (worker.quarantine) {
    status.set_state(wire::WorkerStatus::QUARANTINED);
    status.set_reason(worker.quarantine->reason);
  } else if (worker.lease) {
    status.set_campaign(worker.lease->assignment.campaign_id);
    status.set_activity(activity_in(worker.lease->assignment.job));
  }
  return status;
}

}  // namespace tunefarm

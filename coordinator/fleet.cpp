#include "coordinator/fleet.h"

#include <fmt/format.h>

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

// Adds a worker that has become able to the pool's counts, or takes out one that no longer is.
void count_in(Fleet::Pool& pool, const Fleet::Worker& worker) {
  const auto change = [&](size_t& count, size_t by) { count = worker.is_able() ? count + by : count - by; };
  const auto change_at = [&](std::map<std::string, size_t>& counts, const std::string& key) {
    change(counts[key], 1);
    if (counts[key] == 0) counts.erase(key);
  };
  change(pool.able.workers, 1);
  change(pool.able.lookahead, worker.lookahead);
  change(pool.able.compilers, worker.compilers);
  change_at(pool.able_by_machine, worker.machine);
  change_at(pool.able_by_host_device, host_device_of(worker.name));
}

}  // namespace

Fleet::Worker& Fleet::join(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat) {
  constexpr size_t kMaxNameBytes = 100;
  constexpr uint32_t kMaxLookahead = 128;
  constexpr uint32_t kMaxCompilers = 1024;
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

  const WorkerTraits traits{.name = name,
                            .machine = hash_of(heartbeat.machine()),
                            .lookahead = std::min(heartbeat.lookahead(), kMaxLookahead),
                            .compilers = std::min(heartbeat.compilers(), kMaxCompilers)};
  Worker& worker = workers_[peer] = {traits, peer, device_class, team_from(heartbeat.team())};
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
    count_in(pool, worker);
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

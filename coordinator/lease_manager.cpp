#include "coordinator/lease_manager.h"

#include <fmt/format.h>

#include <cmath>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

// This many probation attempts come in quick succession; later ones are much further apart.
constexpr size_t kQuickProbations = 8;

// Tells the lease's run for how long it has been compiling. Returns false if the run is gone, or gives it up.
bool is_still_wanted(const Fleet::Lease& lease, const wire::ToCoordinator::Heartbeat& heartbeat) {
  const std::shared_ptr<Run> run = lease.assignment.run.lock();
  if (!run || heartbeat.lease() != lease.id) return run != nullptr;
  return run->note_compiling(lease.assignment.job, believable_ms(heartbeat.lease_compiled_ms()));
}

}  // namespace

// Logs an event of a worker. For a `tune`'s own workers, whose coming and going is routine, it logs only
// warnings.
void LeaseManager::log(const Worker& worker, bool is_warning, const std::string& what) {
  if (is_warning || !worker.team)
    outbox_.events.push_back({is_warning, fmt::format("worker {} {}", worker.name, what)});
}

void LeaseManager::on_heartbeat(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat,
                                double heard_at) {
  constexpr size_t kMaxReasonBytes = 500;
  const auto known = fleet_.workers().find(peer);
  const bool is_new = known == fleet_.workers().end();
  Worker& worker = is_new ? fleet_.join(peer, heartbeat) : known->second;
  if (is_new) log(worker, false, "joined: " + fleet_.classes().at(worker.device_class).device.label());
  worker.heard_at = heard_at;
  worker.draining = worker.draining || heartbeat.draining();

  // End a lease that is no longer wanted or a machine-bound quarantine whose run is gone, and quarantine a
  // worker that reports a faulty device.
  if (worker.lease && !worker.quarantine && !is_still_wanted(*worker.lease, heartbeat)) take_back(worker);
  if (worker.quarantine && worker.quarantine->is_machine_bound &&
      worker.quarantine->probation[0].run.expired()) {
    take_back(worker);
    worker.quarantine.reset();
    log(worker, true, "is out of quarantine: the search that it was too small for has ended");
  }
  if (!heartbeat.device_fault().empty() && !(worker.quarantine && worker.quarantine->probation.empty())) {
    take_back(worker);
    quarantine(worker, {heartbeat.device_fault().substr(0, kMaxReasonBytes)}, nullptr);
  }
  fleet_.refile(worker);
  builds_.on_heartbeat(worker, heartbeat);

  // Reply, and reconcile the lease that the worker names with the one that it should hold.
  outbox_.to(peer).mutable_heard()->set_quarantine(worker.quarantine ? worker.quarantine->reason : "");
  if (worker.lease && worker.lease->id == heartbeat.lease()) return;
  if (heartbeat.lease() != 0) outbox_.to(peer).set_release(heartbeat.lease());
  if (worker.lease && context_.now - worker.lease->sent_at > kResendSeconds) send_lease(worker);
}

void LeaseManager::on_result(const std::string& peer, const wire::ToCoordinator::Result& result,
                             double heard_at) {
  const auto known = fleet_.workers().find(peer);
  Worker* worker = known != fleet_.workers().end() ? &known->second : nullptr;
  if (worker != nullptr) worker->heard_at = heard_at;

  // Only a result for the worker's current lease counts.
  bool is_stored = false;
  if (worker != nullptr && worker->lease && worker->lease->id == result.lease()) {
    const Assignment& assignment = worker->lease->assignment;
    const JobResult job_result = read_answer(assignment.job, result.answer());
    if (!assignment.run.expired()) {
      Campaign& campaign = *assignment.campaign;
      const double took_s = context_.now - worker->lease->began_at;
      campaign.set_used_s(worker->device_class, campaign.used_s(worker->device_class) + took_s);
      campaign.add_effort(assignment.job, result.answer().effort());
    }
    if (assignment.job.tests_worker()) {
      judge(*worker, job_result);
    } else if (!assignment.run.expired()) {
      assignment.campaign->complete(assignment, job_result, *worker);
      ++worker->results;
      is_stored = true;
    }
    worker->lease.reset();
    fleet_.refile(*worker);
  }

  // Always release the lease, so that the worker stops repeating its result.
  wire::FromCoordinator& reply = outbox_.to(peer);
  reply.set_release(result.lease());
  reply.set_stored(is_stored);
}

// Sends the problem of the worker's lease or of one of its builds, without the contents of the files that it
// has already. Requests for another problem, or in too quick succession, are ignored.
void LeaseManager::on_want_problem(const std::string& peer, const wire::ToCoordinator& request) {
  const std::string& hash = request.want_problem();
  constexpr double kMinSecondsBetween = 2;
  const auto known = fleet_.workers().find(peer);
  if (known == fleet_.workers().end()) return;
  Worker& worker = known->second;
  const bool is_leased = worker.lease && worker.lease->assignment.problem->hash == hash;
  const std::shared_ptr<const Problem> problem =
      is_leased ? worker.lease->assignment.problem : builds_.problem_of(peer, hash);
  std::erase_if(worker.problems_sent_at,
                [&](const auto& entry) { return context_.now - entry.second >= kMinSecondsBetween; });
  if (!problem || !worker.problems_sent_at.emplace(hash, context_.now).second) return;

  wire::FromCoordinator::ProblemFiles& files = *outbox_.to(peer).mutable_problem();
  files.set_hash(hash);
  *files.mutable_problem() = to_wire(*problem);
  const std::set<std::string> at_hand(request.known_files().begin(), request.known_files().end());
  for (wire::Problem::File& file : *files.mutable_problem()->mutable_files()) {
    if (at_hand.contains(file.hash())) std::string().swap(*file.mutable_contents());
  }
}

// Judges the time of a known good configuration. An unusual time is a fault only while another worker of the
// class can work. It is no fault if the whole class has changed: a second host device reports the same time,
// and either that time is faster than before or no other worker is left.
LeaseManager::TimeVerdict LeaseManager::judge_time(const Worker& worker, const Assignment& assignment,
                                                   double took_ms) {
  const std::shared_ptr<Run> run = assignment.run.lock();
  const size_t trial = assignment.job.trials[0];
  // A run whose health checks have ended confirms no time, so none could ever free a worker.
  if (run && run->health().is_kernel_unsteady()) return {};
  if (run && !worker.quarantine) run->health().add_vote(trial, worker.name, took_ms);
  const double usual_ms = (run ? run->health().usual_ms(trial) : std::nullopt)
                              .value_or(assignment.job.known_good_ms.value_or(took_ms));
  const Descriptor& device = fleet_.classes().at(worker.device_class).device;
  if (!disagree(took_ms, usual_ms, device)) {
    if (run && !worker.quarantine) renew_probations(assignment);
    return {};
  }

  const bool has_peer = fleet_.able(worker.device_class, worker.team) > (worker.is_able() ? 1U : 0U);
  const auto says_the_same = [&](const auto& entry) {
    const Fleet::Quarantine& other = *entry.second->quarantine;
    return other.took_ms && !disagree(*other.took_ms, took_ms, device) &&
           host_device_of(entry.first) != host_device_of(worker.name) &&
           other.probation[0].run.lock() == run && other.probation[0].job.trials[0] == trial;
  };
  if (run && !worker.quarantine && (took_ms < usual_ms || !has_peer) &&
      std::ranges::any_of(fleet_.quarantined(), says_the_same)) {
    run->health().replace_votes(trial, worker.name, took_ms);
    renew_probations(assignment);
    return {};
  }
  if (has_peer)
    return {fmt::format("a known good configuration took {:.4g} ms, not {:.4g}", took_ms, usual_ms)};
  return {.must_wait = !fleet_.is_settled && !worker.team};
}

// Lets the workers that a run holds in quarantine for their times leave it by a job whose time another worker
// has just confirmed. If the whole class has changed its speed, their own jobs may all have outdated times.
void LeaseManager::renew_probations(const Assignment& confirmed) {
  for (const auto& [name, worker] : fleet_.quarantined()) {
    if (!worker->quarantine->took_ms) continue;
    std::vector<Assignment>& probation = worker->quarantine->probation;
    if (probation[0].run.lock() == confirmed.run.lock() && probation[0].job.trials != confirmed.job.trials)
      probation = {probation[0], confirmed};
  }
}

// Judges the answer to a known good configuration. A worker that fails enters quarantine or stays there; one
// that passes leaves quarantine, or has its health check recorded.
void LeaseManager::judge(Worker& worker, const JobResult& result) {
  const Assignment assignment = worker.lease->assignment;
  std::optional<std::string> fault = fault_in(result);
  take_back(worker);
  std::optional<double> took_ms;
  if (!fault) {
    const TimeVerdict verdict =
        judge_time(worker, assignment, took_ms.emplace(result.outcomes[0].timing->time_ms));
    if (verdict.must_wait) return;
    fault = verdict.fault;
  }

  const std::shared_ptr<Run> run = assignment.run.lock();
  if (!worker.quarantine && fault) {
    quarantine(worker, {.reason = *fault, .is_machine_bound = result.is_machine_bound, .took_ms = took_ms},
               &assignment);
  } else if (!worker.quarantine) {
    if (run && assignment.job.kind == JobKind::kHealthCheck) run->health().pass_health_check(worker.name);
  } else if (fault) {
    ++worker.quarantine->attempts;
    schedule_probation(worker);
  } else {
    const size_t failed = worker.quarantine->probation[0].job.trials[0];
    const std::optional<double> disputed_ms = worker.quarantine->took_ms;
    // The trial that the worker failed is set aside as a health check. But if its first time may be the false
    // one, it must stay in use to expose the worker that reported that time.
    if (run && (!disputed_ms || run->health().is_outvoted(failed, *disputed_ms)))
      run->health().set_aside(failed, worker.quarantine->attempts < kQuickProbations);
    worker.quarantine.reset();
    log(worker, true, "passed a known good configuration, and is out of quarantine");
  }
}

// Quarantines the worker, and tells the campaigns to distrust it. `failed` is the job that it failed, or null
// for a device fault, which has no probation.
void LeaseManager::quarantine(Worker& worker, const Fleet::Quarantine& terms, const Assignment* failed) {
  const std::string& reason = terms.reason;
  log(worker, true, "is in quarantine: " + reason);
  worker.quarantine = terms;
  ++worker.times_quarantined;
  fleet_.refile(worker);
  scheduler_.distrust(worker, reason);
  if (failed == nullptr) return;
  std::vector<Assignment>& probation = worker.quarantine->probation = {*failed};
  if (const std::shared_ptr<Run> run = failed->run.lock()) {
    for (Job& job : run->health().probation_jobs()) probation.emplace_back(*failed).job = std::move(job);
  }
  schedule_probation(worker);
}

// Sets the time of the next probation job. The first wait doubles with each quarantine of the same worker
// (exponential backoff).
void LeaseManager::schedule_probation(Worker& worker) {
  constexpr double kSlowSeconds = 60;
  constexpr double kLongestSeconds = 3600;
  const size_t attempts = worker.quarantine->attempts;
  double wait_s = attempts < kQuickProbations ? 1 : kSlowSeconds;
  if (attempts == 0)
    wait_s = std::min(kLongestSeconds, std::exp2(static_cast<double>(worker.times_quarantined) - 1));
  worker.quarantine->next_attempt_at = context_.now + wait_s;
}

std::optional<std::string> LeaseManager::why_hopeless(const std::string& device_class,
                                                      const Team& team) const {
  for (const auto& [name, worker] : fleet_.quarantined()) {
    if (worker->device_class == device_class && worker->team == team &&
        worker->quarantine->attempts >= kQuickProbations) {
      return fmt::format("worker {} stays in quarantine: {}", name, worker->quarantine->reason);
    }
  }
  return std::nullopt;
}

void LeaseManager::take_back(Worker& worker) {
  // A run does not count a probation among its leases.
  const std::shared_ptr<Run> run =
      worker.lease && !worker.quarantine ? worker.lease->assignment.run.lock() : nullptr;
  if (run) run->give_back(worker.lease->assignment.job);
  worker.lease.reset();
}

void LeaseManager::dismiss(const std::string& peer, const std::string& why) {
  const auto known = fleet_.workers().find(peer);
  if (known == fleet_.workers().end()) return;
  log(known->second, false, why);
  take_back(known->second);
  fleet_.remove(known->second);
}

void LeaseManager::dismiss_silent(double heard_before, double quiet_before) {
  for (auto next = fleet_.workers().begin(); next != fleet_.workers().end();) {
    const Worker& worker = (next++)->second;
    if (worker.heard_at < quiet_before) outbox_.quiet.push_back(worker.peer);
    if (worker.heard_at < heard_before) dismiss(worker.peer, "fell silent");
  }
}

void LeaseManager::send_lease(Worker& worker) {
  worker.lease->sent_at = context_.now;
  wire::FromCoordinator::Lease& message = *outbox_.to(worker.peer).mutable_lease();
  message.set_id(worker.lease->id);
  *message.mutable_task() = worker.lease->assignment.job.task;
  message.mutable_task()->set_fresh_runner(worker.quarantine.has_value());
}

void LeaseManager::lease(Worker& worker, Assignment assignment) {
  worker.lease = {++last_lease_, std::move(assignment), context_.now};
  fleet_.refile(worker);
  send_lease(worker);
}

void LeaseManager::hand_out_leases() {
  for (const auto& [name, worker] : fleet_.quarantined()) {
    const Fleet::Quarantine& quarantine = *worker->quarantine;
    if (worker->lease || worker->draining || quarantine.probation.empty() ||
        context_.now < quarantine.next_attempt_at)
      continue;
    lease(*worker, quarantine.probation[quarantine.attempts % quarantine.probation.size()]);
  }
  for (const auto& [device_class, found] : fleet_.classes()) {
    for (const auto& [team, pool] : found.pools) {
      if (pool.idle.empty()) continue;
      std::vector<Campaign*> ready = scheduler_.campaigns_with_work(device_class, team);
      for (auto next = pool.idle.begin(); next != pool.idle.end() && !ready.empty();) {
        Worker& worker = *(next++)->second;
        if (std::optional<Assignment> assignment = scheduler_.assign(worker, ready))
          lease(worker, std::move(*assignment));
      }
    }
  }
}

}  // namespace tunefarm

#include "coordinator/core.h"

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

// A heartbeat that lacks a lease may have crossed it on the way; after so long, the lease was lost.
constexpr double kResendSeconds = 0.5;

}  // namespace

wire::FromCoordinator& Core::message_to(const std::string& peer) {
  return outbox_.emplace_back(Envelope{peer, {}}).message;
}

void Core::pass_time(double now) {
  now_ = now;
  for (auto& entry : campaigns_) entry.second.pass_time(now);
}

void Core::receive(const std::string& peer, wire::Member::Role role, const wire::ToCoordinator& message,
                   double now) {
  pass_time(now);
  try {
    if (message.has_goodbye()) {
      forget(peer);
    } else if (role == wire::Member::WORKER) {
      from_worker(peer, message);
    } else if (role == wire::Member::SUBMITTER) {
      from_client(peer, message);
    } else {
      message_to(peer).set_refusal("this key has no role");
    }
  } catch (const MalformedRecord& error) {
    forget(peer);
    message_to(peer).set_refusal(error.what());
  }
}

void Core::from_worker(const std::string& peer, const wire::ToCoordinator& message) {
  if (message.has_heartbeat()) {
    on_heartbeat(peer, message.heartbeat());
  } else if (message.has_result()) {
    on_result(peer, message.result());
  } else if (message.has_want_problem()) {
    const auto worker = workers_.find(peer);
    if (worker == workers_.end() || !worker->second.lease) return;
    const Problem& problem = worker->second.lease->campaign->problem();
    if (problem.hash != message.want_problem()) return;
    wire::FromCoordinator::ProblemFiles& files = *message_to(peer).mutable_problem();
    files.set_hash(problem.hash);
    *files.mutable_problem() = to_wire(problem);
  } else {
    message_to(peer).set_refusal("a worker's key does not allow this message");
  }
}

void Core::from_client(const std::string& peer, const wire::ToCoordinator& message) {
  if (message.has_submit()) {
    on_submit(peer, message.submit());
  } else if (!message.has_watch()) {
    message_to(peer).set_refusal("a submitter's key does not allow this message");
  } else if (const auto client = clients_.find(peer); client != clients_.end()) {
    client->second.heard_at = now_;
    client->second.wants_progress = true;
  } else {
    message_to(peer).set_submit_first(true);
  }
}

void Core::on_heartbeat(const std::string& peer, const wire::ToCoordinator::Heartbeat& heartbeat) {
  const auto [entry, is_new] = workers_.try_emplace(peer);
  Worker& worker = entry->second;
  if (is_new) worker = {from_wire(heartbeat.device()).device_class(), heartbeat.team(), now_, {}};
  worker.heard_at = now_;
  if (worker.lease && worker.lease->id == heartbeat.lease()) return;
  if (heartbeat.lease() != 0) message_to(peer).set_release(heartbeat.lease());
  if (worker.lease && now_ - worker.lease->sent_at > kResendSeconds) send_lease(peer, *worker.lease);
}

void Core::on_result(const std::string& peer, const wire::ToCoordinator::Result& result) {
  if (const auto entry = workers_.find(peer); entry != workers_.end()) {
    Worker& worker = entry->second;
    worker.heard_at = now_;
    if (worker.lease && worker.lease->id == result.lease()) {
      worker.lease->campaign->complete(worker.lease->assignment, result.answer());
      worker.lease.reset();
    }
  }
  message_to(peer).set_release(result.lease());
}

void Core::on_submit(const std::string& peer, const wire::ToCoordinator::Submit& submit) {
  forget(peer);
  try {
    Request request(submit, store_);
    const std::string id = request.campaign;
    const Budget budget = request.budget;
    Campaign& campaign = campaigns_.try_emplace(id, std::move(request), store_, batch_, now_).first->second;
    campaign.add_watcher(peer, {submit.team(), budget});
    clients_.emplace(peer, Client{&campaign, now_});
  } catch (const InputError& error) {
    wire::Progress& progress = *message_to(peer).mutable_progress();
    progress.set_state(wire::Progress::BAD_INPUT);
    progress.set_error(error.what());
  }
}

void Core::forget(const std::string& peer) {
  if (const auto worker = workers_.extract(peer); worker && worker.mapped().lease) {
    const Campaign::Assignment& assignment = worker.mapped().lease->assignment;
    assignment.run->give_back(assignment.job);
  }
  if (const auto client = clients_.extract(peer)) client.mapped().campaign->remove_watcher(peer);
}

void Core::forget_the_silent() {
  std::vector<std::string> silent;
  const auto collect = [&](const auto& peers) {
    for (const auto& [peer, state] : peers) {
      if (now_ - state.heard_at > kSilenceSeconds) silent.push_back(peer);
    }
  };
  collect(workers_);
  collect(clients_);
  for (const std::string& peer : silent) forget(peer);
}

void Core::close_unwatched_campaigns() {
  for (auto& [peer, worker] : workers_) {
    if (!worker.lease || !worker.lease->campaign->watchers().empty()) continue;
    message_to(peer).set_release(worker.lease->id);
    worker.lease.reset();
  }
  std::erase_if(campaigns_, [](const auto& entry) { return entry.second.watchers().empty(); });
}

void Core::send_lease(const std::string& peer, Lease& lease) {
  lease.sent_at = now_;
  wire::FromCoordinator::Lease& message = *message_to(peer).mutable_lease();
  message.set_id(lease.id);
  *message.mutable_task() = lease.assignment.job.task;
}

void Core::lease_to(const std::string& peer, Worker& worker) {
  auto next = campaigns_.upper_bound(last_served_);
  for (size_t turn = 0; turn < campaigns_.size(); ++turn, ++next) {
    if (next == campaigns_.end()) next = campaigns_.begin();
    Campaign& campaign = next->second;
    if (!campaign.admits(worker.team)) continue;
    if (std::optional<Campaign::Assignment> assignment = campaign.take_job(worker.device_class)) {
      last_served_ = next->first;
      worker.lease = Lease{++last_lease_, &campaign, std::move(*assignment), now_};
      send_lease(peer, *worker.lease);
      return;
    }
  }
}

Core::Actions Core::step(double now) {
  pass_time(now);
  forget_the_silent();
  close_unwatched_campaigns();
  Actions actions;
  for (auto& entry : campaigns_) actions.more_work = entry.second.advance() || actions.more_work;
  for (auto& [peer, worker] : workers_) {
    if (!worker.lease) lease_to(peer, worker);
  }
  for (auto& [peer, client] : clients_) {
    const bool ended = client.campaign->ended();
    if (client.wants_progress || (ended && !client.told_of_end)) {
      *message_to(peer).mutable_progress() = client.campaign->progress();
    }
    client.wants_progress = false;
    client.told_of_end = ended;
  }
  if (!batch_.empty()) store_.commit(std::exchange(batch_, {}));
  actions.messages = std::exchange(outbox_, {});
  return actions;
}

}  // namespace tunefarm

#include "coordinator/core.h"

#include <fmt/format.h>

#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "problem/npy.h"

namespace tunefarm {
namespace {

using wire::Member;
using wire::ToCoordinator;

// Running workers reconnect to a new coordinator within this time.
constexpr double kReturnSeconds = 2;

bool is_allowed(Member::Role role, const ToCoordinator& message) {
  switch (message.kind_case()) {
    case ToCoordinator::kGoodbye:
      return true;
    case ToCoordinator::kHeartbeat:
    case ToCoordinator::kResult:
    case ToCoordinator::kWantProblem:
      return role == Member::WORKER;
    case ToCoordinator::kStatus:
      return role == Member::SUBMITTER || role == Member::READER;
    case ToCoordinator::kQuery:
      return role == Member::SUBMITTER || (role == Member::READER && !message.query().is_for_tuning());
    default:
      return role == Member::SUBMITTER;
  }
}

// Parses a message, and checks its size, protocol version and kind against the sender's role. Throws
// MalformedRecord, whose text is the refusal to send.
void parse_message(Member::Role role, const std::string& bytes, ToCoordinator& message) {
  size_t limit = role == Member::WORKER ? kMaxWorkerMessageBytes : kMaxReaderMessageBytes;
  if (role == Member::SUBMITTER) limit = kMaxMessageBytes;
  if (bytes.size() > limit) {
    throw MalformedRecord(
        fmt::format("a {}'s key does not allow a message of over {} KiB", role_name(role), limit >> 10));
  }
  if (bytes.empty() || !message.ParseFromString(bytes)) throw MalformedRecord("the message is malformed");
  if (message.protocol() != kProtocolVersion) {
    throw MalformedRecord(
        fmt::format("the coordinator speaks protocol {}, not {}; use the same release of tunefarm",
                    kProtocolVersion, message.protocol()));
  }
  if (message.kind_case() == ToCoordinator::KIND_NOT_SET)
    throw MalformedRecord("the coordinator does not know this kind of message");
  if (!is_allowed(role, message))
    throw MalformedRecord(fmt::format("a {}'s key does not allow this", role_name(role)));
}

}  // namespace

Core::Core(Store& store, uint64_t first_lease, bool is_service)
    : is_service_(is_service),
      context_{Transaction(store)},
      build_manager_(context_, fleet_, scheduler_, outbox_, first_lease),
      lease_manager_(context_, fleet_, scheduler_, build_manager_, outbox_, first_lease) {
  if (is_service) scheduler_.resume_orders();
}

void Core::pass_time(double now) {
  constexpr double kLongestPauseSeconds = 1;
  if (std::exchange(has_seen_time_, true)) listened_s_ += std::min(now - context_.now, kLongestPauseSeconds);
  context_.now = now;
  fleet_.is_assembled = listened_s_ >= kReturnSeconds;
  fleet_.is_settled = listened_s_ >= kSilenceSeconds;
}

void Core::receive(const std::string& peer, const Member& member, const std::string& bytes, double now) {
  pass_time(now);
  ToCoordinator message;
  wire::FromCoordinator reply;
  try {
    parse_message(member.role(), bytes, message);
    if (message.has_goodbye()) return forget(peer, "left");
    if (member.role() == Member::WORKER) return from_worker(peer, message);
    // A submission may bring large files, so it is dropped when the commit is large already. Its client sends
    // it again, as it does a lost one.
    if (message.has_submit() && context_.store.is_full()) return;
    if (message.has_watch() || (message.has_submit() && !message.submit().has_order()))
      return on_watch(peer, message);
    // Answer a client at most once a step: replies can be large, and a client waits for each anyway.
    if (!answered_.insert(peer).second) return;
    reply = from_client(member, message);
  } catch (const MalformedRecord& error) {
    forget(peer, std::string("was refused: ") + error.what());
    reply.set_refusal(error.what());
  } catch (const InputError& error) {
    reply.set_bad_input(error.what());
  }
  reply.set_request(message.request());
  outbox_.to(peer) = std::move(reply);
}

void Core::from_worker(const std::string& peer, const ToCoordinator& message) {
  if (message.has_heartbeat()) lease_manager_.on_heartbeat(peer, message.heartbeat(), listened_s_);
  if (message.has_result()) lease_manager_.on_result(peer, message.result(), listened_s_);
  if (message.has_want_problem()) lease_manager_.on_want_problem(peer, message);
}

// Answers a query, a status request, a control message or an order.
wire::FromCoordinator Core::from_client(const Member& member, const ToCoordinator& message) {
  wire::FromCoordinator reply;
  const auto log = [&](const std::string& what) {
    outbox_.events.push_back({false, fmt::format("{} {} campaign {} of {}", member.name(), what,
                                                 reply.progress().campaign(), reply.progress().name())});
  };
  if (message.has_query()) {
    if (!StoreReader::is_valid(message.query())) throw MalformedRecord("the store has no such part");
    wire::FromCoordinator::Records& records = *reply.mutable_records();
    for (std::string& item : context_.store.fetch(message.query())) {
      // A reader may fetch only what an export holds, which leaves out a problem's data.
      if (member.role() == Member::READER && message.query().collection() == wire::Query::FILES &&
          is_npy(item))
        throw MalformedRecord("a reader's key does not allow this");
      records.add_items(std::move(item));
    }
  } else if (!is_service_) {
    throw MalformedRecord("it is part of a `tune`, and runs no other campaigns");
  } else if (message.has_status()) {
    reply = on_status(message.status());
  } else if (message.has_control()) {
    *reply.mutable_progress() = scheduler_.control(message.control());
    log(std::array{"", "paused", "resumed", "cancelled"}.at(static_cast<size_t>(message.control().action())));
  } else if (message.submit().order().has_selection() && !fleet_.is_assembled) {
    // The selection must wait for running workers to reconnect. The client asks again.
    reply.mutable_heard();
  } else {
    *reply.mutable_progress() = scheduler_.order(message.submit(), member.name());
    log("submitted");
  }
  return reply;
}

wire::FromCoordinator Core::on_status(const ToCoordinator::StatusRequest& request) {
  wire::FromCoordinator reply;
  if (!request.submission().empty()) {
    reply.set_submit_first(true);
    if (std::optional<wire::Progress> progress =
            scheduler_.progress_of(request.campaign(), request.submission())) {
      *reply.mutable_progress() = std::move(*progress);
    }
    return reply;
  }
  wire::FromCoordinator::Status& status = *reply.mutable_status();
  for (wire::Progress& progress : request.campaign().empty()
                                      ? scheduler_.overview()
                                      : std::vector{scheduler_.progress_of(request.campaign())}) {
    *status.add_campaigns() = std::move(progress);
  }
  for (const auto& entry : fleet_.workers()) *status.add_workers() = fleet_.status_of(entry.second);
  return reply;
}

// Handles a `tune`'s submission, or its request for progress. An unknown client is told to submit first.
void Core::on_watch(const std::string& peer, const ToCoordinator& message) {
  constexpr size_t kMaxClients = 1000;
  if (message.has_submit()) {
    forget_client(peer);
    if (clients_.size() == kMaxClients)
      throw InputError(fmt::format("the coordinator is at its limit of {} `tune` commands", kMaxClients));
    clients_.emplace(peer, Client{&scheduler_.watch(message.submit(), peer),
                                  team_from(message.submit().team()), listened_s_});
  } else if (const auto client = clients_.find(peer); client != clients_.end()) {
    client->second.heard_at = listened_s_;
    client->second.wants_progress = true;
  } else {
    outbox_.to(peer).set_submit_first(true);
  }
}

void Core::forget(const std::string& peer, const std::string& why) {
  lease_manager_.dismiss(peer, why);
  forget_client(peer);
}

void Core::forget_client(const std::string& peer) {
  if (const auto client = clients_.extract(peer)) client.mapped().campaign->remove_watcher(peer);
}

void Core::revoke(const std::string& key) {
  std::vector<std::string> peers;
  const auto collect = [&](const auto& by_peer) {
    for (auto at = by_peer.lower_bound(key); at != by_peer.end() && at->first.starts_with(key); ++at)
      peers.push_back(at->first);
  };
  collect(fleet_.workers());
  collect(clients_);
  for (const std::string& peer : peers) {
    forget(peer, "had its key revoked");
    outbox_.to(peer).set_refusal(kRevokedKey);
  }
}

void Core::forget_the_silent() {
  constexpr double kSweepSeconds = 0.5;
  if (listened_s_ - swept_at_ < kSweepSeconds) return;
  swept_at_ = listened_s_;
  lease_manager_.dismiss_silent(listened_s_ - kSilenceSeconds, listened_s_ - kReturnSeconds);
  for (auto next = clients_.begin(); next != clients_.end();) {
    const auto client = next++;
    if (listened_s_ - client->second.heard_at > kSilenceSeconds) forget_client(std::string(client->first));
  }
}

// Sends progress to each client that has asked for it or whose campaign has just ended. It reports NO_DEVICE
// if an unfinished run has no able worker and one of the client's stays in quarantine.
void Core::tell_watchers() {
  for (auto& [peer, client] : clients_) {
    const bool ended = client.campaign->state() != Campaign::State::kRunning;
    const bool is_news = ended && !client.told_of_end;
    client.told_of_end = ended;
    if (!std::exchange(client.wants_progress, false) && !is_news) continue;
    wire::Progress& progress = *outbox_.to(peer).mutable_progress() = client.campaign->progress();
    if (ended) continue;
    for (const std::string& device_class : client.campaign->stalled_classes()) {
      if (const std::optional<std::string> why = lease_manager_.why_hopeless(device_class, client.team)) {
        progress.set_state(wire::Progress::NO_DEVICE);
        progress.set_error(*why);
      }
    }
  }
}

Outbox Core::step(double now) {
  pass_time(now);
  forget_the_silent();
  build_manager_.drop_lost_builds();
  outbox_.more_work = scheduler_.advance();
  lease_manager_.hand_out_leases();
  build_manager_.hand_out_builds();
  for (const wire::Progress& end : scheduler_.close_ended_orders()) {
    const bool failed = end.state() == wire::Progress::BAD_INPUT;
    outbox_.events.push_back({failed, fmt::format("campaign {} of {} {}", end.campaign(), end.name(),
                                                  failed ? "failed: " + end.error() : "finished")});
  }
  tell_watchers();
  context_.store.commit();
  answered_.clear();
  return std::exchange(outbox_, {});
}

}  // namespace tunefarm

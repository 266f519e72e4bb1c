#include "coordinator/service.h"

#include <spdlog/spdlog.h>

#include "common/hash.h"
#include "common/system.h"
#include "common/text.h"
#include "common/wire/protocol.h"

namespace tunefarm {
namespace {

constexpr double kTickSeconds = 0.05;
constexpr double kClaimSeconds = 0.2;
constexpr double kTunePatienceSeconds = 60;

}  // namespace

Service::Service(Options options, const KeyPair& keys)
    : options_(std::move(options)),
      listener_(options_.listen, keys, [this](const std::string& key) { return admission_of(key); }) {
  TcpAddress reachable = options_.advertise.value_or(listener_.address());
  if (reachable.is_wildcard()) reachable.host = lower_case(host_name());
  if (reachable.port == "*") reachable.port = listener_.address().port;
  own_.set_address(reachable.text());
  own_.set_public_key(keys.public_key);
  own_.set_host(host_name());
  own_.set_is_service(options_.is_service);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // Leave signals to the main thread; here they would only interrupt calls to Redis.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    try {
      run(stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  });
}

std::optional<wire::Contact> Service::active() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return active_;
}

std::string Service::local_address() const {
  TcpAddress address = listener_.address();
  if (address.is_wildcard()) address.host = "127.0.0.1";
  return address.text();
}

// Reloads the key list if it has changed, and notes the keys that were revoked.
void Service::refresh_members() {
  std::string version = store_->members_version();
  if (version == members_version_) return;
  std::map<std::string, wire::Member> current = store_->members();
  for (const auto& entry : members_) {
    if (!current.contains(entry.first)) revoked_.push_back(entry.first);
  }
  members_ = std::move(current);
  members_version_ = std::move(version);
}

// Reloads the coordinators' addresses, from which peers learn of stand-bys. Loopback addresses are left out
// unless we listen on one, as they mean nothing on other machines.
void Service::refresh_addresses() {
  if (!options_.is_service) return;
  addresses_ = store_->coordinator_addresses();
  std::erase_if(addresses_, [&](const std::string& text) {
    const std::optional<TcpAddress> address = TcpAddress::parse(text);
    return !address || (address->is_loopback() && !listener_.address().is_loopback());
  });
}

// Looks a key up in the key list. Rejection is final for the peer, so an unknown key is only deferred while
// the store is failing.
Listener::Admission Service::admission_of(const std::string& public_key) {
  using enum Listener::Admission;
  try {
    if (store_ && !admission_failure_) refresh_members();
  } catch (const StoreError&) {
    admission_failure_ = std::current_exception();
  }
  if (members_.contains(public_key)) return kListed;
  return store_ && !admission_failure_ ? kUnlisted : kUnknownForNow;
}

void Service::send(const std::string& peer, wire::FromCoordinator& message) {
  if (message.has_heard() || message.has_progress() || message.has_status() || message.has_standby() ||
      message.has_unavailable()) {
    *message.mutable_addresses() = {addresses_.begin(), addresses_.end()};
  }
  listener_.send(peer, message);
}

// For a short while, answers every message from a listed key with `notice`. This serves peers while there is
// no core.
void Service::answer_all(const wire::FromCoordinator& notice, const std::stop_token& stop) {
  for (const double until = steady_seconds() + kClaimSeconds;
       steady_seconds() < until && !stop.stop_requested();) {
    for (const Listener::Message& received : listener_.receive(kTickSeconds)) {
      const auto member = members_.find(received.key());
      if (member == members_.end()) continue;
      wire::FromCoordinator message = notice;
      // A refusal would end a worker, which should wait for the next coordinator.
      if (notice.has_refusal() && member->second.role() == wire::Member::WORKER)
        message.set_unavailable(notice.refusal());
      send(received.peer, message);
    }
  }
  revoked_.clear();
}

void Service::note_trouble(const StoreError& error) {
  constexpr size_t kMaxTroubles = 8;
  if (!failing_since_) failing_since_ = steady_seconds();
  if (troubles_.size() < kMaxTroubles && troubles_.insert(error.what()).second)
    spdlog::warn("{}; the work waits", printable(error.what()));
}

// Tells peers why the service is ending. They ask at least once a second, so each of them hears it.
void Service::announce_end(const StoreError& error, const std::stop_token& stop) {
  constexpr double kAnnounceSeconds = 1.5;
  wire::FromCoordinator notice;
  notice.set_refusal(error.what());
  store_.reset();
  for (const double until = steady_seconds() + kAnnounceSeconds;
       options_.is_service && steady_seconds() < until && !stop.stop_requested();) {
    answer_all(notice, stop);
  }
}

// The thread's main loop: connects to the store, waits for the leadership and serves. It starts again after
// losing the leadership or the store, and throws if the store is unusable or a `tune` has waited too long.
void Service::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      admission_failure_ = nullptr;
      members_version_.reset();
      store_.emplace(options_.store);
      refresh_members();
      if (options_.is_service) store_->add_coordinator_address(own_.address());
      if (options_.prepare_store) options_.prepare_store(*store_, *this);
      wait_for_leadership(stop);
      if (!stop.stop_requested()) serve(stop);
    } catch (const Deposed& error) {
      spdlog::log(options_.is_service ? spdlog::level::warn : spdlog::level::debug, "{}", error.what());
    } catch (const StoreUnusable& error) {
      announce_end(error, stop);
      throw;
    } catch (const StoreError& error) {
      note_trouble(error);
      if (!options_.is_service && steady_seconds() - *failing_since_ > kTunePatienceSeconds) throw;
      store_.reset();
      wire::FromCoordinator notice;
      notice.set_unavailable(error.what());
      answer_all(notice, stop);
    }
  }
}

void Service::wait_for_leadership(const std::stop_token& stop) {
  wire::FromCoordinator notice;
  notice.set_standby(true);
  for (std::string followed; !stop.stop_requested(); answer_all(notice, stop)) {
    if (admission_failure_) std::rethrow_exception(admission_failure_);
    refresh_addresses();
    const RedisStore::Claim claim = store_->claim_leadership(own_);
    {
      const std::scoped_lock lock(mutex_);
      active_ = claim.holder;
    }
    if (claim.epoch) return;
    failing_since_.reset();
    troubles_.clear();
    if (options_.is_service && followed != claim.holder.address()) {
      spdlog::info("standing by: the coordinator at {} is active", printable(claim.holder.address()));
    }
    followed = claim.holder.address();
  }
}

// Drives a new core while this coordinator is active. It returns on a stop request, and throws on losing the
// store or the leadership.
void Service::serve(const std::stop_token& stop) {
  constexpr double kSteadySeconds = 1;
  const double clock_offset = static_cast<double>(unix_microseconds()) / 1e6 - steady_seconds();
  const auto now = [&] { return steady_seconds() + clock_offset; };
  // Lease numbers start at random. The epoch would not do, as a lagging replica may give it out twice.
  Core core(*store_, Hasher().add(random_token()).seed() >> 1, options_.is_service);
  const spdlog::level::level_enum news = options_.is_service ? spdlog::level::info : spdlog::level::debug;
  if (!failing_since_) spdlog::log(news, "active at {}", own_.address());
  double refreshed_at = now();
  for (bool more_work = true; !stop.stop_requested();) {
    const std::vector<Listener::Message> messages = listener_.receive(more_work ? 0 : kTickSeconds);
    // The connection to the store broke during an admission, and the leadership may have gone with it.
    if (admission_failure_) std::rethrow_exception(admission_failure_);
    refresh_members();  // after receiving, so that nothing sent after a revocation is heard
    for (const std::string& key : std::exchange(revoked_, {})) core.revoke(key);
    for (const Listener::Message& message : messages) {
      if (const auto member = members_.find(message.key()); member != members_.end()) {
        core.receive(message.peer, member->second, message.bytes, now());
      } else {
        wire::FromCoordinator refusal;
        refusal.set_refusal(kRevokedKey);
        send(message.peer, refusal);
      }
    }

    Outbox outbox = core.step(now());
    for (auto& [peer, message] : outbox.messages) send(peer, message);
    for (const auto& [is_warning, text] : outbox.events)
      spdlog::log(is_warning ? spdlog::level::warn : news, "{}", printable(text));
    for (const std::string& peer : outbox.quiet) {
      if (listener_.has_hung_up(peer)) core.hang_up(peer);
    }
    more_work = outbox.more_work;

    store_->renew_leadership();
    if (now() - refreshed_at < kSteadySeconds) continue;
    refreshed_at = now();
    refresh_addresses();
    if (failing_since_) spdlog::info("the store works again; active at {}", own_.address());
    failing_since_.reset();
    troubles_.clear();
  }
}

}  // namespace tunefarm

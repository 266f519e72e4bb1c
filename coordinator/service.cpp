#include "coordinator/service.h"

#include <spdlog/spdlog.h>
#include <sys/utsname.h>

#include "common/system.h"
#include "coordinator/core.h"

namespace tunefarm {
namespace {

constexpr double kTickSeconds = 0.05;
constexpr double kClaimSeconds = 0.2;
constexpr double kRenewSeconds = RedisStore::kSeatSeconds / 4.0;
constexpr int kMostMessagesInBatch = 1024;

}  // namespace

Service::Service(RedisAddress store, const std::string& listen_address, const KeyPair& keys)
    : address_(std::move(store)),
      listener_(listen_address, keys, [this](const std::string& key) { return role_of(key); }) {
  utsname machine{};
  uname(&machine);
  own_.set_address(listener_.address());
  own_.set_public_key(keys.public_key);
  own_.set_host(machine.nodename);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // Signals are the main thread's; here they would only interrupt calls to Redis.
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

// A refusal is final for the peer, so a store that fails must not cause one: we wait for it instead.
std::optional<wire::Member::Role> Service::role_of(const std::string& public_key) {
  const double deadline = steady_seconds() + kStorePatienceSeconds;
  while (steady_seconds() < deadline && stop_signal() == 0) {
    try {
      const std::optional<wire::Member> member = store_->find_member(public_key);
      return member ? std::optional(member->role()) : std::nullopt;
    } catch (const StoreError&) {
      key_list_failure_ = std::current_exception();
      std::this_thread::sleep_for(std::chrono::duration<double>(kClaimSeconds));
    }
  }
  return std::nullopt;
}

void Service::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      store_.emplace(address_);
      if (const uint64_t epoch = wait_for_seat(stop); epoch != 0) serve(epoch, stop);
    } catch (const StoreError& error) {
      if (!failing_since_) {
        spdlog::warn("{}; the work waits", error.what());
        failing_since_ = steady_seconds();
      }
      if (steady_seconds() - *failing_since_ > kStorePatienceSeconds) throw;
      store_.reset();
      std::this_thread::sleep_for(std::chrono::duration<double>(kClaimSeconds));
    }
  }
}

uint64_t Service::wait_for_seat(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const RedisStore::Claim claim = store_->claim_seat(own_);
    {
      const std::scoped_lock lock(mutex_);
      active_ = claim.holder;
    }
    if (claim.epoch != 0) return claim.epoch;
    failing_since_.reset();
    for (const double until = steady_seconds() + kClaimSeconds;
         steady_seconds() < until && !stop.stop_requested();) {
      listener_.receive(kTickSeconds);
    }
  }
  return 0;
}

void Service::serve(uint64_t epoch, const std::stop_token& stop) {
  spdlog::debug("coordinating at {}, epoch {}", own_.address(), epoch);
  const double clock_offset = static_cast<double>(unix_microseconds()) / 1e6 - steady_seconds();
  const auto now = [&] { return steady_seconds() + clock_offset; };
  Core core(*store_, epoch);
  double renewed_at = now();
  bool more_work = false;
  key_list_failure_ = nullptr;
  while (!stop.stop_requested()) {
    for (int count = 0; count < kMostMessagesInBatch; ++count) {
      const std::optional<Listener::Message> message =
          listener_.receive(count > 0 || more_work ? 0 : kTickSeconds);
      if (!message) break;
      core.receive(message->peer, message->role, message->body, now());
    }
    // The connection broke, and perhaps with it our hold on the seat.
    if (key_list_failure_) std::rethrow_exception(key_list_failure_);
    const Core::Actions actions = core.step(now());
    for (const auto& [peer, message] : actions.messages) listener_.send(peer, message);
    more_work = actions.more_work;
    if (now() - renewed_at > kRenewSeconds) {
      store_->renew_seat();
      renewed_at = now();
      failing_since_.reset();
    }
  }
}

}  // namespace tunefarm

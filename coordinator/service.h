#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "common/wire/listener.h"
#include "coordinator/core.h"
#include "db/redis_store.h"

namespace tunefarm {

// A coordinator on a thread of its own: the core with a real socket, store and clock. It stands by while
// another holds the store's leadership, and takes over when that one goes.
class Service {
 public:
  struct Options {
    RedisAddress store;
    TcpAddress listen{"127.0.0.1", "*"};
    // How other machines reach it; by default where it listens.
    std::optional<TcpAddress> advertise;
    // A service takes orders, and waits for its store for ever; the coordinator of a `tune`, for a minute.
    bool is_service = false;
    // Called on each connection to the store, which may have lost its data.
    std::function<void(RedisStore&, const Service&)> prepare_store;
  };

  // Throws std::system_error where it cannot listen.
  Service(Options options, const KeyPair& keys);

  // The store's active coordinator, this one or another, as last seen. Rethrows what ended the service.
  [[nodiscard]] std::optional<wire::Contact> active() const;
  [[nodiscard]] const wire::Contact& contact() const { return own_; }
  // For processes of this machine.
  [[nodiscard]] std::string local_address() const;

 private:
  void run(const std::stop_token& stop);
  void wait_for_leadership(const std::stop_token& stop);
  void serve(const std::stop_token& stop);
  void answer_all(const wire::FromCoordinator& notice, const std::stop_token& stop);
  void note_trouble(const StoreError& error);
  void announce_end(const StoreError& error, const std::stop_token& stop);
  void refresh_members();
  void refresh_addresses();
  Listener::Admission admission_of(const std::string& public_key);
  void send(const std::string& peer, wire::FromCoordinator& message);

  Options options_;
  std::optional<RedisStore> store_;
  std::map<std::string, wire::Member> members_;
  std::optional<std::string> members_version_;
  std::vector<std::string> revoked_;  // that the core has yet to hear of
  std::exception_ptr door_failure_;
  std::vector<std::string> addresses_;
  Listener listener_;
  wire::Contact own_;
  std::optional<double> failing_since_;
  std::set<std::string> troubles_;  // that were logged since then

  mutable std::mutex mutex_;  // guards the next two
  std::optional<wire::Contact> active_;
  std::exception_ptr failure_;

  std::jthread thread_;
};

}  // namespace tunefarm

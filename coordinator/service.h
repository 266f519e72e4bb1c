#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "common/wire/listener.h"
#include "coordinator/core.h"
#include "db/redis_store.h"

namespace tunefarm {

// A coordinator on its own thread: the core with a real socket, store and clock. It stands by while another
// coordinator holds the store's leadership, and takes over when that one goes.
class Service {
 public:
  struct Options {
    RedisAddress store;
    TcpAddress listen{"127.0.0.1", "*"};
    // The address at which other machines reach it. The default is the address at which it listens.
    std::optional<TcpAddress> advertise;
    // A service accepts orders and waits for its store indefinitely. The coordinator of a `tune` waits a
    // minute.
    bool is_service = false;
    // Called on each connection to the store, which may have lost its data.
    std::function<void(RedisStore&, const Service&)> prepare_store;
  };

  // Starts the thread. Throws std::system_error if it cannot listen.
  Service(Options options, const KeyPair& keys);

  // Returns the store's active coordinator as last seen, which may be this one. If an exception has ended the
  // service's thread, this rethrows it.
  [[nodiscard]] std::optional<wire::Contact> active() const;
  [[nodiscard]] const wire::Contact& contact() const { return own_; }
  // Returns the address at which processes on this machine reach it.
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
  std::vector<std::string> revoked_;      // revoked keys that the core has not been told of
  std::exception_ptr admission_failure_;  // a StoreError from admission_of(), which must not throw
  std::vector<std::string> addresses_;
  Listener listener_;
  wire::Contact own_;
  std::optional<double> failing_since_;
  std::set<std::string> troubles_;  // the errors logged since failing_since_

  mutable std::mutex mutex_;  // guards the next two
  std::optional<wire::Contact> active_;
  std::exception_ptr failure_;

  std::jthread thread_;
};

}  // namespace tunefarm

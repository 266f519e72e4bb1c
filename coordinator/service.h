#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "common/wire/transport.h"
#include "db/redis_store.h"

namespace tunefarm {

// A coordinator on a thread of its own: the core with a real socket, store and clock. It stands by while
// another holds the store's seat, and takes over when that one goes.
class Service {
 public:
  // How long the store may fail before the service gives up.
  static constexpr double kStorePatienceSeconds = 60;

  Service(RedisAddress store, const std::string& listen_address, const KeyPair& keys);

  // The store's active coordinator, this one or another, as last seen. Rethrows what ended the service.
  [[nodiscard]] std::optional<wire::Contact> active() const;
  [[nodiscard]] const std::string& host() const { return own_.host(); }

 private:
  void run(const std::stop_token& stop);
  uint64_t wait_for_seat(const std::stop_token& stop);
  void serve(uint64_t epoch, const std::stop_token& stop);
  std::optional<wire::Member::Role> role_of(const std::string& public_key);

  RedisAddress address_;
  std::optional<RedisStore> store_;
  std::exception_ptr key_list_failure_;
  Listener listener_;
  wire::Contact own_;
  std::optional<double> failing_since_;

  mutable std::mutex mutex_;  // guards the next two
  std::optional<wire::Contact> active_;
  std::exception_ptr failure_;

  std::jthread thread_;
};

}  // namespace tunefarm

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "db/redis_address.h"
#include "db/store.h"

struct redisContext;

namespace tunefarm {

// A blocking connection to Redis. It connects on first use, and again after the connection is lost. It is not
// thread-safe.
class Redis {
 public:
  struct Reply {
    bool nil = false;
    int64_t integer = 0;
    std::string text;
    std::vector<Reply> items;
  };

  explicit Redis(RedisAddress address) : address_(std::move(address)) {}

  [[nodiscard]] const RedisAddress& address() const { return address_; }
  // Sends a command and returns its reply. Throws StoreError on any failure, and never retries the command.
  Reply run(const std::vector<std::string_view>& command);

  // Encodes a command in the Redis protocol (RESP), which is also the format of an append-only file.
  static std::string encode(const std::vector<std::string_view>& command);

  // With Sentinels, waits up to a second for a replica to acknowledge this connection's writes. Otherwise it
  // does nothing.
  void wait_for_replica();

 private:
  void connect();
  void open(const RedisAddress::Endpoint& endpoint, long patience_s);
  void log_in();
  RedisAddress::Endpoint ask_sentinels();
  Reply exchange(const std::vector<std::string_view>& command);

  struct Close {
    void operator()(redisContext* context) const;
  };
  RedisAddress address_;
  std::unique_ptr<redisContext, Close> context_;
};

}  // namespace tunefarm

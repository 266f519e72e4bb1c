#pragma once

#include <memory>
#include <string>
#include <vector>

#include "db/redis_address.h"
#include "db/store.h"

struct redisContext;

namespace tunefarm {

// One blocking connection, made on first use and again after an error. It belongs to one thread.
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
  // Throws StoreError, and never repeats a command.
  Reply run(const std::vector<std::string_view>& command);

  // A command in the form of the protocol, which is also that of an append-only file.
  static std::string encode(const std::vector<std::string_view>& command);

  // Behind Sentinels, waits a moment for a replica to have our writes.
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

#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct redisContext;

namespace tunefarm {

// Redis cannot be reached, or refused a command. A write may or may not have happened.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct RedisAddress {
  std::string socket_path;  // used in place of host and port where set
  std::string host = "127.0.0.1";
  int port = 6379;
  std::string user;
  std::string password;
  int database = 0;
  std::string label;  // for messages; without the password
  // Called before each connection.
  std::function<void()> prepare;

  // redis://[[USER]:PASSWORD@]HOST[:PORT][/DB] or unix://[[USER]:PASSWORD@]/PATH. Throws InputError.
  static RedisAddress parse(const std::string& url);
};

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

 private:
  void connect();
  Reply exchange(const std::vector<std::string_view>& command);

  struct Close {
    void operator()(redisContext* context) const;
  };
  RedisAddress address_;
  std::unique_ptr<redisContext, Close> context_;
};

}  // namespace tunefarm

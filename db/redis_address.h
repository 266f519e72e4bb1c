#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tunefarm {

// Says how to reach a Redis server. The three callbacks are optional, and serve the private server.
struct RedisAddress {
  struct Endpoint {
    std::string host = "127.0.0.1";
    int port = 0;
  };

  std::string socket_path;  // used in place of `endpoints` where set
  std::vector<Endpoint> endpoints;
  std::optional<std::string> primary_name;  // where set, the endpoints are Sentinels that know this primary
  std::string user;
  std::string password;
  int database = 0;
  std::string label;  // for messages; without the password
  // It is called before each connection is made, and may start the server.
  std::function<void()> prepare;
  // Returns what is known of why the server went away, as text to append to an error message.
  std::function<std::string()> diagnose;

  // It is called after a write and before its acknowledgement, and throws if the write cannot be durable.
  std::function<void()> confirm;

  // Parses a redis://, unix:// or redis+sentinel:// URL; docs/store.md has the forms. Throws InputError.
  static RedisAddress parse(const std::string& url);
};

}  // namespace tunefarm

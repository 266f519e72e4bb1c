#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tunefarm {

struct RedisAddress {
  struct Endpoint {
    std::string host = "127.0.0.1";
    int port = 0;
  };

  std::string socket_path;  // used in place of `endpoints` where set
  std::vector<Endpoint> endpoints;
  std::string primary_name;  // where set, the endpoints are Sentinels that know this primary
  std::string user;
  std::string password;
  int database = 0;
  std::string label;  // for messages; without the password
  // Called before each connection.
  std::function<void()> prepare;
  // What is known of why the server went away, as the end of a message.
  std::function<std::string()> diagnose;

  // Called after a write, before that is acknowledged. It throws where the write cannot have lasted.
  std::function<void()> confirm;

  // The forms are in docs/store.md. Throws InputError.
  static RedisAddress parse(const std::string& url);
};

}  // namespace tunefarm

#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "common/wire/connection.h"
#include "db/redis_address.h"

namespace httplib {
class Server;
}

namespace tunefarm::dashboard {

class Api;

// The pages and the API over HTTP, on threads of their own that give way to the tuning.
class Server {
 public:
  struct Options {
    TcpAddress listen;
    std::vector<std::string> host_names;  // that a request may name, beside its own and any IP address
    std::string token;                    // empty for none
    RedisAddress store;
    Connection::Source coordinator;
  };

  // Throws std::system_error where it cannot listen.
  explicit Server(Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::string url() const;

 private:
  Options options_;
  std::unique_ptr<Api> api_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace tunefarm::dashboard

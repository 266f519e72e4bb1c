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

// Serves the pages and the API over HTTP for as long as it lives. Its threads run at a low priority, so that
// they do not slow down tuning.
class Server {
 public:
  struct Options {
    TcpAddress listen;
    std::vector<std::string> host_names;  // accepted in a Host header, besides the server's own names
    std::string token;                    // empty for no authentication
    RedisAddress store;
    Connection::Source coordinator;
  };

  // Starts serving. Throws std::system_error if it cannot listen.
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

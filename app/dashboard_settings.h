#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/wire/connection.h"
#include "db/redis_address.h"

namespace tunefarm::app {

// Where a coordinator's dashboard listens, whom it admits, and where it finds its data.
struct DashboardSettings {
  TcpAddress listen;
  std::vector<std::string> host_names;  // accepted in a Host header, besides the server's own names
  std::optional<std::string> token;     // without one, there is no authentication
  RedisAddress store;
  Connection::Source coordinator;
};

}  // namespace tunefarm::app

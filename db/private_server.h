#pragma once

#include <filesystem>
#include <mutex>

#include "common/system.h"
#include "db/redis.h"

namespace tunefarm {

// A share in the Redis server of a data folder. The server belongs to no one command: a supervisor starts it,
// and ends it when the last share is gone, however its holder died.
class PrivateServer {
 public:
  // `executable` is tunefarm, which is run as the supervisor.
  explicit PrivateServer(const std::filesystem::path& data_dir, std::string executable = own_executable());
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  // The last user waits for the server to end, so that the folder can then be moved or removed.
  ~PrivateServer();

  // Connecting to it starts the server where it is not running. Valid while this object lives; any thread.
  [[nodiscard]] RedisAddress address() const;

 private:
  [[nodiscard]] RedisAddress socket_address() const;
  void ensure_running() const;

  std::filesystem::path folder_;
  std::string executable_;
  File folder_file_;
  File share_;
  mutable std::mutex starting_;
  mutable std::optional<Child> supervisor_;  // where we started it
};

// The supervisor's main function; `folder` is the server's own.
int supervise_server(const std::filesystem::path& folder);

}  // namespace tunefarm

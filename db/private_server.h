#pragma once

#include <filesystem>
#include <mutex>

#include "common/system.h"
#include "db/redis.h"

namespace tunefarm {

// The folder of a data folder's server.
std::filesystem::path server_folder_in(const std::filesystem::path& data_dir);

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

  // Whether the folder's server answers now. Asking writes nothing.
  static bool is_running(const std::filesystem::path& data_dir);
  // False where its disk is so full that it may end at any moment.
  static bool has_room(const std::filesystem::path& data_dir);

  // Connecting to it starts the server where it is not running, once the store's files are found to be sound.
  // Valid while this object lives; any thread.
  [[nodiscard]] RedisAddress address() const;

 private:
  void ensure_running() const;
  void start_supervisor(const File& server_lock) const;
  void require_files() const;

  std::filesystem::path folder_;
  std::string executable_;
  File folder_file_;
  File share_;
  mutable std::mutex starting_;              // guards the next two
  mutable std::optional<Child> supervisor_;  // where we started it
  mutable bool has_connected_ = false;
};

// Makes the server's folder where there is none. Throws StoreUnusable where we cannot write in it.
void prepare_for_writing(const std::filesystem::path& folder);
// Nothing where a server, or another command, has the lock.
std::optional<File> try_server_lock(const std::filesystem::path& folder);

}  // namespace tunefarm

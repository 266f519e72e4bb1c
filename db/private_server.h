#pragma once

#include <filesystem>
#include <mutex>

#include "common/system.h"
#include "db/redis.h"

namespace tunefarm {

// Returns the subfolder of a data folder in which its Redis server works.
std::filesystem::path server_folder_in(const std::filesystem::path& data_dir);

// A share in the Redis server of a data folder. The server belongs to no one command: a supervisor starts it,
// and ends it when the last share is gone, however its holder died.
class PrivateServer {
 public:
  // `executable` is tunefarm, which is run as the supervisor.
  explicit PrivateServer(const std::filesystem::path& data_dir, std::string executable = own_executable());
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  // The last user waits briefly for the server to exit, so that the folder can then be moved or removed.
  ~PrivateServer();

  // Returns whether the folder's server answers now. It writes nothing.
  static bool is_running(const std::filesystem::path& data_dir);
  // Returns false if the disk is so full that the server may exit at any moment.
  static bool has_room(const std::filesystem::path& data_dir);

  // Returns the server's address. If the server is not running, connecting checks the store's files and
  // starts it. The address is valid while this object lives, and any thread may use it.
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
  mutable std::optional<Child> supervisor_;  // set if this object started it
  mutable bool has_connected_ = false;
};

// Creates the server's folder if it is missing, and makes it private to its owner. Throws StoreUnusable if it
// is not writable.
void prepare_for_writing(const std::filesystem::path& folder);
// Takes the server's lock without waiting. Returns nothing if a server or another command holds it.
std::optional<File> try_server_lock(const std::filesystem::path& folder);

}  // namespace tunefarm

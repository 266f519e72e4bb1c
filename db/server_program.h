#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/system.h"
#include "db/redis.h"

namespace tunefarm {

// The program that serves a private store.
struct ServerProgram {
  static constexpr const char* kSocket = "redis.sock";

  // Returns tunefarm-redis beside this program, or the first redis-server on PATH, or else valkey-server.
  // Throws StoreUnusable if there is none, or if the program is neither Redis 7 or later nor Valkey.
  static ServerProgram find();

  // Throws StoreUnusable if that user cannot run the program, as when it is in root's home folder.
  void require_usable_by(const Account& account) const;

  // Returns the options that run the server on the files of its working folder. It writes them in a format
  // that every supported server reads, and listens only on kSocket in that folder.
  [[nodiscard]] ChildOptions options() const;

  std::filesystem::path path;
  std::string name;  // such as "Redis 7.0.15"
};

// Returns the address of the socket in an open folder. A socket's path is limited to 107 bytes, so the
// address goes through the folder's file descriptor, and is valid only while that is open.
RedisAddress socket_in(const File& folder, const std::string& label);

// Returns the last lines of a server's log.
std::string end_of_log(const File& log);

// Makes a running server rewrite its append-only files from memory, and waits for it. Returns false if the
// rewrite failed.
bool rewrite_files(const RedisAddress& server);

}  // namespace tunefarm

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

  // The first redis-server on PATH, or else valkey-server. Throws StoreUnusable, which names it, where it is
  // neither Redis 7 or later nor Valkey.
  static ServerProgram find();

  // Throws StoreUnusable where that user cannot run it, as when it lies in root's home.
  void require_usable_by(const Account& account) const;

  // Runs it on the files of its working folder, in a form that every supported server reads. It listens only
  // on kSocket there.
  [[nodiscard]] ChildOptions options() const;

  std::filesystem::path path;
  std::string name;  // such as "Redis 7.0.15"
};

// The socket in an open folder. A socket's path holds only 107 bytes, so it leads through the descriptor.
RedisAddress socket_in(const File& folder, const std::string& label);

// The last lines of a server's log.
std::string end_of_log(const File& log);

// Has a running server write its files anew from memory, and waits for that. False where it could not.
bool rewrite_files(const RedisAddress& server);

}  // namespace tunefarm

#pragma once

#include <filesystem>

namespace tunefarm {

// In a server's folder. Each command that uses the server holds the first lock shared. Whoever may change the
// store's files holds the second alone: the supervisor with its server, or a command that works without one.
inline constexpr const char* kUsersLock = "users.lock";
inline constexpr const char* kServerLock = "server.lock";
inline constexpr const char* kServerLog = "redis.log";

// The main function of the process that runs a private store's server until its last user has gone, and keeps
// the store's seal. It works in the server's folder, and is given the server's lock as kChannelFd.
int supervise_server(const std::filesystem::path& server_program);

// Where the files of a running server are damaged, keeps them and has the server write new ones from its
// memory, so that nothing is lost. Returns the folder of the damaged ones, or no path where there were none.
// Throws StoreError.
std::filesystem::path rewrite_if_damaged(const std::filesystem::path& folder);

}  // namespace tunefarm

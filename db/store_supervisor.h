#pragma once

#include <filesystem>
#include <optional>

namespace tunefarm {

// Files in a server's folder. Each command that uses the server holds kUsersLock shared. Whoever may change
// the store's files holds kServerLock exclusively: the supervisor with its server, or a command that works
// without a server.
inline constexpr const char* kUsersLock = "users.lock";
inline constexpr const char* kServerLock = "server.lock";
inline constexpr const char* kServerLog = "redis.log";

// The main function of the supervisor process, which runs a private store's server until its last user has
// gone, and keeps the store's seal up to date. It must be started in the server's folder, with the server's
// lock as kChannelFd.
int supervise_server(const std::filesystem::path& server_program);

// If the files of a running server are damaged, sets them aside and has the server write new ones from
// memory, so that nothing is lost. Returns the folder of the damaged files, or nothing if there was no
// damage. Throws StoreError.
std::optional<std::filesystem::path> rewrite_if_damaged(const std::filesystem::path& folder);

}  // namespace tunefarm

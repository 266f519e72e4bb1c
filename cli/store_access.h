#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/wire/connection.h"
#include "db/private_server.h"
#include "db/redis_store.h"
#include "db/snapshot_server.h"

namespace tunefarm::cli {

struct StoreFlags {
  std::string data_dir;
  std::string redis_url;
  std::string invitation;

  // Returns --data-dir, or else the folder tunefarm in the XDG data folder.
  [[nodiscard]] std::filesystem::path data_folder() const;
  // Returns whether the flags mean the data folder's private store. They do unless they, or the folder's last
  // coordinator, named a Redis server.
  [[nodiscard]] bool is_private() const;
};

// Opens the store that the flags name. A private store's server runs at least as long as this object lives.
class StoreAccess {
 public:
  // With kRead, opening a private store writes nothing to its folder.
  enum class Use : uint8_t { kRead, kWrite };
  explicit StoreAccess(const StoreFlags& flags, Use use = Use::kWrite);

  [[nodiscard]] const RedisAddress& address() const { return address_; }
  [[nodiscard]] bool is_private() const { return server_ || snapshot_; }

 private:
  void open_for_reading(const std::filesystem::path& data_dir);
  void open_for_writing(const std::filesystem::path& data_dir);

  std::optional<PrivateServer> server_;
  std::optional<SnapshotServer> snapshot_;
  RedisAddress address_;
};

// Logs a warning for each way in which an external Redis server could lose results.
void warn_unless_durable(const StoreAccess& access);

// Returns a function that looks up the coordinator: from --invitation, else through --redis, else from the
// invitation that the coordinator left in the data folder.
Connection::Source find_coordinator(const StoreFlags& flags, wire::Member::Role role);

// Gives read access to the store: through the coordinator if --invitation is given, otherwise directly.
class ReadAccess {
 public:
  explicit ReadAccess(const StoreFlags& flags);

  [[nodiscard]] StoreReader& store() const { return *store_; }

 private:
  std::optional<StoreAccess> direct_;
  std::unique_ptr<StoreReader> store_;
};

}  // namespace tunefarm::cli
